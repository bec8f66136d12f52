"""Measures holdfast beside its baselines on a synthetic fleet, and prints a Markdown table."""

import argparse
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import enc
import growth
import imports
import rates
import results
import scale
import scans
import sizing
import stalls
import terminus
from fleet import FACT_BYTES, FEW_FACT_BYTES
from rig import Rig, new_rig
from table import HEADING, row


@dataclass
class Bench:
    binary: Path
    nodes: int
    seconds: int
    keep: Path | None

    def rig(
        self, nodes: int, fact_bytes: int = FACT_BYTES
    ) -> AbstractContextManager[Rig]:
        return new_rig(self.binary, self.seconds, self.keep, nodes, fact_bytes)


def measure_rates(bench: Bench) -> None:
    with bench.rig(bench.nodes // 10) as rig:
        rig.prepare_baselines()
        rates.answers(rig)
        rates.reports(rig)
        enc.measure(rig)


def measure_scans(bench: Bench) -> None:
    with bench.rig(bench.nodes) as rig:
        scans.plans_and_searches(rig)
        rates.first_answers(rig)
        sizing.measure(rig)


def measure_stalls(bench: Bench) -> None:
    with bench.rig(bench.nodes) as rig:
        stalls.measure(rig)
        row(f"peak memory after those, {rig.size}", rig.peak_mebibytes(), "MiB")


def measure_scale(bench: Bench) -> None:
    with bench.rig(bench.nodes * 10, FEW_FACT_BYTES) as large:
        with bench.rig(bench.nodes, FEW_FACT_BYTES) as small:
            scale.compare(small, large)
            sizing.measure(small)
        sizing.measure(large)
        scale.rollout(large)
        scale.keeping_up(large)


def measure_sizes(bench: Bench) -> None:
    """The larger fleets are sized by the parts that build them anyway."""
    for nodes in [bench.nodes // 100, bench.nodes // 10]:
        with bench.rig(nodes) as rig:
            sizing.measure(rig)


def measure_imports(bench: Bench) -> None:
    with bench.rig(0) as rig:
        rig.prepare_baselines()
        imports.measure(rig, bench.nodes // 10)


def measure_growth(bench: Bench) -> None:
    with bench.rig(bench.nodes // 100) as rig:
        growth.measure(rig)


def measure_results(bench: Bench) -> None:
    with bench.rig(bench.nodes // 50) as rig:
        results.rate(rig)
    with bench.rig(bench.nodes // 1000) as rig:
        results.growth(rig)


PARTS = {
    "terminus": lambda bench: terminus.measure(bench.binary),
    "rates": measure_rates,
    "scans": measure_scans,
    "stalls": measure_stalls,
    "scale": measure_scale,
    "sizes": measure_sizes,
    "imports": measure_imports,
    "growth": measure_growth,
    "results": measure_results,
}
# The first release's name for these.
SPEED = ["rates", "scans", "stalls"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/holdfast"))
    parser.add_argument(
        "--nodes",
        type=int,
        default=100_000,
        help="the fleet of `scans`; the others are in proportion",
    )
    parser.add_argument("--seconds", type=int, default=4, help="for each run of a load")
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the large fleets between runs"
    )
    parser.add_argument("--only", choices=[*PARTS, "speed"], action="append")
    options = parser.parse_args()
    kept_in = options.keep and options.keep.resolve()
    bench = Bench(options.binary.resolve(), options.nodes, options.seconds, kept_in)
    print(HEADING, flush=True)
    for chosen in options.only or PARTS:
        for part in SPEED if chosen == "speed" else [chosen]:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
