"""Drives a `wren` binary with the official Python MCP SDK. Usage: client.py BINARY"""

import asyncio
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

SALES = "SELECT count(*) AS sales FROM completed_sales"
SAVED = "How much did we sell each month?"


def server_of_demo(wren: Path, folder: Path) -> StdioServerParameters:
    """Runs the demo, and takes the server's command from the line that it ends with."""
    env = {"WREN_HOME": str(folder / "home")}
    output = subprocess.check_output([wren, "demo"], cwd=folder, env=env, text=True)
    words = shlex.split(output.splitlines()[-1])
    command, *args = words[words.index("--") + 1 :]
    return StdioServerParameters(command=command, args=args, env=env)


async def call(client: Client, tool: str, sql: str) -> dict[str, Any]:
    return await call_with(client, tool, {"sql": sql})


async def call_with(client: Client, tool: str, arguments: dict[str, str]) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    [block] = result.content
    assert isinstance(block, TextContent)
    reply: dict[str, Any] = json.loads(block.text)
    assert result.is_error == (reply["status"] != "completed"), reply
    assert reply["receipt"]["seq"] > 0, reply
    return reply


async def check(client: Client) -> None:
    async with client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert {"run_sql", "dry_plan"} <= set(tools), tools

        answer = await call(client, "run_sql", SALES)
        assert answer["rows"][0]["sales"] > 0, answer
        assert "rows" not in await call(client, "dry_plan", SALES)

        denial = await call(client, "run_sql", "SELECT email FROM customers")
        assert denial["status"] == "denied", denial

        rejection = await call(client, "run_sql", "SELECT id FROM orders")
        repair = await call(client, "run_sql", rejection["suggested_sql"])
        assert repair["status"] == "completed", repair
        print(f"protocol {client.protocol_version}: ok")


async def check_agent(client: Client) -> None:
    async with client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert "ask_data" in tools and "run_sql" not in tools, tools

        answer = await call_with(client, "ask_data", {"question": SAVED})
        assert answer["columns"] == ["month", "revenue"], answer
        [structure, _] = (await client.list_resources()).resources
        assert (await client.read_resource(structure.uri)).contents
        print(f"agent, protocol {client.protocol_version}: ok")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = server_of_demo(Path(sys.argv[1]).resolve(), Path(folder))
        asyncio.run(check(Client(server, read_timeout_seconds=60)))
        asyncio.run(check(Client(server, read_timeout_seconds=60, mode="legacy")))
        agent = server.model_copy(update={"args": ["serve", "agent", *server.args[2:]]})
        asyncio.run(check_agent(Client(agent, read_timeout_seconds=60)))
        asyncio.run(check_agent(Client(agent, read_timeout_seconds=60, mode="legacy")))


if __name__ == "__main__":
    main()
