"""Runs' results: their cost beside a fact report's, and the database's size under them."""

from growth import mebibytes, speed_up_vacuum
from rig import Rig
from table import medians, row

RUNS_KEPT = 20
RUNS_A_DAY = 48
DAYS = 30


def rate(rig: Rig) -> None:
    """Every node has its full number of runs first, which is the most costly."""
    for _ in range(RUNS_KEPT):
        rig.send_results(range(rig.nodes))

    def results() -> float:
        rig.settle()
        return rig.load("result")

    def reports() -> float:
        rig.settle()
        return rig.load("post")

    ours, facts = medians(results, reports, turns=5)
    work = f"`POST /node/NAME/runs`, {rig.size}"
    row(work, ours, "/s", "`POST /node` with new facts", facts, "at least 2x")


def growth(rig: Rig) -> None:
    speed_up_vacuum(rig)
    # The first good run of the node that failed is an event.
    rig.send_results(range(rig.nodes))
    events, sizes = rig.sql("SELECT count(*) FROM events"), []
    for _ in range(DAYS):
        for _ in range(RUNS_A_DAY):
            rig.send_results(range(rig.nodes))
        sizes.append(mebibytes(rig))
    work = f"database of {rig.size} at its largest, in the last week of a month of half-hourly results"
    row(work, max(sizes[-7:]), "MiB", "in the first", max(sizes[:7]), "no growth")
    if rig.sql("SELECT count(*) FROM events") != events:
        raise RuntimeError("routine results wrote events")
