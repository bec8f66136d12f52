"""Answers and reports a second, beside pgbench and nginx."""

import contextlib
from collections.abc import Iterator

import fleet
from rig import Rig, free_port, listening, wrk
from table import medians, row

TURNS = 5


@contextlib.contextmanager
def _nginx(rig: Rig) -> Iterator[str]:
    """Serves one of the rig's answers for every path, and gives its URL."""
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
    command = ["nginx", "-e", "stderr", "-c", str(folder / "conf")]
    with listening(command, port, folder / "log"):
        yield f"http://127.0.0.1:{port}"


def answers(small: Rig, large: Rig) -> None:
    with _nginx(small) as url:
        ours, pgbench, ours_large, nginx = medians(
            small.get_rate,
            lambda: small.pgbench("-S"),
            large.get_rate,
            lambda: wrk(url, small.duration, [], ["get", str(small.nodes)]),
            turns=TURNS,
        )
    for rig, rate in [(small, ours), (large, ours_large)]:
        work = f"`GET /node`, {rig.size}"
        row(work, rate, "/s", "`pgbench -S -M prepared`", pgbench, "at least 1x")
    row(f"the same, {small.size}", ours, "/s", "nginx, a static file", nginx)
    row(f"the same, {large.size}", ours_large, "/s", small.size, ours, "at least 0.8x")


def reports(rig: Rig) -> None:
    def upserts(method: str) -> float:
        script = rig.folder / "upsert.sql"
        script.write_text(
            f"\\set node random(1, {rig.nodes})\n"
            f"INSERT INTO facts_{method} VALUES (:node, CAST(:document AS jsonb)) ON CONFLICT (node) DO UPDATE SET body = excluded.body"
        )
        rig.settle()
        return rig.pgbench("-f", str(script), "-D", f"document={fleet.facts(0)}")

    # As in holdfast, every report then replaces an earlier one.
    for method in ["pglz", "lz4"]:
        rig.sql(
            f"INSERT INTO facts_{method} SELECT generate_series(1, {rig.nodes}), '{fleet.facts(0)}'",
            "baseline",
        )

    def posts() -> float:
        rig.settle()
        return rig.post_rate()

    ours, default, lz4 = medians(
        posts, lambda: upserts("pglz"), lambda: upserts("lz4"), turns=TURNS
    )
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
