"""How long answers wait while the server does heavy work."""

import subprocess
import sys
import time
from collections.abc import Callable

import fleet
from imports import import_facts
from rig import HERE, Rig
from scans import plan
from table import row


def measure(rig: Rig) -> None:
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
    fleet.save_facts(folder, range(min(rig.nodes, 10_000)), run=1)
    huge = (
        '{"facts":{'
        + ",".join(f'"copy{number}":{fleet.facts(0)}' for number in range(copies))
        + "}}"
    ).encode()
    rig.settle()
    quiet = p99(lambda: time.sleep(rig.duration))
    for during, work in [
        ("a plan", lambda: plan(rig)),
        ("an import", lambda: import_facts(rig, folder)),
        (
            "32 MiB reports",
            lambda: [rig.call("POST", "/node/huge", huge) for _ in range(3)],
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
