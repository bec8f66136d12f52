"""Runs' results: their cost beside a fact report's, and the database's size under them."""

import json
import uuid

import fleet
from growth import mebibytes, speed_up_vacuum
from rig import Rig, wrk
from table import medians, row

RUNS_KEPT = 20
RUNS_A_DAY = 48
DAYS = 30


def _send_one_for_each_node(rig: Rig) -> None:
    def send(number: int) -> tuple[str, bytes]:
        result = {"outcome": "ok", "run": str(uuid.uuid4()), "seconds": 12.5}
        counts = {"changes": number % 3, "failures": 0, "restarts": 0}
        return f"/node/{fleet.name(number)}/runs", json.dumps(result | counts).encode()

    rig.post_all(range(rig.nodes), send)


def rate(rig: Rig) -> None:
    """Every node has its full number of runs first, which is the most costly."""
    for _ in range(RUNS_KEPT):
        _send_one_for_each_node(rig)

    def results() -> float:
        rig.settle()
        arguments = ["runs", str(rig.nodes)]
        return wrk(rig.url, rig.duration, [rig.authorization], arguments)

    def reports() -> float:
        rig.settle()
        return rig.post_rate()

    ours, facts = medians(results, reports, turns=5)
    work = f"`POST /node/NAME/runs`, {rig.size}"
    row(work, ours, "/s", "`POST /node` with new facts", facts, "at least 2x")


def growth(rig: Rig) -> None:
    speed_up_vacuum(rig)
    events, sizes = rig.sql("SELECT count(*) FROM events"), []
    for _ in range(DAYS):
        for _ in range(RUNS_A_DAY):
            _send_one_for_each_node(rig)
        sizes.append(mebibytes(rig))
    work = f"database of {rig.size} at its largest, in the last week of a month of half-hourly results"
    row(work, max(sizes[-7:]), "MiB", "in the first", max(sizes[:7]), "no growth")
    if rig.sql("SELECT count(*) FROM events") != events:
        raise RuntimeError("routine results wrote events")
