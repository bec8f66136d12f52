"""Each measurement beside its baseline, as rows of a Markdown table."""

import contextlib
import json
import shlex
import statistics
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Callable
from pathlib import Path

import fleet
from rig import HERE, Rig, free_port, listening, number_after, output, seconds, wrk

REPEATS = 3
# It matches few nodes, so that no page fills before the whole fleet is read.
SEARCH = (
    "facts.role = 'role7' and facts.site = 'site3' and facts.os.release.major >= 11"
)
SEARCH_PATHS = ["role", "site", "os,release,major"]


def row(
    work: str,
    ours: float,
    unit: str,
    baseline: str = "",
    theirs: float | None = None,
    target: str = "",
) -> None:
    def shown(value: float) -> str:
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    against = f"{baseline}: {shown(theirs)} | {ours / theirs:.2f}x" if theirs else " | "
    print(f"| {work} | {shown(ours)} | {against} | {target} |", flush=True)


def medians(*measures: Callable[[], float]) -> list[float]:
    """Takes turns, so that a drift in the machine's speed falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(REPEATS)]
    return [statistics.median(results) for results in zip(*rounds, strict=True)]


def prepare_baselines(rig: Rig) -> None:
    rig.sql("CREATE DATABASE baseline")
    output("pgbench", "-iq", "baseline", env=rig.env)
    for method in ["pglz", "lz4"]:
        rig.sql(
            f"CREATE TABLE facts_{method} (node int PRIMARY KEY, body jsonb COMPRESSION {method})",
            "baseline",
        )


def answers(rig: Rig) -> float:
    folder, port = rig.folder.parent / "nginx", free_port()
    folder.mkdir()
    (folder / "answer").write_bytes(rig.call("GET", f"/node/{fleet.name(0)}"))
    temporary = " ".join(
        f"{kind}_temp_path {folder};"
        for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    (folder / "conf").write_text(
        f"daemon off; worker_processes auto; pid {folder}/pid; events {{}} http {{ access_log off; keepalive_requests 100000000; "
        f"open_file_cache max=9; {temporary} server {{ listen 127.0.0.1:{port}; root {folder}; try_files /answer =404; }} }}"
    )
    with listening(
        ["nginx", "-e", "stderr", "-c", str(folder / "conf")], port, folder / "log"
    ):
        ours, pgbench, nginx = medians(
            rig.get_rate,
            lambda: rig.pgbench("-S"),
            lambda: wrk(
                f"http://127.0.0.1:{port}", rig.duration, [], ["get", str(rig.nodes)]
            ),
        )
    row("`GET /node`", ours, "/s", "`pgbench -S -M prepared`", pgbench, "at least 1x")
    row("the same", ours, "/s", "nginx, a static file", nginx)
    return ours


def reports(rig: Rig) -> None:
    def upserts(method: str) -> float:
        script = rig.folder / "upsert.sql"
        script.write_text(
            f"\\set node random(1, {rig.nodes})\n"
            f"INSERT INTO facts_{method} VALUES (:node, CAST(:document AS jsonb)) ON CONFLICT (node) DO UPDATE SET body = excluded.body"
        )
        rig.settle()
        return rig.pgbench("-f", str(script), "-D", f"document={fleet.facts(0)}")

    def posts() -> float:
        rig.settle()
        return rig.post_rate()

    ours, default, lz4 = medians(posts, lambda: upserts("pglz"), lambda: upserts("lz4"))
    row(
        "`POST /node` with new facts",
        ours,
        "/s",
        "pgbench upserting jsonb",
        default,
        "at least 0.7x",
    )
    row("the same", ours, "/s", "the same with lz4, as holdfast uses", lz4)
    rig.sql("TRUNCATE facts_pglz, facts_lz4", "baseline")
    rig.settle()


def _write_saved_facts(folder: Path, numbers: range, run: int = 0) -> None:
    folder.mkdir(exist_ok=True)
    for number in numbers:
        name = fleet.name(number)
        (folder / f"{name}.json").write_text(
            f'{{"name":"{name}","values":{fleet.facts(number, run)},"timestamp":"run {run}"}}'
        )


def _issue_certificate(folder: Path) -> None:
    common = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    output(
        *common,
        "-subj",
        "/CN=bench CA",
        "-keyout",
        folder / "ca.key",
        "-out",
        folder / "ca.pem",
    )
    signed = [
        "-CA",
        str(folder / "ca.pem"),
        "-CAkey",
        str(folder / "ca.key"),
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    output(
        *common,
        *signed,
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=DNS:localhost",
        "-keyout",
        folder / "key.pem",
        "-out",
        folder / "cert.pem",
    )


def enc(rig: Rig) -> None:
    folder, name, port = rig.folder / "enc", fleet.name(0), free_port()
    _write_saved_facts(folder, range(1))
    _issue_certificate(folder)
    command = [
        rig.binary,
        "enc",
        "--facts-dir",
        str(folder),
        "--cache-dir",
        str(folder / "cache"),
        name,
    ]

    def milliseconds(env: dict[str, str], *commands: list[str]) -> list[float]:
        result = folder / "hyperfine.json"
        output(
            "hyperfine",
            "-N",
            "--warmup",
            "20",
            "--runs",
            "200",
            "--export-json",
            result,
            *map(shlex.join, commands),
            env=env,
        )
        return [
            found["median"] * 1000
            for found in json.loads(result.read_text())["results"]
        ]

    ours, curl = milliseconds(
        rig.env,
        command,
        ["curl", "-sf", "-H", rig.authorization, f"{rig.url}/node/{name}"],
    )
    row("`holdfast enc`, plain HTTP", ours, "ms", "curl", curl, "at most 1x")

    output(
        rig.binary, "cert", "grant", "localhost", "--role", "classifier", env=rig.env
    )
    files = {
        part: str(folder / f"{part.lower()}.pem") for part in ["CA", "CERT", "KEY"]
    }
    database = f"postgres://holdfast@localhost/postgres?host={rig.socket_folder}"
    replica = (
        rig.env
        | {f"HOLDFAST_TLS_{part}": path for part, path in files.items()}
        | {"HOLDFAST_DATABASE_URL": database}
    )
    client = {key: rig.env[key] for key in ["PATH", "XDG_CONFIG_HOME"]} | {
        f"HOLDFAST_{part}_FILE": path for part, path in files.items()
    }
    url = f"https://localhost:{port}"
    with listening(
        [rig.binary, "serve", "--listen", f"127.0.0.1:{port}"],
        port,
        folder / "log",
        replica,
    ):
        with_certificate = [
            "curl",
            "-sf",
            "--cacert",
            files["CA"],
            "--cert",
            files["CERT"],
            "--key",
            files["KEY"],
            f"{url}/node/{name}",
        ]
        ours, curl = milliseconds(
            client | {"HOLDFAST_URL": url}, command, with_certificate
        )
    row("`holdfast enc`, mutual TLS", ours, "ms", "curl", curl, "at most 0.7x")


def _plan(rig: Rig) -> None:
    plan = rig.json(
        "POST", "/api/v1/policy/plan", fleet.policy(canary_percent=50).encode()
    )
    if plan["nodes"] < rig.nodes or not plan["moved"]:
        raise RuntimeError("the plan did not cover the fleet")


def scans(rig: Rig, target: str = "") -> dict[str, float]:
    def bare(paths: list[str]) -> float:
        values = ", ".join(f"body #> '{{{path}}}'" for path in paths)
        timed = output(
            "psql",
            "-XAq",
            "-d",
            "postgres",
            "-o",
            "/dev/null",
            "-c",
            "\\timing on",
            "-c",
            f"SELECT node, {values} FROM facts",
            env=rig.env | {"LC_ALL": "C"},
        )
        return number_after("Time:", timed) / 1000

    def search() -> None:
        if rig.json(
            "GET", f"/api/v1/nodes?limit=1000&query={urllib.parse.quote(SEARCH)}"
        )["next"]:
            raise RuntimeError("the search did not cover the fleet")

    plan, for_plan, found, for_search = medians(
        lambda: seconds(lambda: _plan(rig)),
        lambda: bare(fleet.PATHS),
        lambda: seconds(search),
        lambda: bare(SEARCH_PATHS),
    )
    row(
        f"plan, {rig.nodes:,} nodes",
        plan,
        "s",
        "SQL scan of its paths",
        for_plan,
        target,
    )
    row(
        f"search, {rig.nodes:,} nodes",
        found,
        "s",
        "SQL scan of its paths",
        for_search,
        target,
    )
    return {"plan": plan, "search": found}


def _import(rig: Rig, folder: Path) -> float:
    """The command's peak memory in MiB. Python's own would count if it were the parent."""
    peak = rig.folder / "peak"
    output(
        "time",
        "-f",
        "%M",
        "-o",
        peak,
        rig.binary,
        "import",
        "facts",
        folder,
        env=rig.env,
    )
    return int(peak.read_text()) / 1024


def imports(rig: Rig, nodes: int) -> None:
    """Needs a rig without nodes."""
    folder, rows = rig.folder / "saved", rig.folder / "rows.csv"
    _write_saved_facts(folder, range(nodes // 10))
    few = _import(rig, folder)
    output(rig.binary, "forget", "--query", "name ~ '.'", "--yes", env=rig.env)
    _write_saved_facts(folder, range(nodes))
    rows.write_text(
        "".join(f"{number}\t{fleet.facts(number)}\n" for number in range(nodes))
    )

    def copy(method: str) -> float:
        rig.settle()
        return seconds(
            lambda: rig.sql(f"\\copy facts_{method} FROM '{rows}'", "baseline")
        )

    copies = {method: copy(method) for method in ["pglz", "lz4"]}
    rig.settle()
    peaks: list[float] = []
    ours = seconds(lambda: peaks.append(_import(rig, folder)))
    row(
        f"`import facts`, {nodes:,} files",
        ours,
        "s",
        "`COPY` into jsonb",
        copies["pglz"],
        "at most 3x",
    )
    row("the same", ours, "s", "the same with lz4", copies["lz4"])
    row("its peak memory", peaks[0], "MiB", f"{nodes // 10:,} files", few)


def latency(rig: Rig) -> None:
    def p99(work: Callable[[], object]) -> float:
        command = [
            sys.executable,
            str(HERE / "latency.py"),
            str(rig.port),
            rig.token,
            str(rig.nodes),
        ]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as asker:
            assert asker.stdout and asker.stdout.readline() == "ready\n"
            work()
            return float(asker.communicate()[0])

    folder, copies = rig.folder / "saved", (32 << 20) // (len(fleet.facts(0)) + 16)
    _write_saved_facts(folder, range(min(rig.nodes, 10_000)), run=1)
    huge = (
        '{"facts":{'
        + ",".join(f'"copy{number}":{fleet.facts(0)}' for number in range(copies))
        + "}}"
    ).encode()
    rig.settle()
    quiet = p99(lambda: time.sleep(rig.duration))
    for during, work in [
        ("a plan", lambda: _plan(rig)),
        ("an import", lambda: _import(rig, folder)),
        (
            "32 MiB reports",
            lambda: [rig.call("POST", "/node/huge", huge) for _ in range(REPEATS)],
        ),
    ]:
        row(
            f"p99 of `GET /node` at 1,000/s, during {during}",
            p99(work),
            "ms",
            "when quiet",
            quiet,
            "at most 5x, or under 20 ms",
        )
        rig.settle()


def console(rig: Rig) -> None:
    with contextlib.closing(rig.connect()) as connection:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("POST", "/console/sign-in", f"token={rig.token}", headers)
        response = connection.getresponse()
        response.read()
        cookie = response.getheader("Set-Cookie", "").split(";")[0]

        def load(path: str) -> None:
            connection.request("GET", path, headers={"Cookie": cookie})
            page = connection.getresponse()
            if not page.read() or page.status != 200:
                raise RuntimeError(f"{path}: {page.status}")

        overview, nodes = medians(
            lambda: seconds(lambda: load("/console")),
            lambda: seconds(lambda: load("/console/nodes")),
        )
    row(f"console overview, {rig.nodes:,} nodes", overview * 1000, "ms")
    row(f"console node list, {rig.nodes:,} nodes", nodes * 1000, "ms")


def day_of_reports(rig: Rig) -> None:
    """A day passes in about a minute, so autovacuum wakes every second instead of every minute."""
    rig.sql("ALTER SYSTEM SET autovacuum_naptime = '1s'")
    rig.sql("ALTER SYSTEM SET autovacuum_vacuum_cost_delay = 0")
    rig.sql("SELECT pg_reload_conf()")
    events, start = (
        rig.sql("SELECT count(*) FROM events"),
        int(rig.sql("SELECT pg_database_size('postgres')")) / 2**20,
    )
    for run in range(1, 49):
        rig.report_all(range(rig.nodes), run)
        if run % 16 == 0:
            size = int(rig.sql("SELECT pg_database_size('postgres')")) / 2**20
            row(
                f"database of {rig.nodes:,} nodes after {run // 2} h of half-hourly reports",
                size,
                "MiB",
                "at the start",
                start,
            )
    if rig.sql("SELECT count(*) FROM events") != events:
        raise RuntimeError("routine reports wrote events")
