"""From a home-made ENC and PuppetDB to holdfast, without moving a node."""

import json
import shutil
from pathlib import Path

import pytest
from puppet_holdfast import ADMIN_TOKEN, Holdfast, Replica, wait_for
from puppet_lab import Lab

OLD_ENC = """#!/bin/sh
case $1 in
  web*) echo 'environment: development' ;;
  db*) echo 'environment: test' ;;
esac
case $1 in
  db*) echo 'classes: [yumrepos, app]'
    echo 'parameters: {umask: 022, backup: yes, rules: {permit: 1, deny: 0}, ports: {443: https}}' ;;
  *) echo 'classes: []' ;;
esac
"""
POLICY = {
    "groups": [
        {
            "name": "development",
            "rule": 'facts.tier = "dev" and trusted.authenticated = "remote"',
            "environment": "development",
        },
        # In the wrong order, and with a class too many.
        {"name": "db", "rule": "name ~ '^db'", "classes": ["app", "tuned", "yumrepos"]},
    ]
}
# The fact `tier` of each agent, and its environment under the old ENC.
FLEET = {
    "web1.test": ("dev", "development"),
    "db1.test": ("live", "test"),
    "plain1.test": ("live", "production"),
}
CODE = Path(__file__).parent / "code"
PUPPETDB = "https://localhost:8081"


@pytest.fixture(scope="module")
def site():
    """A lab of its own, whose agents have each run once under the old ENC."""
    with Lab() as lab:
        enc = lab.scratch / "old-enc"
        enc.write_text(OLD_ENC)
        enc.chmod(0o755)
        lab.up("--puppetdb", "--enc", str(enc))
        shutil.copytree(CODE / "modules", lab.codedir / "modules")
        for name, (tier, environment) in FLEET.items():
            run = lab.agent(name, tier=tier)
            assert run.environment == environment, run.log

        def has_all_facts():
            nodes = lab.run("curl", "http://localhost:8080/pdb/query/v4/factsets")
            return len(json.loads(nodes.stdout)) == len(FLEET)

        wait_for("PuppetDB to store the facts", has_all_facts)
        yield lab


def retire(lab, name):
    """Leave facts in PuppetDB under the name of a node that is deactivated."""

    def tell(command, version, second, **more):
        url = f"http://localhost:8080/pdb/cmd/v1?command={command}&version={version}"
        stamp = f"2020-01-01T00:00:0{second}Z"
        body = json.dumps({"certname": name, "producer_timestamp": stamp} | more)
        waiting = f"{url}&certname={name}&secondsToWaitForCompletion=60"
        assert json.loads(lab.run("curl", "--json", body, waiting).stdout)["processed"]

    facts = {"environment": "production", "producer": "old", "values": {"tier": "dev"}}
    tell("replace_facts", 5, 1, **facts)
    tell("deactivate_node", 3, 2)


def test_the_server_finds_missing_facts_in_puppetdb(site, holdfast_bin):
    config = site.scratch / "server.toml"
    settings = f'url = "{PUPPETDB}"\nssldir = "{site.ssldir}"\ntimeout = "60s"\n'
    config.write_text(f"[puppetdb]\n{settings}")
    options = ["--config", config, "--data-dir", site.scratch / "asking"]
    holdfast = Holdfast(site, holdfast_bin)
    holdfast.primary = Replica(site, holdfast_bin, "http://localhost:8146", *options)
    holdfast.primary.start()
    try:
        holdfast.apply_policy(POLICY)
        ask = ["enc", "--timeout", "60", "--facts-dir", site.scratch / "none"]
        assert "development" in holdfast.admin(*ask, "web1.test")
        assert "awaiting_facts" in holdfast.admin(*ask, "unheard-of.test")
        retire(site, "reused.test")
        assert "awaiting_facts" in holdfast.admin(*ask, "reused.test")
    finally:
        holdfast.primary.stop()
    log = (site.dir / "log/holdfast-8146.log").read_text()
    assert "no answer from PuppetDB" not in log


def test_after_a_clean_compare_the_switch_changes_no_catalog(site, holdfast_bin):
    holdfast = Holdfast(site, holdfast_bin)
    holdfast.primary.start()
    holdfast.replica.start()
    enc = site.scratch / "old-enc"

    def imported(*arguments):
        return json.loads(holdfast.admin("import", *arguments, "--json"))

    assert imported("facts", site.vardir)["stored"] == len(FLEET)
    from_puppetdb = ["puppetdb", PUPPETDB, "--ssldir", site.ssldir]
    assert imported(*from_puppetdb, "--page-size", "2")["read"] == len(FLEET)
    again = imported(*from_puppetdb, "--since", "1h")
    assert (again["read"], again["stored"]) == (len(FLEET), 0)
    assert imported(*from_puppetdb, "--since", "2999-01-01")["read"] == 0

    holdfast.apply_policy(POLICY)
    env = {"HOLDFAST_URL": holdfast.primary.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
    before = site.run(holdfast_bin, "compare", enc, check=False, env=env)
    assert before.returncode == 3 and before.stdout.startswith("1 node: db1.test\n")
    changes = imported("enc", enc)["items"]
    assert [node["name"] for node in changes if node["changed"]] == ["db1.test"]
    assert "agree on 3 nodes" in holdfast.admin("compare", enc)

    def parameters():
        given = json.loads(site.node_request("db1.test", "test")[1])["parameters"]
        return given["umask"], given["backup"]

    def catalogs():
        parts = ("environment", "classes", "resources", "edges")
        return {name: [site.catalog(name)[part] for part in parts] for name in FLEET}

    old_parameters, old_catalogs = parameters(), catalogs()
    holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
    applied = holdfast.apply_module("terminus")
    assert applied.returncode == 2, applied.stdout + applied.stderr
    site.reload()

    for name, (tier, environment) in FLEET.items():
        site.agent(name, "--node-request", tier=tier).expect(environment, restarts=0)
        assert holdfast.api(f"nodes/{name}")["served"] == environment
    assert holdfast.api("nodes/web1.test")["source"] == "rule"
    assert parameters() == old_parameters == (0o22, True)
    assert json.dumps(catalogs()) == json.dumps(old_catalogs)
    assert "mirror.example.test" in json.dumps(old_catalogs["db1.test"])
