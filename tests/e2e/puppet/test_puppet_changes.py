"""Changes that cannot break the fleet, with real agents and Puppet Server's real code."""

import json

import pytest
from installed import rollout_position
from puppet_holdfast import wait_for
from puppet_policy import POLICY

pytestmark = pytest.mark.parametrize("mode", ["terminus"], indirect=True)

NAMES = [f"roll{number}.test" for number in range(20)]
FIRST = next(name for name in NAMES if rollout_position("roll", name) < 50)
SECOND = next(name for name in NAMES if rollout_position("roll", name) >= 50)
SERVER = ["--server", "https://localhost:8140"]


@pytest.fixture
def change(holdfast, mode):
    """Puts a group for the two nodes in force, each time with a roll-out of its own."""

    def apply(check=True, **group):
        holdfast.apply_policy(POLICY)
        group = {"name": "roll", "rule": "name ~ '^roll'"} | group
        return holdfast.apply_policy({"groups": [*POLICY["groups"], group]}, check)

    for name in [FIRST, SECOND]:
        holdfast.admin("enc", name)
    yield apply
    holdfast.admin("env", "clear")
    holdfast.apply_policy(POLICY)


def standing(holdfast):
    (rollout,) = holdfast.api("rollouts")["items"]
    return rollout["state"], rollout["percent"]


def test_a_good_change_reaches_every_node_unattended(lab, holdfast, change):
    change(environment="test", rollout={"steps": [50, 100], "soak": "1s"})
    assert lab.agent(FIRST).environment == "test"
    wait_for("the last step", lambda: standing(holdfast) == ("running", 100))
    assert lab.agent(SECOND).environment == "test"
    holdfast.admin("rollout", "status", "roll", "--wait", "--for", "2m")


@pytest.mark.parametrize("trial", ["fails", "uncompilable"])
def test_a_broken_change_stops_at_the_first_step(lab, holdfast, change, trial):
    runs = len(holdfast.runs(FIRST, 0))
    change(environment="trial", rollout={"steps": [50, 100], "soak": "0s"})
    lab.agent(FIRST, "--usecacheonfailure", trial=trial)
    waited = holdfast.attempt("rollout", "status", "--wait", "--for", "2m")
    assert waited.returncode == 3 and FIRST in waited.stdout
    assert standing(holdfast) == ("halted", 50)
    assert '"environment": "production"' in holdfast.admin("enc", SECOND)

    holdfast.admin("rollout", "abort", "roll")
    assert lab.agent(FIRST).environment == "production"
    assert holdfast.runs(FIRST, runs + 2)[0]["outcome"] == "ok"


def test_slips_are_refused_before_any_agent_sees_them(lab, holdfast, change):
    module = lab.codedir / "environments/production/modules/web/manifests"
    module.mkdir(parents=True)
    (module / "init.pp").write_text("class web ($workers = 4, $key = 's3cret') {}")
    unparsable = lab.codedir / "environments/development/manifests/half.pp"
    unparsable.write_text("class half (")
    lab.restart()
    lab.issue_certificate("stranger.test")
    stranger = ["--server-ssldir", lab.ssldir_of("stranger.test")]
    denied = holdfast.attempt("env", "sync", *SERVER, *stranger)
    assert denied.returncode == 1 and "auth.conf" in denied.stderr

    sync = ["env", "sync", *SERVER, "--server-ssldir", lab.ssldir]
    synced = holdfast.attempt(*sync, "--json", check=True)
    unparsable.unlink()
    assert "`development` is incomplete" in synced.stderr
    lists = {it["environment"]: it for it in json.loads(synced.stdout)["code"]}
    assert lists["production"]["complete"] and "web" in lists["production"]["added"]
    assert "s3cret" not in holdfast.admin("events", "--all", "--json")

    for classes, meant in [({"wbe": {}}, "web"), ({"web": {"wrokers": 8}}, "workers")]:
        refused = change(check=False, classes=classes)
        assert refused.returncode == 1 and f"did you mean `{meant}`?" in refused.stderr
    change(classes={"web": {"workers": 8, "tag": "a"}})
    assert lab.agent(FIRST).environment == "production"

    (module / "init.pp").write_text("class web {}")
    broken = holdfast.admin(*sync)
    assert "has no parameter `workers`" in broken and FIRST in broken
    assert "unknown_class" in holdfast.warnings(FIRST)
    assert "has no parameter `workers`" in holdfast.doctor().stdout


def test_a_frozen_nodes_catalog_stays_the_same(lab, holdfast, change):
    def catalog():
        assert lab.agent(SECOND).status == 0
        found = lab.catalog(SECOND)
        return [found[part] for part in ["environment", "classes", "resources"]]

    probe = {"given": {"size": 1}, "top_scope": {}}
    change(environment="test", classes={"probe": probe})
    before = catalog()
    holdfast.admin("freeze", SECOND)
    change(environment="development", classes={"probe": probe | {"given": {"size": 2}}})
    assert catalog() == before and '{"size": 1}' in json.dumps(before)
    holdfast.admin("thaw", SECOND)
    assert '"environment": "development"' in holdfast.admin("enc", SECOND)
