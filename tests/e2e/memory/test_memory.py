"""Every route gets its most expensive input, two at a time. `-s` shows each peak.

The tests share one server, so memory that is never given back counts too.
"""

import os
import random
import re

import pytest
import yaml
from installed import ADMIN_TOKEN, CHECKOUT
from memory_server import MIB, capped, compact

BOUND = 512 * MIB
REASON = "r" * 2000
# A debug build is slow, so it gets a small part of each legal input. `make memory` sends it all.
DIVISOR = 1 if os.environ.get("MEMORY_FULL") else 25


def maps(count):
    """What takes the most memory for its text: about 790 bytes for each 8."""
    return [{"a": 0}] * count


def maps_text(size):
    return "[" + '{"a":0},' * (size // 8 - 100) + "0]"


def noise(seed, size):
    return random.Random(seed).randbytes(size // 2).hex()


def group(name, **more):
    return {"name": name} | more


@pytest.fixture(scope="module")
def running_server(holdfast_bin, tmp_path_factory):
    with capped(holdfast_bin, tmp_path_factory.mktemp("memory")) as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.peaks.clear()
    running_server.prepare("PUT /api/v1/policy", {"groups": []})
    yield running_server
    assert [(x // MIB, route) for x, route in running_server.peaks if x > BOUND] == []


def look_at(server, name):
    for page in ["", "/facts", "/explanation", "/history", "/runs"]:
        server.twice(f"GET /api/v1/nodes/{name}{page}")
    for page in ["", "/checks", "/last"]:
        server.twice(f"GET /node/{name}{page}")
    server.twice(f"GET /console/nodes/{name}")
    server.twice(f"GET /console/nodes/{name}/facts")
    server.twice(f"GET /console/nodes/{name}/assignment", state="any")


def test_reports(server):
    huge = maps_text(32 * MIB // DIVISOR)
    server.twice("POST /node/big", f'{{"trusted":{{"a":{huge}}}}}', status=413)
    server.twice("POST /node/big", f'{{"facts":{{"a":{huge}}}}}')
    server.twice("POST /minion/big", f'{{"grains":{{"a":{huge}}}}}')
    server.twice("GET /minion/big")
    server.twice(
        "POST /api/hosts/facts", f'{{"certname":"big","facts":{{"b":{huge}}}}}'
    )
    logs = [{"log": {"messages": {"message": "x"}}}] * (900_000 // DIVISOR)
    report = {"host": "big", "status": {}, "logs": logs}
    server.twice("POST /api/config_reports", {"config_report": report})
    result = {"outcome": "failed", "path": ["e" * 250] * 20, "error": "x" * 1_000_000}
    for tool in ["node", "minion"] * 10:
        server.twice(f"POST /{tool}/big/runs", result)
    line = f'{{"name":"big","age":0,"facts":{{"c":{huge}}}}}'
    server.twice("POST /api/v1/import/facts", line)
    server.twice("POST /api/v1/import/grains", line)
    event = f'{{"tag":"salt/auth","name":"big","more":{maps_text(MIB)}}}'
    server.twice("POST /salt/events", event)
    look_at(server, "big")
    server.twice("DELETE /api/v1/nodes/big")


def test_huge_facts_that_a_rule_reads(server):
    policy = {"groups": [group("a", rule="facts.a = 1", environment="test")]}
    server.prepare("PUT /api/v1/policy", policy)
    # Too large to load, and just small enough.
    for size in [16 * MIB // DIVISOR, 160_000]:
        for name in ["one", "two", "three"]:
            server.twice(f"POST /node/{name}", f'{{"facts":{{"a":{maps_text(size)}}}}}')
        server.twice("GET /api/v1/nodes", columns="facts.a")
        server.twice("GET /api/v1/counts", by="facts.a", status=(200, 422))
        server.twice("POST /api/v1/policy/plan", {"groups": []})
        look_at(server, "one")
    forget = {"action": "forget", "names": ["one", "two", "three"]}
    server.twice("POST /api/v1/changes", forget)


def test_policies(server):
    plan = "POST /api/v1/policy/plan"
    server.prepare("GET /node/n")
    server.twice(
        plan, {"groups": [group("a", rule="name ~ '" + r"\w" * 500_000 + "'")]}, 422
    )
    server.twice(plan, {"groups": [group("a", parameters={"p": maps(1_000_000)})]}, 422)
    aliases = "groups:\n- name: a\n  parameters:\n    p0: &p0 [{a: 0}, {a: 0}]\n"
    for level in range(1, 8):
        aliases += f"    p{level}: &p{level} [{','.join([f'*p{level - 1}'] * 9)}]\n"
    server.twice(plan, aliases, 422)
    swelling = [group(f"g{n}", rule=rf"name ~ '{n}\w{{60}}'") for n in range(2000)]
    server.twice(plan, {"groups": swelling}, 422)

    server.twice(plan, {"groups": [group("a", parameters={"p": maps(120_000)})]}, 422)

    # Every limit at once: the groups, their rules, and the values that one node gets.
    patterns = [
        group(f"g{n}", rule=rf"name ~ '^web{n}-[0-9]+\.'", classes=[f"c{n}"])
        for n in range(19_999 // DIVISOR)
    ]
    for count in [53_000 // DIVISOR, 53_000 // DIVISOR + 1]:
        heavy = group("a", parameters={"p": maps(count)})
        policy = {"sensitive": ["password"], "groups": [heavy, *patterns]}
        server.twice(plan, policy, list=100_000)
        server.twice("PUT /api/v1/policy", policy)
    server.twice(
        "POST /console/policy/plan", {"document": compact(policy), "based_on": 0}
    )
    server.twice("GET /api/v1/policy", format="json")
    look_at(server, "n")
    for page in ["", "/history"]:
        server.twice(f"GET /console/policy{page}")
    server.twice("GET /api/v1/policy/history", limit=10_000)
    versions = yaml.safe_load(server.prepare("GET /api/v1/policy/history"))["items"]
    earlier = {"version": versions[1]["version"]}
    server.twice("GET /console/policy/edit", **earlier)
    server.twice(plan, **earlier)
    server.twice("POST /api/v1/policy/rollback", earlier)
    labelled = {
        "policy": compact({"groups": patterns[:100]}),
        "label": "role",
        "replace": True,
    }
    values = {f"m{n}": "web" for n in range(20_000 // DIVISOR)}
    server.twice(
        "POST /api/v1/import/policy", labelled | {"values": values, "dry_run": True}
    )


def test_parts_of_the_policy(server):
    parts = [f"p{n}" for n in range(8)]
    main = [group(x, rule=f"name = '{x}'", delegate={"part": x}) for x in parts]
    server.prepare("PUT /api/v1/policy", {"sensitive": ["key"], "groups": main})
    heavy = {"groups": [group("a", parameters={"p": maps(6_500 // DIVISOR)})]}
    for part in parts:
        server.twice("POST /api/v1/policy/plan", heavy, part=part)
        server.twice("PUT /api/v1/policy", heavy, part=part)
    server.twice("GET /api/v1/policy/parts")
    server.twice("GET /api/v1/policy/history", part="p0")


def test_assignments(server):
    route = "/api/v1/nodes/n/assignment"
    server.twice(f"PUT {route}", f'{{"parameters":{{"p":{maps_text(8 * MIB)}}}}}', 422)
    server.twice(f"PUT {route}", {"parameters": {"p": maps(20_000 // DIVISOR)}})
    server.twice(f"PATCH {route}", {"parameters": {"p": maps(20_000 // DIVISOR + 1)}})
    server.twice(f"GET {route}")
    server.twice("POST /api/v1/nodes/n/rename", {"to": "renamed", "dry_run": True})
    look_at(server, "n")
    names = [f"own{n}" for n in range(12)]
    action = {"assign": {"parameters": {"p": maps(20_000 // DIVISOR)}}}
    server.twice("POST /api/v1/changes", {"action": action, "names": names})
    server.twice("POST /api/v1/answers", {"names": names}, status=(200, 413))
    server.twice("POST /api/v1/answers", {"names": names[:5]})
    server.twice("GET /api/v1/events", limit=10_000)
    server.twice("GET /console/audit")
    server.twice("POST /api/v1/import", server.twice("GET /api/v1/export"))
    server.twice(f"DELETE {route}", {"reason": REASON})
    server.twice("POST /api/v1/changes", {"action": "forget", "names": names})


def test_a_large_parameter_on_many_nodes(server):
    names = [f"shared{n}" for n in range(200 // DIVISOR)]
    each = [{"name": x, "action": {"assign": {"parameters": {"a": x}}}} for x in names]
    server.prepare("POST /api/v1/changes", {"each": each})
    for version in range(2):
        policy = {"groups": [group("a", parameters={"motd": noise(version, MIB)})]}
        server.twice("POST /api/v1/policy/plan", policy, list=100_000)
        server.prepare("PUT /api/v1/policy", policy)
        for name in names:
            server.prepare(f"GET /node/{name}?format=json")
    assert len(server.twice("GET /api/v1/events", kind="node.changed", limit=200)) < MIB
    server.twice("GET /console/audit.csv")
    server.twice("POST /api/v1/answers", {"names": names[:90]})
    server.twice("DELETE /api/v1/events", before="now")


def test_a_fleet_with_large_facts(server):
    for batch in range(10):
        names = (f"node{batch}-{n}" for n in range(1000 // DIVISOR))
        reports = (
            {"name": x, "age": 0, "facts": {"packages": noise(x, 30_000)}}
            for x in names
        )
        server.twice("POST /api/v1/import/facts", "\n".join(map(compact, reports)))
    server.twice("GET /api/v1/nodes", columns="facts.packages", limit=10_000)
    server.twice("GET /api/v1/nodes", query="facts.packages ~ 'x'", limit=10_000)
    server.twice("GET /api/v1/counts", by="facts.packages", status=(200, 422))
    server.twice("GET /console/nodes", columns="facts.packages")
    server.twice("GET /console/nodes.csv", columns="facts.packages")
    server.twice("GET /console")
    server.twice("GET /console/environments")
    discovery = {"format": "prometheus", "columns": "facts.packages"}
    server.twice("GET /api/v1/inventory", status=(200, 422), **discovery)
    server.twice("GET /api/v1/nodes", columns="facts", limit=10_000)
    policy = {"groups": [group("a", rule="facts.packages ~ '^0'", environment="test")]}
    server.twice("POST /api/v1/policy/plan", policy, list=100_000)


def test_changes_of_the_most_nodes(server):
    names = [f"n{n:06}.{'x' * 50}" for n in range(100_000 // DIVISOR)]
    pin = {"pin": {"environment": "test"}}
    change = {"action": pin, "names": names, "dry_run": True}
    server.twice("POST /api/v1/changes", change)
    assign = {"assign": {"classes": {"ntp": {}}, "parameters": {"motd": "x" * 1000}}}
    each = [{"name": name, "action": assign} for name in names]
    server.twice("POST /api/v1/import/assignments", {"each": each})
    server.twice(
        "POST /api/v1/import", server.twice("GET /api/v1/export"), dry_run="true"
    )
    server.twice("GET /api/v1/nodes", at="now", limit=10_000)
    environments = {"names": [f"e{n}" for n in range(100_000 // DIVISOR)]}
    server.twice("PUT /api/v1/environments/puppet", environments)
    server.twice("GET /api/v1/environments", limit=10_000)
    server.twice("DELETE /api/v1/environments/puppet")


def test_class_lists_freezes_and_rollouts(server):
    route = "PUT /api/v1/environments/puppet/e{}/classes"
    for number in range(12):
        names = (f"c{number}::a{noise(n, 60)}" for n in range(30_000 // DIVISOR))
        classes = {"classes": {name: ["a", "b"] for name in names}, "complete": False}
        server.twice(route.format(number), classes, status=(200, 413))
    states = {"states": [f"s{n}" for n in range(500_000 // DIVISOR)], "complete": True}
    server.twice("PUT /api/v1/environments/salt/e/states", states, status=(200, 413))

    rollout = {"steps": [99.9, 100]}
    rolling = [
        group(f"r{n}", environment="e0", rollout=rollout) for n in range(199 // DIVISOR)
    ]
    heavy = group("a", parameters={"p": maps(53_000 // DIVISOR)}, rollout=rollout)
    server.twice("PUT /api/v1/policy", {"groups": [heavy, *rolling]})
    names = [f"cold{n}" for n in range(8)]
    for name in names:
        server.prepare(f"GET /node/{name}")
    server.twice("GET /api/v1/rollouts")
    server.twice("GET /api/v1/rollouts/a")
    server.twice("POST /api/v1/rollouts/a/advance")
    server.twice("PUT /api/v1/nodes/cold0/freeze", {"reason": REASON})
    server.twice("POST /api/v1/changes", {"action": {"freeze": {}}, "names": names})
    server.twice("POST /api/v1/policy/plan", {"groups": []}, list=100)
    look_at(server, "cold0")
    server.twice("DELETE /api/v1/nodes/cold0/freeze")
    server.twice("POST /api/v1/changes", {"action": "forget", "names": names})
    for tool in ["puppet", "salt"]:
        server.prepare(f"DELETE /api/v1/environments/{tool}")


def test_the_routes_with_little_input(server):
    swelling = f'{{"reason":{maps_text(MIB)}}}'
    for route in [
        "PUT /api/v1/nodes/n/pin",
        "DELETE /api/v1/nodes/n/pin",
        "DELETE /api/v1/nodes/n/hold",
        "PUT /api/v1/events/retention",
        "POST /api/v1/tokens",
        "DELETE /api/v1/tokens/n",
        "POST /api/v1/certificates",
        "DELETE /api/v1/certificates/n",
        "POST /api/v1/tokens/n/rotate",
        "POST /api/v1/grants/group",
        "DELETE /api/v1/logins/n",
        "POST /api/v1/webhooks",
        "DELETE /api/v1/webhooks/n",
    ]:
        server.twice(route, swelling, status=422)
    server.twice("POST /api/v1/login/token", maps_text(200_000), status=413)
    for route in [
        "GET /api/v1/nodes/nobody/pin",
        "POST /api/v1/login/device",
        "DELETE /api/v1/login",
        "DELETE /api/v1/grants/group/n",
        "POST /api/v1/webhooks/n/test",
    ]:
        server.twice(route, status=404)
    for path in ["tokens", "certificates", "grants", "webhooks"]:
        server.twice(f"GET /api/v1/{path}", limit=10_000)
    server.twice("GET /api/v1/events/retention")
    for path in ["healthz", "readyz", "metrics", "openapi.yaml", "whoami"]:
        server.twice(f"GET /{path}")
    server.twice("POST /console/sign-in", {"token": ADMIN_TOKEN, "next": "/" * 2000})


def test_no_route_was_left_out(server):
    paths = yaml.safe_load((CHECKOUT / "openapi.yaml").read_text())["paths"]
    routes = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    patterns = [re.sub(r"\{\w+\}", "[^/]+", route) for route in routes]
    assert [
        x for x in patterns if not any(re.fullmatch(x, y) for y in server.sent)
    ] == []
