"""A throw-away holdfast with its private PostgreSQL, and the tools that load them."""

import contextlib
import http.client
import json
import os
import re
import secrets
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fleet

CONNECTIONS = 32
HERE = Path(__file__).parent


def output(*command: str | Path, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        command, capture_output=True, text=True, env=env, check=False
    )
    if result.returncode:
        raise RuntimeError(
            f"{command[0]} failed: {result.stdout[-2000:]}{result.stderr[-2000:]}"
        )
    return result.stdout


def number_after(label: str, text: str) -> float:
    found = re.search(rf"{label}\s*([\d.]+)", text)
    if not found:
        raise RuntimeError(f"no `{label}` in: {text}")
    return float(found[1])


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def listening(
    command: list[str], port: int, log: Path, env: dict[str, str] | None = None
) -> Iterator[int]:
    """Runs a server until the block ends, and gives its process id."""
    with (
        log.open("ab") as sink,
        subprocess.Popen(command, stdout=sink, stderr=sink, env=env) as process,
    ):
        try:
            while True:
                with (
                    contextlib.suppress(OSError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} ended: {log.read_text()[-2000:]}")
                time.sleep(0.05)
            yield process.pid
        finally:
            process.terminate()


def wrk(
    url: str, duration: int, headers: list[str], script_arguments: list[str]
) -> float:
    options = [f"-H{header}" for header in headers]
    text = output(
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{duration}s",
        "--timeout",
        "20s",
        *options,
        "-s",
        HERE / "load.lua",
        url,
        "--",
        *script_arguments,
    )
    if "Non-2xx" in text or "Socket errors" in text:
        raise RuntimeError(f"requests failed: {text}")
    return number_after("Requests/sec:", text)


class Rig:
    def __init__(
        self, binary: Path, folder: Path, duration: int, fact_bytes: int
    ) -> None:
        self.binary, self.folder, self.duration = str(binary), folder, duration
        self.port, self.fact_bytes, self.nodes, self.pid = free_port(), fact_bytes, 0, 0
        self._server = contextlib.ExitStack()
        folder.mkdir(exist_ok=True)
        if not (token_file := folder / "token").exists():
            token_file.write_text(secrets.token_hex(16))
        self.token = token_file.read_text()
        self.url = f"http://127.0.0.1:{self.port}"
        self.authorization = f"Authorization: Bearer {self.token}"
        self.socket_folder = folder / "data" / "postgres"
        self.env = {
            "PATH": os.environ["PATH"],
            "XDG_CONFIG_HOME": str(folder / "config"),
            "HOLDFAST_URL": self.url,
            "HOLDFAST_TOKEN": self.token,
            "HOLDFAST_ADMIN_TOKEN": self.token,
            "PGHOST": str(self.socket_folder),
            "PGUSER": "holdfast",
        }

    @property
    def size(self) -> str:
        return f"{self.nodes:,} nodes"

    def start(self) -> float:
        """Gives the seconds until the first answer."""
        began, address = time.perf_counter(), f"127.0.0.1:{self.port}"
        command = [self.binary, "serve", "--listen", address]
        command += ["--data-dir", str(self.folder / "data")]
        (log := self.folder / "serve.log").unlink(missing_ok=True)
        self.pid = self._server.enter_context(
            listening(command, self.port, log, self.env)
        )
        self.await_ready()
        return time.perf_counter() - began

    def await_ready(self) -> None:
        for _ in range(1000):
            with contextlib.suppress(RuntimeError):
                self.call("GET", "/readyz")
                return
            time.sleep(0.02)
        raise RuntimeError("the server is not ready")

    def stop(self) -> None:
        self._server.close()

    def restart(self) -> float:
        self.stop()
        return self.start()

    def apply(self, policy: str) -> None:
        self.call("PUT", "/api/v1/policy", policy.encode())

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)

    def call(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        connection: http.client.HTTPConnection | None = None,
    ) -> bytes:
        connection = connection or self.connect()
        connection.request(
            method, path, body, {"Authorization": f"Bearer {self.token}"}
        )
        response = connection.getresponse()
        text = response.read()
        if response.status != 200 or response.getheader("Holdfast-Stale"):
            raise RuntimeError(f"{method} {path}: {response.status} {text[:500]!r}")
        return text

    def json(self, method: str, path: str, body: bytes | None = None) -> Any:
        return json.loads(self.call(method, path, body))

    def report_all(self, numbers: range, run: int = 0, workers: int = 8) -> None:
        def report(number: int) -> tuple[str, bytes]:
            body = fleet.report(number, run, self.fact_bytes)
            return f"/node/{fleet.name(number)}", body

        self.post_all(numbers, report, workers)

    def send_results(self, numbers: range) -> None:
        def send(number: int) -> tuple[str, bytes]:
            result = {"outcome": "ok", "run": str(uuid.uuid4()), "seconds": 12.5}
            counts = {"changes": number % 3, "failures": 0, "restarts": 0}
            body = json.dumps(result | counts).encode()
            return f"/node/{fleet.name(number)}/runs", body

        self.post_all(numbers, send)

    def post_all(
        self,
        numbers: range,
        request: Callable[[int], tuple[str, bytes]],
        workers: int = 8,
    ) -> None:
        """`request` gives a node's path and body."""

        def send(share: range) -> None:
            connection = self.connect()
            for number in share:
                self.call("POST", *request(number), connection)

        with ThreadPoolExecutor(workers) as pool:
            list(
                pool.map(send, [numbers[worker::workers] for worker in range(workers)])
            )

    def fill(self, nodes: int) -> None:
        """Has every node report once, unless the fleet was kept from an earlier run."""
        self.nodes = nodes
        self.apply(fleet.policy())
        served = "SELECT name FROM nodes WHERE served_source IS NOT NULL"
        if nodes > int(self.sql(f"SELECT count(*) FROM ({served}) served")):
            self.load("post", "once")
            # The last requests were cut off.
            known = set(self.sql(served).split())
            for number in range(nodes):
                if fleet.name(number) not in known:
                    self.report_all(range(number, number + 1))
        if nodes:
            self._add_labels_and_runs()
        self.settle()

    def _add_labels_and_runs(self) -> None:
        """Nodes 0 to 99 get a label. Node 0 fails, and the others get a copy of node 1's good run."""
        if self.sql("SELECT count(*) FROM runs") != "0":
            return
        for number in range(min(self.nodes, 100)):
            path = f"/api/v1/nodes/{fleet.name(number)}/assignment"
            self.call("PUT", path, b'{"labels": {"tier": "gold"}}')
        for number, outcome in enumerate(["failed", "ok"]):
            result = {"outcome": outcome, "environment": "production"}
            body = json.dumps(result).encode()
            self.call("POST", f"/node/{fleet.name(number)}/runs", body)
        self.sql(
            f"""INSERT INTO runs SELECT name, tool, version, at, warnings, health, log
            FROM nodes, runs WHERE node = '{fleet.name(1)}' ON CONFLICT DO NOTHING"""
        )
        self.restart()

    def settle(self) -> None:
        """Keeps one measurement's leftovers out of the next."""
        self.sql("VACUUM ANALYZE")
        self.sql("CHECKPOINT")

    def sql(self, statement: str, database: str = "postgres") -> str:
        return output(
            "psql",
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-d",
            database,
            "-c",
            statement,
            env=self.env,
        ).strip()

    def prepare_baselines(self) -> None:
        self.sql("DROP DATABASE IF EXISTS baseline")
        self.sql("CREATE DATABASE baseline")
        for method in ["pglz", "lz4"]:
            self.sql(
                f"CREATE TABLE facts_{method} (node int PRIMARY KEY, body jsonb COMPRESSION {method})",
                "baseline",
            )

    def pgbench(self, *options: str) -> float:
        command = [
            "pgbench",
            "-n",
            "-M",
            "prepared",
            f"-c{CONNECTIONS}",
            "-j2",
            f"-T{self.duration}",
            *options,
            "baseline",
        ]
        return number_after("tps =", output(*command, env=self.env))

    def load(self, kind: str, order: str = "random", duration: int = 0) -> float:
        """Requests a second. `load.lua` has the kinds and the orders."""
        template = self.folder / "template.json"
        template.write_text(fleet.template(self.fact_bytes))
        fields = [
            f"{name}={divisor}/{modulus}"
            for name, (divisor, modulus) in fleet.FIELDS.items()
        ]
        arguments = [kind, order, str(self.nodes), str(template), *fields]
        duration = duration or (self.duration if order == "random" else 86_400)
        return wrk(self.url, duration, [self.authorization], arguments)

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return number_after("VmHWM:", status) / 1024


@contextlib.contextmanager
def new_rig(
    binary: Path,
    duration: int,
    kept_in: Path | None,
    nodes: int,
    fact_bytes: int = fleet.FACT_BYTES,
) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="holdfast-bench-") as temporary:
        # Only a large fleet is worth keeping.
        folder = kept_in if kept_in and nodes >= 100_000 else Path(temporary)
        folder.mkdir(exist_ok=True)
        # The workers of nginx run as another user.
        folder.chmod(0o755)
        rig = Rig(binary, folder / f"{nodes}x{fact_bytes}", duration, fact_bytes)
        with contextlib.ExitStack() as stack:
            stack.callback(rig.stop)
            rig.start()
            rig.fill(nodes)
            yield rig
