"""Measures holdfast beside its baselines on a synthetic fleet, and prints a Markdown table."""

import argparse
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import enc
import growth
import imports
import rates
import results
import scans
import stalls
from rig import Rig, new_rig
from table import HEADING, row

RigOfSize = Callable[[int], AbstractContextManager[Rig]]


def measure_speed(rig_of: RigOfSize, nodes: int) -> None:
    """Both fleets stay up, so that they can be measured in turn."""
    with rig_of(nodes // 10) as small, rig_of(nodes) as large:
        small.prepare_baselines()
        rates.answers(small, large)
        rates.reports(small)
        enc.measure(small)
        scans.plans_and_searches(small, large)
        scans.console(large)
        memory, limit = f"server's peak memory, {large.size}", "at most 200 MiB"
        row(memory, large.peak_mebibytes(), "MiB", target=limit)
        stalls.measure(large)
        memory = "the same, after the import and the 32 MiB reports"
        row(memory, large.peak_mebibytes(), "MiB", target=limit)


def measure_imports(rig_of: RigOfSize, nodes: int) -> None:
    with rig_of(0) as rig:
        rig.prepare_baselines()
        imports.measure(rig, nodes // 10)


def measure_growth(rig_of: RigOfSize, nodes: int) -> None:
    with rig_of(nodes // 100) as rig:
        growth.measure(rig)


def measure_results(rig_of: RigOfSize, nodes: int) -> None:
    with rig_of(nodes // 50) as rig:
        results.rate(rig)
    with rig_of(nodes // 1000) as rig:
        results.growth(rig)


def main() -> None:
    parts = {
        "speed": measure_speed,
        "imports": measure_imports,
        "growth": measure_growth,
        "results": measure_results,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/holdfast"))
    parser.add_argument(
        "--nodes",
        type=int,
        default=100_000,
        help="the large fleet; the small one is a tenth of it",
    )
    parser.add_argument("--seconds", type=int, default=4, help="for each run of a load")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    rig_of = functools.partial(new_rig, options.binary.resolve(), options.seconds)
    print(HEADING, flush=True)
    for part in options.only or parts:
        parts[part](rig_of, options.nodes)


if __name__ == "__main__":
    main()
