"""Roll-outs on a simulated fleet. SIMULATION_SEED chooses another one."""

import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from installed import ADMIN_TOKEN, call, newcomer, rollout_position, serving
from simulated_fleet import Fleet, Replica

STEPS = [2, 10, 50, 100]
MOST_PASSES = 25


@pytest.fixture(scope="module")
def fleet(holdfast_bin):
    # Under root, Postgres runs as another user, who cannot enter pytest's folders.
    home = Path(tempfile.mkdtemp(prefix="holdfast-simulation-"))
    home.chmod(0o755)
    environment = newcomer(home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    database = f"postgres:///postgres?host={home}/state/postgres&user=holdfast"
    owner = [holdfast_bin, "serve", "--data-dir", home / "state"]
    with serving(owner, home, environment) as url:
        replicas = [Replica(holdfast_bin, database, home, environment) for _ in "ab"]
        try:
            fleet = Fleet(replicas, int(os.environ.get("SIMULATION_SEED", "16")))
            fleet.url = url
            fleet.run_all()
            yield fleet
        finally:
            for replica in replicas:
                replica.kill()
    shutil.rmtree(home)


def api(fleet, method, path, document=None):
    return json.loads(call(method, f"{fleet.url}/api/v1/{path}", document))


def roll_out(fleet, name, breaks, **terms):
    """Runs the fleet until the roll-out ends, and once more. Returns its events."""
    rollout = {"steps": STEPS, "soak": "1s", "quorum": 75} | terms
    group = {"name": name, "environment": name, "rollout": rollout}
    api(fleet, "PUT", "policy", {"groups": [group]})
    for agent in fleet.agents:
        del agent.answers[:-1]
    for _ in range(MOST_PASSES):
        (listed,) = api(fleet, "GET", "rollouts")["items"]
        if listed["state"] == "complete":
            break
        fleet.run_all(lambda agent, here: here == name and breaks(agent))
        if listed["state"] != "running":
            break
    events = api(fleet, "GET", "events?kind=rollout&order=oldest&limit=1000")["items"]
    return [event for event in events if event["group"] == name]


def course(events):
    return [(it["kind"].split(".")[1], it["after"]["percent"]) for it in events]


def most_moves(fleet):
    def moves(agent):
        return sum(
            one[1] != other[1] for one, other in itertools.pairwise(agent.answers)
        )

    return max(map(moves, fleet.agents))


def served(fleet, name):
    return [it for it in fleet.agents if any(here == name for _, here in it.answers)]


def test_a_change_that_breaks_only_later_nodes_is_rolled_back_at_their_step(fleet):
    def breaks(agent):
        return (
            rollout_position("late", agent.name) >= 10 and int(agent.name[1:]) % 3 == 0
        )

    events = roll_out(fleet, "late", breaks, max_failures=25, on_failure="roll_back")
    steps = [("started", 2), ("advanced", 10), ("advanced", 50), ("rolled_back", 0)]
    assert course(events) == steps
    assert all(rollout_position("late", it.name) < 50 for it in served(fleet, "late"))
    fleet.run_all(agents=served(fleet, "late"))
    assert {agent.answers[-1][1] for agent in fleet.agents} == {"production"}
    assert most_moves(fleet) == 2


def test_a_change_that_breaks_every_node_halts_at_the_first_step(fleet):
    events = roll_out(fleet, "broken", lambda _: True, max_failures=2)
    assert course(events) == [("started", 2), ("halted", 2)]
    moved = served(fleet, "broken")
    failed = [
        it for it in moved if it.name in events[-1]["after"]["failed"]["examples"]
    ]
    halted_by = max(
        next(at for at, here in it.failures if here == "broken") for it in failed
    )
    joined = [next(at for at, here in it.answers if here == "broken") for it in moved]
    assert max(joined) < halted_by
    assert all(agent.answers[-1][1] == "broken" for agent in moved)
    assert most_moves(fleet) == 1

    api(fleet, "POST", "rollouts/broken/abort")
    for _ in range(2):
        fleet.run_all(agents=moved)
    assert most_moves(fleet) == 2


def test_a_good_change_completes_with_each_step_taken_once(fleet):
    events = roll_out(fleet, "good", lambda _: False, max_failures=40)
    steps = [("advanced", step) for step in STEPS[1:]]
    assert course(events) == [("started", 2), *steps, ("completed", 100)]
    for event in events[1:]:
        evidence = event["after"]["evidence"]
        assert evidence["passed"] >= 0.75 * evidence["live"] > 0
    assert most_moves(fleet) == 1
    print(f"{fleet.passes} passes, each with a replica killed")
