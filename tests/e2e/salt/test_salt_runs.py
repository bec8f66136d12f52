"""Real state runs and bus events, with a real master, minions and holdfast."""

import json

import pytest
from salt_holdfast import Holdfast, wait_for
from salt_lab import Lab, sample_event

POLICY = {
    "groups": [
        {
            "name": "all",
            "states": [{"base": "report"}],
            "parameters": {"site": "north"},
        },
        {
            "name": "live",
            "rule": 'grains.tier = "live"',
            "environment": "production",
            "states": ["role.web"],
        },
    ]
}


@pytest.fixture(scope="module")
def holdfast(holdfast_bin):
    with Holdfast(holdfast_bin) as server:
        assert server.api("PUT", "policy", POLICY) is not None
        yield server


@pytest.fixture(scope="module")
def lab(holdfast):
    with Lab(holdfast, ["web1", "web2"]) as running:
        yield running


def outcome(states):
    """Reduce a run to the states that it applied and the pillar that it had."""
    assert isinstance(states, dict), states
    assert all(state["result"] for state in states.values()), states
    by_id = {state["__id__"]: state for state in states.values()}
    return set(by_id), json.loads(by_id["base/report"]["comment"])


def expected(environment, source, *, stale=False):
    return {"base/common", "base/report", f"{environment}/role.web"}, {
        "from_base": True,
        f"from_{environment}": True,
        "site": "north",
        "holdfast": {"environment": environment, "source": source, "stale": stale},
    }


def next_run_of_web1(bus):
    while True:
        job = bus.get_event(wait=90, tag="salt/job/*/ret/web1", match_type="fnmatch")
        assert job, "web1 returned no state run"
        if job["fun"].startswith("state."):
            return job["return"]


def orchestrate(lab, name):
    """Return the orchestration's exit status and web1's run."""
    with lab.bus(listen=True) as bus:
        status, _ = lab.run("salt-run", "state.orch", name, 'pillar={"target": "web1"}')
        return status, next_run_of_web1(bus)


def fire_cloud(lab, step, name):
    data = sample_event(f"cloud-{step}")["data"]
    lab.fire(f"salt/cloud/{name}/{step}", {**data, "name": name})


def test_direct_highstate_applies_base_and_production(lab):
    status, states = lab.salt("web1", "state.apply")
    assert outcome(states) == expected("production", "rule")
    assert status == 0


def test_orchestrated_highstate_applies_the_same(lab, holdfast):
    status, states = orchestrate(lab, "orch.highstate")
    assert outcome(states) == expected("production", "rule")
    assert status == 0
    assert holdfast.node("lab_master") is None


def test_reactor_started_highstate_applies_the_same(lab):
    with lab.bus(listen=True) as bus:
        lab.fire("lab/highstate", {})
        states = next_run_of_web1(bus)
    assert outcome(states) == expected("production", "rule")


def test_each_kind_of_highstate_gets_its_outcome(lab, holdfast):
    assignment = {"states": [{"base": "trial"}]}
    assert holdfast.api("PUT", "nodes/web2/assignment", assignment) is not None
    fails = "trial: {test.fail_without_changes: [{comment: s3cret}]}"

    def results():
        return holdfast.api("GET", "nodes/web2/runs")["items"]

    def result_of(state, *command):
        (lab.folder / "states/base/trial.sls").write_text(state)
        known = len(results())
        lab.salt("web2", *command)
        return wait_for("the result", lambda: results()[: -known or None])[-1]

    good = result_of("trial: test.succeed_with_changes", "state.apply")
    assert (good["tool"], good["outcome"], good["failures"]) == ("salt", "ok", 0)
    assert good["served"] == "production" and good["changes"] > 0

    failed = result_of(fails, "state.highstate")
    assert (failed["outcome"], failed["failures"]) == ("failed", 1)
    assert failed["error"].startswith("trial: ")

    unrenderable = result_of("{{ no_such_variable }}", "state.apply")
    assert unrenderable["outcome"] == "compile_failed"
    assert "no_such_variable" in unrenderable["error"]

    rehearsed = result_of("trial: test.nop", "state.apply", "test=True")
    assert rehearsed["outcome"] == "noop"
    [warning] = holdfast.node("web2")["warnings"]
    assert "its last real highstate did not compile" in warning["message"]

    job = ["function=state.apply", "hours=9", "run_on_start=True", "persist=False"]
    assert result_of(fails, "schedule.add", "trial", *job)["outcome"] == "failed"
    assert holdfast.api("DELETE", "nodes/web2/assignment") is not None


def test_step_that_forces_base_fails(lab):
    status, errors = orchestrate(lab, "orch.forced")
    assert "has saltenv `base`, but the minion is in `production`" in errors[1]
    assert status != 0


def test_salt_call_that_forces_base_fails(lab):
    # salt-call reuses the pillar from its start, so only master_tops can object.
    status, output = lab.run("salt-call", "state.apply", "saltenv=base")
    [error] = output["local"]
    assert "holdfast-refuses-saltenv-base-for-a-minion-in-production" in error
    assert status != 0


def test_pin_moves_states_and_pillar_together(lab, holdfast):
    assert outcome(lab.salt("web2", "state.apply")[1]) == expected("production", "rule")
    holdfast.pin("web2", "development")
    assert outcome(lab.salt("web2", "state.apply")[1]) == expected("development", "pin")


def test_outage_keeps_known_minions_and_fails_unknown_ones(lab, holdfast):
    lab.salt("web1", "pillar.items")
    holdfast.stop()
    try:
        known_status, states = lab.salt("web1", "state.apply")
        unknown_status, errors = lab.first_highstate("stranger")
        fire_cloud(lab, "creating", "meanwhile")
    finally:
        holdfast.start()

    assert outcome(states) == expected("production", "rule", stale=True)
    assert known_status == 0
    assert "minion `stranger`: no replica answered" in errors[1]
    assert unknown_status != 0
    holdfast.wait_for_event("meanwhile", "salt.creating")
    holdfast.wait_for_event("stranger", "node.failing")


def test_illegal_id_is_refused_by_name(lab, holdfast):
    status, errors = lab.first_highstate("web 9")
    assert "minion `web 9`: the request was refused with status 400" in errors[1]
    assert status != 0
    assert holdfast.node("web9") is None


def test_pin_before_creation_governs_the_machine_for_life(lab, holdfast):
    holdfast.pin("web3", "development")
    fire_cloud(lab, "creating", "web3")
    holdfast.wait_for_event("web3", "salt.creating")
    assert holdfast.node("web3")["status"] == "expected"

    assert outcome(lab.first_highstate("web3")[1]) == expected("development", "pin")
    fire_cloud(lab, "created", "web3")
    holdfast.wait_for_event("web3", "salt.created")
    assert holdfast.node("web3")["status"] == "active"

    fire_cloud(lab, "destroyed", "web3")
    holdfast.wait_for_event("web3", "salt.destroyed")
    node = holdfast.node("web3")
    assert (node["status"], node["environment"]) == ("destroyed", "development")


def test_cloud_events_set_the_status_and_keep_the_assignment(lab, holdfast):
    assignment = {"environment": "development", "reason": "a test"}
    assert holdfast.api("PUT", "nodes/web4/assignment", assignment) is not None
    for step, status in [
        ("creating", "expected"),
        ("created", "expected"),
        ("destroying", "expected"),
        ("destroyed", "destroyed"),
    ]:
        fire_cloud(lab, step, "web4")
        holdfast.wait_for_event("web4", f"salt.{step}")
        assert holdfast.node("web4")["status"] == status
    created = holdfast.wait_for_event("web4", "salt.created")["after"]
    assert (created["provider"], created["profile"]) == ("example-cloud:ec2", "small")

    fire_cloud(lab, "creating", "web4")
    holdfast.wait_for_event("web4", "node.returned")
    node = holdfast.node("web4")
    assert (node["status"], node["environment"]) == ("expected", "development")
    assert "returned" in [warning["kind"] for warning in node["warnings"]]


def test_start_and_key_events_are_audited(lab, holdfast):
    holdfast.wait_for_event("web1", "salt.started")
    keys = lab.folder / "master/pki"
    (keys / "minions_pre/web6").write_bytes((keys / "minions/web1").read_bytes())
    lab.salt_key("--accept", "web6")
    holdfast.wait_for_event("web6", "salt.key_accepted")
    assert holdfast.node("web6")["status"] == "expected"
    lab.salt_key("--delete", "web6")
    holdfast.wait_for_event("web6", "salt.key_deleted")


def test_no_secret_from_the_bus_reaches_holdfast_or_a_log(lab, holdfast):
    secret, profile = "s3cr3t-on-the-bus", "profile-to-find"
    deploying = sample_event("cloud-deploying")
    deploying["data"]["kwargs"]["vm_"] |= {"priv_key": secret, "password": secret}
    lab.fire(deploying["tag"], deploying["data"])
    unlisted = {"profile": profile, "password": secret, "provider": {"key": secret}}
    lab.fire("salt/cloud/web 5/creating", unlisted)
    lab.fire("salt/cloud/web5/resizing", unlisted)
    lab.fire("salt/cloud/web5/created", unlisted)
    holdfast.wait_for_event("web5", "salt.created")

    holdfast.stop()
    try:
        files = [path for path in holdfast.data_dir.rglob("*") if path.is_file()]
        database = b"".join(path.read_bytes() for path in files)
    finally:
        holdfast.start()
    logs = "".join(path.read_text() for path in [*lab.logs(), holdfast.log])

    # Each search also finds what should be there, so it looks in the right place.
    for haystack in (database, lab.sent_to_holdfast):
        assert haystack.count(profile.encode()) > 0
        assert haystack.count(secret.encode()) == 0
    assert "dropped the event `salt/cloud/web 5/creating`" in logs
    assert secret not in logs
    assert lab.sent_to_holdfast.count(b"deploying") == 0
