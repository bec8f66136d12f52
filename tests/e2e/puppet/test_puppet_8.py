"""Puppet 8 on Debian 13. With `PUPPET_VERSION=8`, all the other tests here run on it too."""

import shutil
from pathlib import Path

import pytest
from puppet_holdfast import Holdfast, assert_setup_needs_no_paths
from puppet_lab import Lab
from puppet_policy import AWKWARD, POLICY

HIERA = "{version: 5, hierarchy: [{name: holdfast, lookup_key: holdfast_data}]}"
# Puppet 8 fails the compilation if it tries to expand this.
BANNER = "%{no_such_variable}"


@pytest.fixture(scope="module")
def holdfast(holdfast_bin):
    with Lab(8) as lab:
        lab.up(shared=[holdfast_bin.parent])
        shutil.copytree(Path(__file__).parent / "code", lab.codedir, dirs_exist_ok=True)
        lab.add_environment("2026_01")
        (lab.confdir / "hiera.yaml").write_text(HIERA)
        assert lab.enter("puppet", "--version").stdout.startswith("8.")
        with Holdfast(lab, holdfast_bin).running() as holdfast:
            holdfast.apply_policy(POLICY)
            yield holdfast


@pytest.mark.parametrize("way", ["enc", "terminus"])
def test_a_node_gets_its_environment_values_and_data_and_reports(holdfast, way):
    lab, name = holdfast.lab, f"web-{way}.test"
    if way == "enc":
        assert "Make the token compiler-localhost" in holdfast.setup()
    else:
        holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
        applied = holdfast.apply_module(way)
        assert applied.returncode == 2, applied.stdout + applied.stderr
        lab.reload()
    data = ["--class", "tuned", "--data", f"tuned::banner={BANNER}"]
    holdfast.admin("assign", name, *data)

    lab.agent(name, tier="dev").expect("development", restarts=1)
    lab.agent(name, "--node-request", tier="dev").expect("development", restarts=0)
    classes = {
        it["title"]: it.get("parameters") for it in lab.catalog(name)["resources"]
    }
    assert classes["Probe"]["given"] == classes["Probe"]["top_scope"] == AWKWARD
    assert classes["Tuned"]["banner"] == BANNER
    holdfast.admin("pin", name, "trial")
    lab.agent(name, "--node-request", trial="fails")

    failed, _, first = holdfast.runs(name, 3)
    assert (first["outcome"], first["path"]) == ("ok", ["production", "development"])
    assert (failed["outcome"], failed["served"]) == ("failed", "trial")
    doctor = holdfast.doctor(name).stdout
    assert "`trial` (pin), with and without its saved facts" in doctor
    assert "Hiera reads holdfast's data" in doctor
    with holdfast.replica.stopped():
        status, node = lab.node_request(name, "trial")
    assert status == 200 and '"environment":"trial"' in node


def test_setup_finds_the_packages_own_files(holdfast):
    assert_setup_needs_no_paths(holdfast, "server", reports="holdfast")
