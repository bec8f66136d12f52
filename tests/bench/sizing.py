"""What a fleet of each size takes: memory, disk, and writes at one run every half hour."""

import time

from rig import Rig
from scale import SECONDS_BETWEEN_RUNS
from table import row

RUNS = 1000
# Postgres writes a page whole when it first changes after a checkpoint, by default one every five minutes.
CHECKPOINT_SECONDS = 300


def measure(rig: Rig) -> None:
    size = f"{rig.size} of {rig.fact_bytes // 1000} kB"
    row(f"{size}: start", rig.restart(), "s")
    row(f"{size}: memory after the start", rig.peak_mebibytes(), "MiB")
    disk = int(rig.sql("SELECT pg_database_size('postgres')"))
    row(f"{size}: database", disk / 2**20, "MiB")
    rig.settle()
    start = rig.sql("SELECT pg_current_wal_lsn()")
    count = min(RUNS, rig.nodes * CHECKPOINT_SECONDS // SECONDS_BETWEEN_RUNS)
    numbers = range(2, rig.nodes, rig.nodes // count)
    rig.report_all(numbers, run=time.time_ns())
    rig.send_results(numbers)
    # For the check-ins.
    time.sleep(3)
    written = float(rig.sql(f"SELECT pg_current_wal_lsn() - '{start}'")) / len(numbers)
    row(f"{size}: WAL", written * rig.nodes / SECONDS_BETWEEN_RUNS / 1000, "kB/s")
