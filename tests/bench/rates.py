"""Answers and reports a second, beside nginx and pgbench."""

import contextlib
import time
from collections.abc import Callable, Iterator

import fleet
from rig import Rig, free_port, listening, wrk
from table import medians, row

TURNS = 5


@contextlib.contextmanager
def _nginx(rig: Rig) -> Iterator[str]:
    """Serves one of the rig's answers for every path, and gives its URL."""
    folder, port = rig.folder.parent / "nginx", free_port()
    folder.mkdir(exist_ok=True)
    (folder / "answer").write_bytes(rig.call("GET", f"/node/{fleet.name(0)}"))
    temporary = " ".join(
        f"{kind}_temp_path {folder};"
        for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    (folder / "conf").write_text(
        f"daemon off; worker_processes auto; pid {folder}/pid; events {{}} http {{ access_log off; keepalive_requests 100000000; "
        f"open_file_cache max=9; {temporary} server {{ listen 127.0.0.1:{port}; root {folder}; try_files /answer =404; }} }}"
    )
    command = ["nginx", "-e", "stderr", "-c", str(folder / "conf")]
    with listening(command, port, folder / "log"):
        yield f"http://127.0.0.1:{port}"


def answers(rig: Rig) -> None:
    rig.load("get", "once")
    with _nginx(rig) as url:
        arguments = ["get", "random", str(rig.nodes)]
        ours, nginx = medians(
            lambda: rig.load("get"),
            lambda: wrk(url, rig.duration, [], arguments),
            turns=TURNS,
        )
    work = f"`GET /node`, warm, {rig.size}"
    row(work, ours, "/s", "nginx, a static file", nginx, "at least 0.7x")


def first_answers(rig: Rig, turns: int = 3) -> None:
    """Each node is asked once after the event, and then once more."""

    def reconnect() -> None:
        rig.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'holdfast%'"
        )
        rig.await_ready()

    def restart_and_reconnect() -> None:
        rig.restart()
        reconnect()

    def change_policy() -> None:
        rig.apply(fleet.policy(newcomer=f"new{time.time_ns()}.example.test"))

    events: dict[str, Callable[[], object]] = {
        "a start": rig.restart,
        "a start and a reconnection": restart_and_reconnect,
        "a policy change that does not concern it": change_policy,
    }
    for name, event in events.items():

        def first(event: Callable[[], object] = event) -> float:
            event()
            return rig.load("get", "once")

        ours, warm = medians(first, lambda: rig.load("get", "once"), turns=turns)
        work = f"`GET /node`, each node's first after {name}, {rig.size}"
        row(work, ours, "/s", "its second", warm, "at least 0.5x")


def reports(rig: Rig) -> None:
    script = rig.folder / "upsert.sql"
    script.write_text(
        f"\\set node random(1, {rig.nodes})\n"
        "INSERT INTO facts_lz4 VALUES (:node, CAST(:document AS jsonb)) ON CONFLICT (node) DO UPDATE SET body = excluded.body"
    )
    # As in holdfast, every report then replaces an earlier one.
    rig.sql(
        f"INSERT INTO facts_lz4 SELECT generate_series(1, {rig.nodes}), '{fleet.facts(0)}'",
        "baseline",
    )

    def upserts() -> float:
        rig.settle()
        return rig.pgbench("-f", str(script), "-D", f"document={fleet.facts(0)}")

    def posts() -> float:
        rig.settle()
        return rig.load("post")

    ours, theirs = medians(posts, upserts, turns=TURNS)
    work, baseline = f"`POST /node` with new facts, {rig.size}", "pgbench upserting it"
    row(work, ours, "/s", baseline, theirs, "at least 0.8x")
    rig.sql("TRUNCATE facts_lz4", "baseline")
    rig.settle()
