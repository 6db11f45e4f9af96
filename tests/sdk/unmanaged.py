"""Drives a server with no service file, over stdio and HTTP, with the official Python MCP SDK.

Usage: unmanaged.py BINARY
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent, TextResourceContents

SALES = "SELECT count(*) AS sale_count FROM completed_sales"


def build_shop(wren: Path, folder: Path, env: dict[str, str]) -> Path:
    """Makes the demo's shop, with a profile and a manifest, and returns its project."""
    subprocess.check_output([wren, "demo"], cwd=folder, env=env)
    project = next(folder.rglob("wren_project.yml")).parent
    data = next(folder.rglob("*.duckdb")).parent
    profile = {"datasource": "duckdb", "url": str(data), "format": "duckdb"}
    profiles = {"active": "shop", "profiles": {"shop": profile}}
    (Path(env["WREN_HOME"]) / "profiles.yml").write_text(json.dumps(profiles))
    subprocess.check_output([wren, "context", "build"], cwd=project, env=env)
    return project


@contextmanager
def listening(command: list[str], env: dict[str, str]) -> Iterator[str]:
    """Runs a server on a free port, and gives the URL in its banner."""
    command = [*command, "--transport", "http", "--port", "0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            urls = (re.search(r"http://\S+/mcp", line) for line in server.stderr)
            yield next(url[0] for url in urls if url)
        finally:
            server.terminate()
    assert server.returncode == 0


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    [block] = result.content
    assert isinstance(block, TextContent) and not result.is_error, result
    return json.loads(block.text)


async def check(client: Client, transport: str) -> None:
    async with client:
        assert len((await client.list_tools()).tools) == 18

        table = await call(client, "run_sql", sql=SALES)
        assert table["rows"][0]["sale_count"] > 0, table
        cube = await call(client, "query_cube", cube="sales_summary", measures=["sale_count"])
        assert cube == table, cube
        # The SDK holds this result to the tool's output schema.
        plan = await client.call_tool("dry_plan", {"sql": SALES})
        assert "orders" in str(plan.structured_content), plan
        assert (await client.call_tool("run_sql", {"sql": "SELECT email FROM customers"})).is_error

        question = f"Sales over {transport} {client.protocol_version}"
        await call(client, "store_query", nl_query=question, sql_query=SALES)
        recalled = await call(client, "recall_queries", question=question)
        assert recalled["matches"][0]["nl_query"] == question, recalled

        assert len((await client.list_resource_templates()).resource_templates) == 2
        uris = [str(resource.uri) for resource in (await client.list_resources()).resources]
        assert len(uris) == 4, uris
        for uri in [*uris, "wren://knowledge/rules/sales.md"]:
            [contents] = (await client.read_resource(uri)).contents
            assert isinstance(contents, TextResourceContents), uri
        prompt = await client.get_prompt("wren_workflow", {"question": question})
        assert question in str(prompt.messages[0].content), prompt
        print(f"unmanaged over {transport}, protocol {client.protocol_version}: ok")


def main() -> None:
    wren = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        env = {"WREN_HOME": str(Path(folder) / "home")}
        project = build_shop(wren, Path(folder), env)
        args = ["serve", "mcp", "--project", str(project), "--allow-write"]
        stdio = StdioServerParameters(command=str(wren), args=[*args, "-q"], env=env)
        with listening([str(wren), *args], env) as url:
            servers: dict[str, StdioServerParameters | str] = {"stdio": stdio, "HTTP": url}
            for name, server in servers.items():
                asyncio.run(check(Client(server, read_timeout_seconds=60), name))
                asyncio.run(check(Client(server, read_timeout_seconds=60, mode="legacy"), name))


if __name__ == "__main__":
    main()
