#!/usr/bin/env python3
"""Installs and runs PostgreSQL 15 and Trino 434 on loopback, each with the shop in `shop.main`.

A server keeps everything in FOLDER/<engine>. Its `server.json` there has the ports and secrets.
The tests use the servers in the folder that WREN_TEST_SERVERS names.
"""

import argparse
import base64
import contextlib
import hashlib
import hmac
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
SEED = Path(__file__).resolve().parents[2] / "examples/shop/seed.sql"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
IS_ROOT = os.geteuid() == 0
PATIENCE_SECONDS = 600


def run(*command: str | Path, **options: Any) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [int(one.getsockname()[1]) for one in sockets]


def wait_until(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.5)


def make_certificates(folder: Path) -> None:
    """`ca.pem` signs `server.pem`, which is for 127.0.0.1 and not for `localhost`."""
    request = ["openssl", "req", "-x509", "-nodes", "-days", "30", "-newkey", "rsa:2048"]
    authority = ["-subj", "/CN=test authority", "-keyout", "ca.key", "-out", "ca.pem"]
    server = ["-subj", "/CN=test server", "-keyout", "server.key", "-out", "server.pem"]
    server += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=IP:{HOST}"]
    server += ["-addext", "basicConstraints=CA:FALSE"]
    for arguments in (authority, server):
        run(*request, *arguments, cwd=folder, stderr=subprocess.DEVNULL)


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "server.json"

    def facts(self) -> Any:
        return json.loads(self.file.read_text())


class Postgres(Server):
    """The user `postgres` may do anything, so only the gateway keeps a query read-only."""

    BIN = Path("/usr/lib/postgresql/15/bin")

    def start(self) -> None:
        if not (self.BIN / "initdb").exists():
            apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
            apt = apt if IS_ROOT else ["sudo", *apt]
            run(*apt, "update")
            run(*apt, "install", "--no-install-recommends", "postgresql-15")
        is_new = not self.file.exists()
        if is_new:
            self.create()
        self.as_owner("pg_ctl", "start", "-D", "data", "-l", "log", "-t", str(PATIENCE_SECONDS))
        if is_new:
            self.psql("CREATE DATABASE shop", "postgres")
            self.psql(f"CREATE SCHEMA main; SET search_path = main; {SEED.read_text()}; ANALYZE")

    def create(self) -> None:
        self.folder.mkdir(parents=True)
        make_certificates(self.folder)
        facts = {"port": free_ports(1)[0], "user": "postgres", "password": secrets.token_hex(12)}
        (self.folder / "password").write_text(str(facts["password"]))
        if IS_ROOT:
            self.folder.parent.chmod(0o711)
            run("chown", "-R", "postgres", self.folder)
        cluster = ["-D", "data", "-U", "postgres", "--no-sync", "--locale=C.UTF-8"]
        self.as_owner("initdb", *cluster, "--auth=scram-sha-256", "--pwfile=password")
        settings = {
            "listen_addresses": HOST,
            "port": facts["port"],
            "unix_socket_directories": self.folder,
            "max_connections": 300,
            "fsync": "off",
            "ssl": "on",
            "ssl_cert_file": self.folder / "server.pem",
            "ssl_key_file": self.folder / "server.key",
        }
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        self.file.write_text(json.dumps(facts))

    def stop(self) -> None:
        if (self.folder / "data/postmaster.pid").exists():
            self.as_owner("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def show(self, sql: str) -> None:
        print(self.psql(sql), end="")

    def as_owner(self, program: str, *arguments: str) -> None:
        """PostgreSQL refuses to run as root."""
        run(self.BIN / program, *arguments, cwd=self.folder, user="postgres" if IS_ROOT else None)

    def psql(self, sql: str, database: str = "shop") -> str:
        facts = self.facts()
        address = f"postgresql://{facts['user']}@{HOST}:{facts['port']}/{database}"
        return subprocess.check_output(
            [self.BIN / "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", address],
            input=sql,
            encoding="utf-8",
            env={"PGPASSWORD": facts["password"], "PGCLIENTENCODING": "UTF8"},
        )


class Trino(Server):
    """`port` takes any user's word over HTTP. `tls_port` wants the password or the token."""

    PREFIX = CACHE / "wren-trino-434"
    HOME = PREFIX / "opt/trino-server"

    def start(self, workers: int = 0) -> None:
        if not self.HOME.exists():
            run("micromamba", "create", "-y", "-p", self.PREFIX, "-c", "conda-forge",
                "trino-server=434")  # fmt: skip
        if not self.file.exists():
            self.create(workers)
        nodes = sorted(self.folder.glob("node-*"))
        processes = [self.launch(node, is_cluster=len(nodes) > 1) for node in nodes]

        def is_ready() -> bool:
            if any(process.poll() is not None for process in processes):
                sys.exit(f"Trino ended; see {self.folder}/node-*/log")
            with contextlib.suppress(OSError, RuntimeError):
                active = "SELECT * FROM system.runtime.nodes WHERE state = 'active'"
                self.query("SELECT count(*) FROM tpch.tiny.region")
                return len(self.query(active)[1]) == len(nodes)
            return False

        wait_until(is_ready, "Trino to start")
        self.query("CREATE SCHEMA shop.main")
        # Trino has no keys, and takes no text for a date.
        seed = re.sub(r"--.*|,\s+PRIMARY KEY \(.*\)| PRIMARY KEY| NOT NULL", "", SEED.read_text())
        seed = re.sub(r"('\d{4}-\d\d-\d\d')", r"DATE \1", seed)
        seed = re.sub(r"('\d{4}-\d\d-\d\d [\d:]{8}')", r"TIMESTAMP \1", seed)
        for statement in filter(str.strip, seed.split(";")):
            self.query(statement)

    def create(self, workers: int) -> None:
        plugins = self.folder / "plugin"
        plugins.mkdir(parents=True)
        for plugin in ("tpch", "memory", "password-authenticators"):
            (plugins / plugin).symlink_to(self.HOME / "plugin" / plugin)
        make_certificates(self.folder)
        tls_port, *ports = free_ports(workers + 2)
        password, salt, key = secrets.token_hex(12), os.urandom(16), os.urandom(64)
        digest = hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 1000)
        identity = [(self.folder / name).read_text() for name in ("server.key", "server.pem")]
        (self.folder / "identity.pem").write_text("".join(identity))
        (self.folder / "passwords").write_text(f"wren:1000:{salt.hex()}:{digest.hex()}\n")
        (self.folder / "token.key").write_bytes(base64.b64encode(key))
        coordinator = {
            "node-scheduler.include-coordinator": str(workers == 0).lower(),
            "http-server.https.enabled": "true",
            "http-server.https.port": tls_port,
            "http-server.https.keystore.path": self.folder / "identity.pem",
            "http-server.authentication.type": "PASSWORD,JWT",
            "http-server.authentication.jwt.key-file": self.folder / "token.key",
            "http-server.authentication.allow-insecure-over-http": "true",
            "web-ui.enabled": "false",
        }
        shared_secret = secrets.token_hex(32)
        for index, port in enumerate(ports):
            files: dict[str, dict[str, object]] = {
                "config": {
                    "coordinator": str(index == 0).lower(),
                    "node.id": f"node-{index}",
                    "node.environment": "test",
                    "node.bind-ip": HOST,
                    "node.internal-address": HOST,
                    "http-server.http.port": port,
                    "http-server.log.enabled": "false",
                    "discovery.uri": f"http://{HOST}:{ports[0]}",
                    "internal-communication.shared-secret": shared_secret,
                    "plugin.dir": plugins,
                    **(coordinator if index == 0 else {}),
                },
                "catalog/shop": {"connector.name": "memory", "memory.max-data-per-node": "256MB"},
                "catalog/tpch": {"connector.name": "tpch", "tpch.column-naming": "STANDARD"},
                "password-authenticator": {
                    "password-authenticator.name": "file",
                    "file.password-file": self.folder / "passwords",
                },
            }
            for name, settings in files.items():
                path = self.folder / f"node-{index}/etc/{name}.properties"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("".join(f"{it}={value}\n" for it, value in settings.items()))
        facts = {"port": ports[0], "tls_port": tls_port, "user": "wren", "password": password}
        self.file.write_text(json.dumps({**facts, "token": signed_token("wren", key)}))

    def launch(self, node: Path, is_cluster: bool) -> subprocess.Popen[bytes]:
        java = ["nice", "-n", "5", str(self.PREFIX / "lib/jvm/bin/java"), "-Xmx1500m"]
        java += ["-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8"]
        # Small queries are over before the optimising compiler has paid for itself.
        java += [] if is_cluster else ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
        java += ["-Dconfig=etc/config.properties", "-cp", f"{self.HOME}/lib/*"]
        with (node / "log").open("w") as log:
            process = subprocess.Popen(
                [*java, "io.trino.server.TrinoServer"],
                cwd=node,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (node / "pid").write_text(str(process.pid))
        return process

    def stop(self) -> None:
        for file in self.folder.glob("node-*/pid"):
            pid = int(file.read_text())
            # The number may have passed to another process.
            if Path(f"/proc/{pid}/cwd").resolve() == file.parent:
                os.kill(pid, signal.SIGKILL)
            file.unlink()

    def show(self, sql: str) -> None:
        columns, rows = self.query(sql)
        for row in (columns, *rows):
            print(json.dumps(row, ensure_ascii=False))

    def query(self, sql: str) -> tuple[list[str], list[Any]]:
        headers = {"X-Trino-User": "wren", "X-Trino-Catalog": "shop", "X-Trino-Schema": "main"}
        headers["X-Trino-Time-Zone"] = "UTC"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        address = f"http://{HOST}:{self.facts()['port']}/v1/statement"
        body: bytes | None = sql.encode()
        rows: list[Any] = []
        while True:
            with opener.open(urllib.request.Request(address, body, headers)) as response:
                page = json.load(response)
            if "error" in page:
                raise RuntimeError(f"{page['error']['errorName']}: {page['error']['message']}")
            rows += page.get("data", [])
            if "nextUri" not in page:
                return [column["name"] for column in page.get("columns", [])], rows
            address, body = page["nextUri"], None


def signed_token(user: str, key: bytes) -> str:
    def encode(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    claims = ".".join(encode(json.dumps(it).encode()) for it in ({"alg": "HS256"}, {"sub": user}))
    return f"{claims}.{encode(hmac.digest(key, claims.encode(), 'sha256'))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop", "remove", "sql"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("engine", nargs="?", choices=["postgres", "trino"], help="default: both")
    parser.add_argument("--workers", type=int, default=0, help="for Trino, beside the coordinator")
    options = parser.parse_args()
    folder = options.folder.resolve()
    servers: list[Postgres | Trino] = [Postgres(folder / "postgres"), Trino(folder / "trino")]
    for server in (it for it in servers if options.engine in (None, it.folder.name)):
        if options.action == "sql":
            server.show(sys.stdin.read())
        elif options.action != "start":
            server.stop()
            if options.action == "remove" and server.file.exists():
                shutil.rmtree(server.folder)
        elif isinstance(server, Trino):
            server.start(options.workers)
        else:
            server.start()


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
