"""Builds of holdfast other than the checkout's own."""

import fcntl
import shutil
from dataclasses import dataclass
from pathlib import Path

from installed import CHECKOUT, run

# The commit of the release before this one.
PREVIOUS_RELEASE = "223884f"


@dataclass
class Release:
    source: Path
    binary: Path


def borrow_dependencies(target):
    """Links the compiled dependencies, so that only holdfast itself is built."""
    (target / "debug").mkdir(parents=True)
    built = [CHECKOUT / "target/debug" / x for x in ("build", "deps", ".fingerprint")]
    run("cp", "--archive", "--link", *built, target / "debug")
    # Cargo would take the checkout's own build for this one.
    run(
        "find", target, "-name", "*holdfast-*", "-prune", "-exec", "rm", "-r", "{}", "+"
    )


def build_release(commit):
    """Builds a commit of this repository, unless an earlier run has."""
    folder = CHECKOUT / "target/releases" / commit
    folder.mkdir(parents=True, exist_ok=True)
    release = Release(folder / "source", folder / "holdfast")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not release.binary.exists():
            archive, target = folder / "source.tar", release.source / "target"
            shutil.rmtree(release.source, ignore_errors=True)
            run("git", "archive", "--output", archive, commit, cwd=CHECKOUT)
            shutil.unpack_archive(archive, release.source)
            borrow_dependencies(target)
            run("cargo", "build", "--locked", cwd=release.source)
            (target / "debug/holdfast").rename(release.binary)
            shutil.rmtree(target)
    return release
