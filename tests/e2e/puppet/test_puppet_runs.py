"""Where real agents end up, and after how many restarts."""

import json
import re

import pytest
from puppet_policy import AWKWARD


def only(mode):
    return pytest.mark.parametrize("mode", [mode], indirect=True)


@only("naive")
def test_a_naive_classifiers_flips_are_found_and_end_with_the_switch(
    lab, holdfast, switch_to, mode
):
    name, rule = "control.test", 'warning = "flipping"'
    for _ in range(3):
        lab.agent(name, "--node-request", tier="dev").expect("development", restarts=1)
    assert holdfast.runs(name, 3)[0]["path"] == ["production", "development"]
    assert holdfast.admin("nodes", "--names", rule) == f"{name}\n"
    why = holdfast.admin("why", name)
    assert why.startswith("Warning: flipping: it restarted in 3 of its last 3 runs")
    assert "(the catalog request restarted it in development)" in why
    assert '"The first request has no facts"' in why

    assert "didn't stabilize" in lab.agent("loop-control.test").log
    [loop] = holdfast.runs("loop-control.test", 1)
    assert (loop["outcome"], loop["restarts"]) == ("failed", 4)
    assert loop["path"] == ["production", "development"] * 2 + ["production"]

    switch_to("enc")
    for restarts in [1, 0, 0, 0]:
        lab.agent(name, "--node-request", tier="dev").expect("development", restarts)
    last = holdfast.runs(name, 7)[0]
    assert (last["outcome"], last["served"]) == ("ok", "development")
    assert holdfast.admin("nodes", "--names", rule) == ""


def test_a_new_node_restarts_once_and_never_again(lab, holdfast, mode):
    name = f"new-{mode}.test"
    lab.agent(name, tier="dev").expect("development", restarts=1)
    lab.agent(name, tier="dev").expect("development", restarts=0)
    with holdfast.replica.stopped(), holdfast.primary.stopped():
        pass
    lab.agent(name, "--node-request", tier="dev").expect("development", restarts=0)

    doctor = holdfast.doctor(name).stdout
    assert "`development` (rule), with and without its saved facts" in doctor
    assert "Puppet Server uses the report processor" in doctor
    # Only the replica that is down on purpose, and the rule on trusted data.
    problems = set(re.findall(r"^PROBLEM (\S+)", doctor, re.MULTILINE))
    assert "connection" in problems and problems <= {"connection", "node"}, doctor


def test_changes_take_effect_on_the_next_run_with_values_intact(lab, holdfast, mode):
    name = f"web-{mode}.test"
    lab.agent(name).expect("production", restarts=0)
    lab.agent(name, tier="née 😀").expect("2026_01", restarts=1)

    resources = lab.catalog(name)["resources"]
    (probe,) = (each for each in resources if each["title"] == "Probe")
    expected = {"given": AWKWARD, "top_scope": AWKWARD, "unset": "default"}
    # As text, because Python's 1.0 equals its 1 and its True.
    as_text = json.JSONEncoder(sort_keys=True).encode
    assert as_text(probe["parameters"]) == as_text(expected)

    lab.agent(name).expect("production", restarts=1)
    assert holdfast.api(f"nodes/{name}")["source"] == "default"


def test_a_loop_ends_in_a_catalog_and_a_visible_hold(lab, holdfast, mode):
    name = f"loop-{mode}.test"
    first = lab.agent(name)
    assert "didn't stabilize" not in first.log
    assert (first.status, first.environment) == (0, "production"), first.log
    lab.agent(name).expect("production", restarts=0)
    lab.agent(name, "--node-request").expect("production", restarts=0)

    assert holdfast.api(f"nodes/{name}")["source"] == "hold"
    assert "facts.production_only" in holdfast.admin("why", name)
    doctor = holdfast.doctor(name)
    assert doctor.returncode == 3
    assert f"holdfast release {name}" in doctor.stdout


@only("enc")
def test_a_pin_beats_facts_and_the_story_is_on_record(lab, holdfast, mode):
    name = "pinned.test"
    holdfast.admin("pin", name, "development", "--reason", "trying the new ntp module")
    facts = {"tier": "née 😀", "environment": "test"}
    for flags in ([], ["--node-request"]):
        lab.agent(name, *flags, **facts).expect("development", restarts=0)
    why = holdfast.admin("why", name)
    assert "trying the new ntp module" in why and "admin" in why

    holdfast.admin("unpin", name)
    lab.agent(name, **facts).expect("2026_01", restarts=1)
    lab.agent(name, tier="dev").expect("development", restarts=1)

    why = holdfast.admin("why", name)
    assert "tier dev" in why and "facts.tier" in why
    events = holdfast.api(f"events?node={name}")["items"]
    events.sort(key=lambda event: event["id"])
    story = [event for event in events if event["kind"].startswith("pin.")]
    assert [event["kind"] for event in story] == ["pin.set", "pin.removed"]
    moves = [event for event in events if event["kind"] == "node.moved"][-2:]
    assert [move["to"] for move in moves] == ["2026_01", "development"]
    assert story[-1]["at"] < moves[0]["at"] < moves[1]["at"]
    told = holdfast.admin("events", "--node", name)
    for words in ("pin.set", "admin", "node.moved", "facts.tier", moves[1]["at"][:4]):
        assert words in told


@only("terminus")
def test_a_certificate_rule_is_right_on_the_very_first_request(lab, mode):
    lab.issue_certificate("cert.test", pp_role="tester")
    status, node = lab.node_request("cert.test", "production")
    assert (status, json.loads(node).get("environment")) == (200, "test"), node
    lab.agent("cert.test").expect("test", restarts=0)


@only("terminus")
def test_a_preview_of_a_catalog_moves_no_node(lab, holdfast, mode):
    name = "preview.test"
    preview = {
        "certname": name,
        "environment": "production",
        "persistence": {"facts": False, "catalog": False},
        "facts": {"values": {"tier": "dev"}},
        "trusted_facts": {"values": {"certname": name, "authenticated": "remote"}},
    }
    status, reply = lab.request("/puppet/v4/catalog", method="POST", body=preview)
    assert status == 200, reply
    assert json.loads(reply)["catalog"]["environment"] == "development"
    assert holdfast.api(f"nodes/{name}")["status"] == 404
