"""What real Salt makes of order, keys and names; previews; and what it prints."""

import json
import random
import sys

import pytest
import salt.utils.yaml
from salt_holdfast import Holdfast
from salt_lab import Lab

POLICY = """
saltenvs: {production: prod-eu}
groups:
  - name: all
    states: [{release-1.2: marker}, shown]
    parameters:
      rules: {permit_office: 192.0.2.0/24, deny_all: 0.0.0.0/0}
      ports: {80: http, 443: https}
  - name: live
    rule: grains.tier = "live"
    environment: production
  - name: made up
    rule: grains.tier = "whatif"
    environment: development
"""
SHOWN = """
shown:
  test.configurable_test_state:
    - changes: false
    - comment: {{ pillar.rules | join(' ') }} {{ pillar.ports[443] }} {{ pillar.own }}
"""
# Stands in for ssh and scp, and so runs salt-ssh's commands in the lab itself.
SSH = """#!{python}
import os, shutil, sys
words = sys.argv[1:]
while "-o" in words:
    del words[words.index("-o") : words.index("-o") + 2]
if "-V" in words:
    sys.exit("OpenSSH_9.2")
if sys.argv[0].endswith("scp"):
    shutil.copy(words[-2], words[-1].split(":", 1)[1])
else:
    os.execvp("sh", ["sh", "-c", " ".join(words[words.index("box1.test") + 1 :])])
"""


@pytest.fixture(scope="module")
def holdfast(holdfast_bin):
    with Holdfast(holdfast_bin) as server:
        (server.folder / "policy.yaml").write_text(POLICY)
        server.cli("policy", "apply", "--yes", server.folder / "policy.yaml")
        yield server


@pytest.fixture(scope="module")
def lab(holdfast):
    states = {"prod-eu": "production", "release-1.2": "development", "base": "base"}
    pillar = {"base": "base", "prod-eu": "production", "__env__": "__env__"}
    roots = {
        "file_roots": {name: [f"@LAB@/states/{it}"] for name, it in states.items()},
        "pillar_roots": {name: [f"@LAB@/pillar/{it}"] for name, it in pillar.items()},
    }
    roots["file_roots"]["development"] = ["@LAB@/states/development"]
    with Lab(holdfast, ["web1"], **roots) as running:
        for name in ("production", "development"):
            (running.folder / f"states/{name}/shown.sls").write_text(SHOWN)
            (running.folder / f"pillar/{name}/settings.sls").write_text(f"own: {name}")
        yield running


def comments(states):
    assert isinstance(states, dict), states
    return {state["__id__"]: state["comment"] for state in states.values()}


def test_pillar_keeps_order_and_number_keys_in_a_saltenv_with_a_dash(lab):
    states = comments(lab.salt("web1", "state.apply")[1])
    assert states["shown"] == "permit_office deny_all https production"
    assert "development/marker" in states


def test_a_reactors_preview_stores_nothing(lab, holdfast):
    lab.salt("web1", "pillar.items")
    before = holdfast.api("GET", "nodes/web1/facts"), holdfast.events("web1")
    with lab.bus(listen=True) as bus:
        lab.fire("lab/whatif", {})
        job = bus.get_event(wait=90, tag="salt/run/*/ret", match_type="fnmatch")
    assert job["success"] and "holdfast" in job["return"], job
    assert (holdfast.api("GET", "nodes/web1/facts"), holdfast.events("web1")) == before


def test_an_environment_that_only_the_placeholder_serves_fails_the_run(lab, holdfast):
    holdfast.pin("web1", "development")
    try:
        status, errors = lab.salt("web1", "state.apply")
        assert status != 0 and "`__env__` in pillar_roots" in errors[-1]
        named = lab.salt("web1", "state.apply", "pillarenv=development")[1]
        assert comments(named)["shown"].endswith("development")
    finally:
        holdfast.api("DELETE", "nodes/web1/pin")


def test_salt_ssh_is_classified_like_a_minion(lab, holdfast):
    tools = lab.folder / "tools"
    tools.mkdir()
    for name in ("ssh", "scp"):
        (tools / name).write_text(SSH.format(python=sys.executable))
        (tools / name).chmod(0o755)
    target = {
        "host": "box1.test",
        "thin_dir": f"{lab.folder}/thin",
        "priv": "/dev/null",
    }
    target["minion_opts"] = {"grains": {"tier": "live"}, "enable_fqdns_grains": False}
    (lab.folder / "etc/roster").write_text(json.dumps({"box1": target}))
    command = f"PATH={tools}:$PATH salt-ssh --out=json box1 state.apply 2>&1"
    output = lab.printed("sh", "-c", command)
    assert "permit_office deny_all https production" in output, output
    assert holdfast.node("box1")["source"] == "rule"


@pytest.mark.parametrize(
    "command",
    [
        "salt * grains.items --out json",
        "salt * grains.items --out yaml",
        "salt * grains.items",
        "salt-call grains.items --out json",
        "salt-call grains.items",
    ],
)
def test_import_grains_reads_what_salt_prints(lab, holdfast, tmp_path, command):
    def shown(grains):
        """As the usual layout has them, which shows no types."""
        if isinstance(grains, dict):
            return {key: shown(it) for key, it in grains.items() if key != "pid"}
        return [shown(it) for it in grains] if isinstance(grains, list) else str(grains)

    wanted = lab.salt("web1", "grains.items")[1]
    holdfast.api("DELETE", "nodes/web1")
    (tmp_path / "grains").write_text(lab.printed(*command.split()))
    holdfast.cli("import", "grains", tmp_path / "grains")
    stored = holdfast.api("GET", "nodes/web1/facts")["grains"]
    names = ["id", "tier", "os", "num_cpus", "saltversioninfo", "locale_info", "ipv4"]
    stored, wanted = ({name: it[name] for name in names} for it in (stored, wanted))
    assert stored == wanted if "--out" in command else shown(stored) == shown(wanted)


def test_import_enc_reads_scalars_as_salt_does(holdfast, tmp_path):
    chance = random.Random(17)
    texts = [
        "yes",
        "No",
        "off",
        "y",
        "~",
        "null",
        ":a",
        "80,443",
        "1e3",
        "1.0e+3",
        ".5",
        "0x1F",
        "0b11",
        "0755",
        "089",
        "-012",
    ]
    texts += ["".join(chance.choices("0189_.:", k=4)) + "1" for _ in range(300)]
    lines = {text: f"  p{number}: {text}\n" for number, text in enumerate(texts)}
    document = "parameters:\n" + "".join(lines.values())
    (tmp_path / "scalars").write_text(document)
    enc = ["env", "-C", tmp_path, "cat"]
    holdfast.cli("import", "enc", "--salt", "--node", "scalars", "--", *enc)
    stored = holdfast.node("scalars")["assignment"]["parameters"]
    assert stored == salt.utils.yaml.safe_load(document)["parameters"]
