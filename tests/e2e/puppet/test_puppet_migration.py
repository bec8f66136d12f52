"""From a home-made ENC and PuppetDB to holdfast, without moving a node."""

import json

import pytest
from puppet_holdfast import ADMIN_TOKEN, Holdfast, Replica, wait_for
from puppet_lab import Lab

OLD_ENC = """#!/bin/sh
case $1 in
  web*) echo 'environment: development' ;;
  db*) echo 'environment: test'; echo 'parameters: {umask: 022, backup: yes}' ;;
esac
echo 'classes: []'
"""
POLICY = {
    "groups": [
        {
            "name": "development",
            "rule": 'facts.tier = "dev" and trusted.authenticated = "remote"',
            "environment": "development",
        }
    ]
}
# The fact `tier` of each agent, and its environment under the old ENC.
FLEET = {
    "web1.test": ("dev", "development"),
    "db1.test": ("live", "test"),
    "plain1.test": ("live", "production"),
}
PUPPETDB = "https://localhost:8081"


@pytest.fixture(scope="module")
def site():
    """A lab of its own, whose agents have each run once under the old ENC."""
    lab = Lab()
    try:
        enc = lab.scratch / "old-enc"
        enc.write_text(OLD_ENC)
        enc.chmod(0o755)
        lab.up("--puppetdb", "--enc", str(enc))
        for name, (tier, environment) in FLEET.items():
            run = lab.agent(name, tier=tier)
            assert run.environment == environment, run.log

        def has_all_facts():
            nodes = lab.run("curl", "http://localhost:8080/pdb/query/v4/factsets")
            return len(json.loads(nodes.stdout)) == len(FLEET)

        wait_for("PuppetDB to store the facts", has_all_facts)
        yield lab
    finally:
        lab.destroy()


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
    finally:
        holdfast.primary.stop()
    log = (site.dir / "log/holdfast-8146.log").read_text()
    assert "no answer from PuppetDB" not in log


def test_after_a_clean_compare_the_switch_moves_no_agent(site, holdfast_bin):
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

    old_parameters = parameters()
    holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
    applied = holdfast.apply_module("terminus")
    assert applied.returncode == 2, applied.stdout + applied.stderr
    site.reload()

    for name, (tier, environment) in FLEET.items():
        site.agent(name, "--node-request", tier=tier).expect(environment, restarts=0)
        assert holdfast.api(f"nodes/{name}")["served"] == environment
    assert holdfast.api("nodes/web1.test")["source"] == "rule"
    assert parameters() == old_parameters == (0o22, True)
