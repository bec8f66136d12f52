"""What the report processor makes of each way in which a real run can end."""

import pytest

CACHE = "--usecacheonfailure"
ALWAYS_ASK = "--node-request"
# The pin, the fact `trial` and the agent's flags; then what the result must say.
RUNS = [
    ("trial", "nothing", [], "ok", {"changes": 0, "restarts": 0}),
    ("trial", "changes", [], "ok", {"changes": 1, "path": []}),
    ("trial", "fails", [], "failed", {"failures": 1}),
    ("trial", "fails", ["--noop"], "noop", {}),
    ("trial", "held back", [], "ok", {}),
    ("trial", "nothing", ["--use_cached_catalog"], "cached", {}),
    ("trial", "uncompilable", [CACHE], "compile_failed", {"failures": 0}),
    ("missing", "nothing", [CACHE], "compile_failed", {"environment": "trial"}),
    ("trial", "uncompilable", [], "compile_failed", {}),
    ("trial", "invalid", [], "failed", {}),
    ("trial", "cycle", [], "failed", {"failures": 2}),
    ("test", "nothing", [], "ok", {"restarts": 1, "needless": False}),
    ("broken", "nothing", [CACHE], "compile_failed", {"path": ["test", "broken"]}),
    ("missing", "nothing", [CACHE, ALWAYS_ASK], "compile_failed", {}),
]


@pytest.mark.parametrize("mode", ["terminus"], indirect=True)
def test_each_kind_of_run_gets_its_outcome(lab, holdfast, mode):
    name, results = "trial.test", []
    for pin, trial, flags, outcome, fields in RUNS:
        holdfast.admin("pin", name, pin)
        run = lab.agent(name, *flags, trial=trial)
        result = holdfast.runs(name, len(results) + 1)[0]
        wanted = fields | {"outcome": outcome, "served": pin}
        assert {field: result[field] for field in wanted} == wanted, run.log
        results.append(result)
    holdfast.admin("unpin", name)

    assert results[0]["path"] == ["production", "trial"], "the node request's switch"
    assert "s3cret" in results[2]["error"]
    assert "Could not find class ::no_such_class" in results[6]["error"]
    assert "s3cret" not in holdfast.admin("events", "--node", name, "--json")
    assert holdfast.warnings(name)["failing"] == (
        "failing since admin's pin moved it to broken: "
        "its last run did not compile in missing"
    )

    lock = lab.dir / f"agents/{name}/var/state/agent_disabled.lock"
    lock.write_text('{"disabled_message": "a test"}')
    assert "administratively disabled" in lab.agent(name).log
    assert len(holdfast.runs(name, 1)) == len(RUNS)
