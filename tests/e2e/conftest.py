"""Fixtures for every area."""

import os
from pathlib import Path

import pytest
from builds import PREVIOUS_RELEASE, build_release
from installed import CHECKOUT


@pytest.fixture(scope="session")
def holdfast_bin():
    path = Path(os.environ.get("HOLDFAST_BIN", CHECKOUT / "target/debug/holdfast"))
    assert path.is_file(), f"{path} is missing; run `cargo build` or set HOLDFAST_BIN"
    return path.resolve()


@pytest.fixture(scope="session")
def previous_release():
    return build_release(PREVIOUS_RELEASE)
