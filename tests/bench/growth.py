"""The database's size under routine reports."""

from rig import Rig
from table import row

DAYS = 3
REPORTS_A_DAY = 48


def mebibytes(rig: Rig) -> float:
    return int(rig.sql("SELECT pg_database_size('postgres')")) / 2**20


def speed_up_vacuum(rig: Rig) -> None:
    """A day passes in a minute or less, so autovacuum wakes every second instead of every minute."""
    rig.sql("ALTER SYSTEM SET autovacuum_naptime = '1s'")
    rig.sql("ALTER SYSTEM SET autovacuum_vacuum_cost_delay = 0")
    rig.sql("SELECT pg_reload_conf()")


def measure(rig: Rig) -> None:
    speed_up_vacuum(rig)
    events, start = rig.sql("SELECT count(*) FROM events"), mebibytes(rig)
    for day in range(DAYS):
        sizes = []
        for report in range(1, REPORTS_A_DAY + 1):
            rig.report_all(range(rig.nodes), run=day * REPORTS_A_DAY + report)
            sizes.append(mebibytes(rig))
        work = f"database of {rig.size} at its largest, on day {day + 1} of half-hourly reports"
        row(work, max(sizes), "MiB", "at the start", start)
    if rig.sql("SELECT count(*) FROM events") != events:
        raise RuntimeError("routine reports wrote events")
