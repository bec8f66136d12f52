"""One Puppet Server for all these tests, switched from one classifier to the next."""

import os
import shutil
from pathlib import Path

import pytest
from puppet_holdfast import Holdfast
from puppet_lab import Lab
from puppet_policy import POLICY

MODES = ["naive", "enc", "terminus"]


def pytest_collection_modifyitems(items):
    """Group these tests by classifier, since each switch takes many seconds."""
    here = Path(__file__).parent
    slots = [index for index, item in enumerate(items) if item.path.parent == here]

    def rank(item):
        mode = getattr(item, "callspec", None) and item.callspec.params.get("mode")
        return MODES.index(mode) if mode else len(MODES)

    ordered = sorted((items[slot] for slot in slots), key=rank)
    for slot, item in zip(slots, ordered, strict=True):
        items[slot] = item


@pytest.fixture(scope="package")
def lab(holdfast_bin, tmp_path_factory):
    with Lab(int(os.environ.get("PUPPET_VERSION", "7"))) as lab:
        lab.up(
            *("--enc", str(lab.codedir / "naive-enc"), "--set", "reports=store"),
            *("--set", f"trusted_external_command={lab.codedir}/trusted-external"),
            shared=[holdfast_bin.parent, tmp_path_factory.getbasetemp()],
        )
        shutil.copytree(Path(__file__).parent / "code", lab.codedir, dirs_exist_ok=True)
        lab.add_environment("2026_01")
        yield lab


@pytest.fixture(scope="package")
def holdfast(lab, holdfast_bin):
    with Holdfast(lab, holdfast_bin).running() as holdfast:
        holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
        holdfast.apply_policy(POLICY)
        yield holdfast


@pytest.fixture(scope="package")
def switch_to(lab, holdfast):
    current = None

    def switch(mode, release=None):
        """`release` is an earlier one, whose module and binary are used instead."""
        nonlocal current
        if (mode, release) != current:
            earlier = vars(release) if release else {}
            applied = holdfast.apply_module(mode.replace("naive", "watch"), **earlier)
            assert applied.returncode == 2, applied.stdout + applied.stderr
            lab.reload()
            current = (mode, release)

    return switch


@pytest.fixture(params=["enc", "terminus"])
def mode(request, switch_to):
    """The classifier that Puppet Server uses."""
    switch_to(request.param)
    return request.param
