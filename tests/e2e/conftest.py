"""Fixtures for every area."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def holdfast_bin():
    path = Path(os.environ.get("HOLDFAST_BIN", CHECKOUT / "target/debug/holdfast"))
    assert path.is_file(), f"{path} is missing; run `cargo build` or set HOLDFAST_BIN"
    return path.resolve()
