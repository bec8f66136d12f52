"""`cargo install --git` gives a binary that needs nothing from the checkout."""

import os
import shutil

from builds import borrow_dependencies
from installed import CHECKOUT, assert_classifies_a_pinned_node, run

WORK = CHECKOUT / "target/cargo-install"


def publish(repository):
    """Commits the working tree's files to a repository of their own."""
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, repository / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *step, cwd=repository)


def test_cargo_install_from_git_classifies_a_node(tmp_path):
    shutil.rmtree(WORK, ignore_errors=True)
    try:
        publish(WORK / "holdfast")
        borrow_dependencies(WORK / "target")
        run(
            *("cargo", "install", "--locked", "--debug", "--root", tmp_path),
            *("--git", (WORK / "holdfast").as_uri(), "--target-dir", WORK / "target"),
            cwd=tmp_path,
            env=os.environ | {"AWS_LC_SYS_NO_JITTER_ENTROPY": "1"},
        )
    finally:
        shutil.rmtree(WORK, ignore_errors=True)
    assert_classifies_a_pinned_node(tmp_path / "bin/holdfast", tmp_path)
