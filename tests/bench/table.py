"""Repeats measurements, and prints them as rows of a Markdown table."""

import statistics
from collections.abc import Callable

HEADING = "| Work | holdfast | Baseline | Ratio | Target |\n|---|---|---|---|---|"


def row(
    work: str,
    ours: float,
    unit: str,
    baseline: str = "",
    theirs: float | None = None,
    target: str = "",
) -> None:
    def shown(value: float) -> str:
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    against = f"{baseline}: {shown(theirs)} | {ours / theirs:.3g}x" if theirs else " | "
    print(f"| {work} | {shown(ours)} | {against} | {target} |", flush=True)


def medians(*measures: Callable[[], float], turns: int = 3) -> list[float]:
    """Takes turns, so that a drift in the machine's speed falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(turns)]
    return [statistics.median(results) for results in zip(*rounds, strict=True)]
