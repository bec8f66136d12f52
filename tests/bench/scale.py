"""A fleet ten times as large, and whether the work that never stops keeps up with it."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import fleet
import scans
from rig import Rig, seconds
from table import medians, row

SECONDS_BETWEEN_RUNS = 1800
LOAD_SECONDS = 30
PINS = 10_000
OVERVIEW = "/console?count=1"


def compare(small: Rig, large: Rig) -> None:
    """Ends with the memory of each, once all of its nodes have asked."""
    target, baseline = "at most 12x", small.size
    base, ours = small.restart(), large.restart()
    row(f"start, {large.size}", ours, "s", baseline, base, target)
    for name, work in [("search", scans.search), ("plan", scans.plan)]:
        base, ours = medians(
            lambda work=work: seconds(lambda: work(small)),
            lambda work=work: seconds(lambda: work(large)),
        )
        row(f"{name}, {large.size}", ours, "s", baseline, base, target)
    load = scans.console(large)
    work = f"console overview, {large.size}"
    large.apply(fleet.policy(newcomer=f"new{time.time_ns()}.example.test"))
    row(f"{work}, at once after a policy change", load(OVERVIEW), "ms")
    row(work, medians(lambda: load(OVERVIEW))[0], "ms", target="under 1,000 ms")
    small.load("get", "once")
    first, second = large.load("get", "once"), large.load("get", "once")
    work = f"`GET /node`, each node's first after a start, {large.size}"
    row(work, first, "/s", "its second", second, "at least 0.5x")
    ours, base = large.peak_mebibytes(), small.peak_mebibytes()
    row(f"peak memory, {large.size}", ours, "MiB", baseline, base, "at most 1 GiB")


def _rows_read(rig: Rig) -> int:
    """A connection reports what it has read within ten seconds."""
    time.sleep(11)
    return int(
        rig.sql(
            """SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables
            WHERE relname IN ('nodes', 'facts', 'runs')"""
        )
    )


def rollout(rig: Rig) -> None:
    """A roll-out's status has the evidence by which the job decides."""
    rig.apply(fleet.policy(rollout=True))

    def status() -> None:
        if not rig.json("GET", "/api/v1/rollouts/new")["evidence"]["nodes"]:
            raise RuntimeError("the roll-out reaches no node")

    status()
    before = _rows_read(rig)
    (took,) = medians(lambda: seconds(status))
    work = f"a roll-out's evaluation, {rig.size}"
    row(work, took * 1000, "ms")
    row(f"rows of nodes, facts and runs read for {work}", _rows_read(rig) - before, "")
    rig.apply(fleet.policy())


def _wait_until(rig: Rig, condition: str) -> float:
    def wait() -> None:
        while rig.sql(f"SELECT {condition}") != "t":
            time.sleep(0.2)

    return seconds(wait)


def keeping_up(rig: Rig) -> None:
    """Whole runs, each a `GET`, a report and a result, as fast as they are taken. Meanwhile pins expire."""
    names = [fleet.name(number) for number in range(0, rig.nodes, rig.nodes // PINS)]
    pin = {"environment": "production", "expires_in": LOAD_SECONDS // 2}
    change = {"names": names, "action": {"pin": pin}}
    rig.call("POST", "/api/v1/changes", json.dumps(change).encode())
    load = scans.console(rig)
    load(OVERVIEW)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(rig.load, "run", duration=LOAD_SECONDS)
        _wait_until(
            rig, "coalesce(max(pin_expires_at) <= now(), true) FROM nodes WHERE pinned"
        )
        expiry = _wait_until(rig, "NOT EXISTS (SELECT FROM nodes WHERE pinned)")
        overview = load(OVERVIEW)
        runs = running.result() / 3
    # Check-ins are saved in the order of their arrival, so a new name's comes last.
    last = f"last{time.time_ns()}.example.test"
    rig.call("GET", f"/node/{last}")
    lag = _wait_until(rig, f"EXISTS (SELECT FROM check_ins WHERE node = '{last}')")
    needed = rig.nodes / SECONDS_BETWEEN_RUNS
    row(f"whole runs, {rig.size}", runs, "/s", "half-hourly", needed, "at least 1x")
    row(
        f"meanwhile, {len(names):,} pins that end at once are on record after",
        expiry,
        "s",
    )
    row("meanwhile, the console overview", overview, "ms")
    row("afterwards, the last check-in is saved after", lag, "s")
