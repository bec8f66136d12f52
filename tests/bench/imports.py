"""`holdfast import facts`, beside `COPY`."""

from pathlib import Path

import fleet
from rig import Rig, output, seconds
from table import row


def import_facts(rig: Rig, folder: Path) -> float:
    """The command's peak memory in MiB. Python's own would count if it were the parent."""
    peak = rig.folder / "peak"
    output(
        "time",
        "-f",
        "%M",
        "-o",
        peak,
        rig.binary,
        "import",
        "facts",
        folder,
        env=rig.env,
    )
    return int(peak.read_text()) / 1024


def measure(rig: Rig, nodes: int) -> None:
    """Needs a rig without nodes."""
    folder, rows = rig.folder / "saved", rig.folder / "rows.csv"
    fleet.save_facts(folder, range(nodes // 10))
    few = import_facts(rig, folder)
    output(rig.binary, "forget", "--query", "name ~ '.'", "--yes", env=rig.env)
    fleet.save_facts(folder, range(nodes))
    rows.write_text(
        "".join(f"{number}\t{fleet.facts(number)}\n" for number in range(nodes))
    )

    def copy(method: str) -> float:
        rig.settle()
        return seconds(
            lambda: rig.sql(f"\\copy facts_{method} FROM '{rows}'", "baseline")
        )

    copies = {method: copy(method) for method in ["pglz", "lz4"]}
    rig.settle()
    peaks: list[float] = []
    ours = seconds(lambda: peaks.append(import_facts(rig, folder)))
    row(
        f"`import facts`, {nodes:,} files",
        ours,
        "s",
        "`COPY` into jsonb",
        copies["pglz"],
        "at most 3x",
    )
    row("the same", ours, "s", "the same with lz4", copies["lz4"])
    row("its peak memory", peaks[0], "MiB", f"{nodes // 10:,} files", few)
