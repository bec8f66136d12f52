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
    def __init__(self, binary: Path, folder: Path, duration: int) -> None:
        self.binary, self.folder, self.duration = str(binary), folder, duration
        self.port, self.token, self.nodes, self.pid = (
            free_port(),
            secrets.token_hex(16),
            0,
            0,
        )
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

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        command = [
            self.binary,
            "serve",
            "--listen",
            f"127.0.0.1:{self.port}",
            "--data-dir",
            str(self.folder / "data"),
        ]
        with listening(
            command, self.port, self.folder / "serve.log", self.env
        ) as self.pid:
            self.call("PUT", "/api/v1/policy", fleet.policy().encode())
            yield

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
            return f"/node/{fleet.name(number)}", fleet.report(number, run)

        self.post_all(numbers, report, workers)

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

    def grow_to(self, nodes: int) -> None:
        self.report_all(range(self.nodes, nodes))
        self.nodes = nodes
        self.settle()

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
        self.sql("CREATE DATABASE baseline")
        output("pgbench", "-iq", "baseline", env=self.env)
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

    def get_rate(self) -> float:
        return wrk(
            self.url, self.duration, [self.authorization], ["get", str(self.nodes)]
        )

    def post_rate(self) -> float:
        template = self.folder / "template.json"
        template.write_text(fleet.TEMPLATE)
        fields = [
            f"{name}={divisor}/{modulus}"
            for name, (divisor, modulus) in fleet.FIELDS.items()
        ]
        return wrk(
            self.url,
            self.duration,
            [self.authorization],
            ["post", str(self.nodes), str(template), *fields],
        )

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return number_after("VmHWM:", status) / 1024


@contextlib.contextmanager
def new_rig(binary: Path, duration: int, nodes: int) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="holdfast-bench-") as folder:
        # The workers of nginx run as another user.
        Path(folder).chmod(0o755)
        rig = Rig(binary, Path(folder) / "rig", duration)
        with rig.running():
            rig.grow_to(nodes)
            yield rig
