"""Measures holdfast beside its baselines on a synthetic fleet, and prints a Markdown table."""

import argparse
import tempfile
from pathlib import Path

import measurements
from measurements import row
from rig import Rig


def speed(rig: Rig, small: int, large: int) -> None:
    measurements.prepare_baselines(rig)
    rig.grow_to(small)
    rate = measurements.answers(rig)
    measurements.reports(rig)
    measurements.enc(rig)
    times = measurements.scans(rig, "at most 2x")

    rig.grow_to(large)
    fewer = f"{small:,} nodes"
    row(
        f"`GET /node`, {large:,} nodes",
        measurements.medians(rig.get_rate)[0],
        "/s",
        fewer,
        rate,
        "at least 0.8x",
    )
    for work, took in measurements.scans(rig).items():
        row(f"{work}, {large:,} nodes", took, "s", fewer, times[work], "at most 12x")
    measurements.console(rig)
    row(
        f"server's peak memory up to here, {large:,} nodes",
        rig.peak_mebibytes(),
        "MiB",
        target="at most 200 MiB",
    )
    measurements.latency(rig)
    row(
        "server's peak memory, with the import and the 32 MiB reports",
        rig.peak_mebibytes(),
        "MiB",
    )


def imports(rig: Rig, small: int, _large: int) -> None:
    measurements.prepare_baselines(rig)
    measurements.imports(rig, small)


def growth(rig: Rig, small: int, _large: int) -> None:
    rig.grow_to(small // 10)
    measurements.day_of_reports(rig)


def main() -> None:
    parts = {"speed": speed, "imports": imports, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/holdfast"))
    parser.add_argument(
        "--nodes",
        type=int,
        default=100_000,
        help="the large fleet; the small one is a tenth of it",
    )
    parser.add_argument("--seconds", type=int, default=5, help="for each run of a load")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    print(
        "| Work | holdfast | Baseline | Ratio | Target |\n|---|---|---|---|---|",
        flush=True,
    )
    for part in options.only or parts:
        with tempfile.TemporaryDirectory(prefix="holdfast-bench-") as folder:
            # The workers of nginx run as another user.
            Path(folder).chmod(0o755)
            rig = Rig(options.binary.resolve(), Path(folder) / "rig", options.seconds)
            with rig.running():
                parts[part](rig, options.nodes // 10, options.nodes)


if __name__ == "__main__":
    main()
