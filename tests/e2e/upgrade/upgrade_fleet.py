"""A small fleet with every kind of record that the previous release can store."""

import time

POLICY = r"""# Comments and layout are kept.
saltenvs: {production: prod}
sensitive: ["*password*"]
groups:
  - name: common
    classes: [yumrepos, app]
    states: [{base: common}, zsh]
    parameters: {site: north, db_password: hunter2, ports: {443: tls, 80: plain}}
  - name: web
    rule: name ~ '^web' or labels.role = "web"
    classes: {role::web: {workers: 8, ratio: 1.0, big: 1e21, text: "é 😀 80,443"}}
    groups:
      - name: canaries
        rule: facts.os.release.major >= 12
        percent: 50
        environment: canary
  - name: developers
    rule: facts.tier = "dev" or grains.tier = "dev"
    environment: development
  - name: loop
    rule: facts.production_only = "present"
    environment: development
  - name: testers
    rule: trusted.extensions.pp_role = "tester"
    environment: test
  - name: branches
    rule: facts.agent_specified_environment ~ '^feature_'
    environment_from: facts.agent_specified_environment
"""
ENVIRONMENTS = ["production", "development", "canary", "test", "feature_a"]
WEB = [f"web{number}" for number in range(8)]
NODES = [*WEB, "dev", "tester", "branch", "held", "released", "pinned", "unpinned"]
NODES += ["expired", "assigned", "unassigned", "imported", "factless", "both"]
MINIONS = ["Minion", "both", "returned"]


def populate(server):
    """Returns a viewer's token, and one that was revoked."""
    site, cli = server.site, server.cli
    server.report("pruned", {"tier": "dev"})
    cli("events", "prune", "--before", "0s", "--yes")
    cli("policy", "apply", "--yes", site.write("policy.yaml", POLICY))
    for tool in ("puppet", "salt"):
        names = ENVIRONMENTS + ["base", "prod"] * (tool == "salt")
        server.call("PUT", f"/api/v1/environments/{tool}", {"names": names})
    _report(server)
    _choose(server)
    _run_salt(server)
    # A second version changes answers, and a pin that is not served yet leaves a cause.
    second = POLICY.replace("workers: 8", "workers: 16")
    cli("policy", "apply", "--yes", site.write("policy.yaml", second))
    ask_all(server)
    cli("pin", "unasked", "canary", "--reason", "not served yet")

    scope = ("--names", "web*", "--environments", "feature_*")
    cli("token", "create", "web-team", "--role", "operator", "--for", "90d", *scope)
    for name in ("compiler1", "compiler2"):
        cli("cert", "grant", name, "--role", "classifier")
    cli("cert", "revoke", "compiler2")
    create = ("token", "create", "--role", "viewer")
    tokens = [cli(*create, name).strip() for name in ("auditors", "leaver")]
    cli("token", "revoke", "leaver")
    while not server.get("/api/v1/events?kind=pin.expired")["items"]:
        time.sleep(0.2)
    return tokens


def _report(server):
    for name in WEB:
        server.report(name, {"os": {"release": {"major": "12"}}, "n": [1e3, None]})
    server.report("dev", {"tier": "dev"}, timestamp="t1", run="r1", age=5)
    server.report("tester", {"a": 1}, trusted={"extensions": {"pp_role": "tester"}})
    server.report("branch", {"agent_specified_environment": "feature_a"})
    for name in ("held", "released"):
        for place in ("production", "development", "production"):
            facts = {"production_only": "present" if place == "production" else None}
            server.report(name, facts, collected_in=place)
    server.cli("release", "released")
    server.report("forgotten", {"tier": "dev"})
    server.cli("forget", "forgotten")
    saved = {"name": "imported", "values": {"tier": "dev"}}
    server.cli("import", "facts", server.site.write("imported.json", saved))


def _choose(server):
    cli = server.cli
    cli("pin", "pinned", "unpinned", "test", "--for", "30d", "--reason", "é 😀")
    cli("unpin", "unpinned")
    cli("pin", "expired", "test", "--for", "1s")
    for name in ("assigned", "unassigned"):
        cli(
            *("assign", name, "--environment", "test", "--label", "role=web"),
            *("--class", "zsh", "--class", "apt", "--state", "base:extra"),
            *("--class-parameter", 'zsh::options:={"z": 1, "a": [2.50]}'),
            *("--parameter", "root_password=swordfish"),
        )
    cli("unassign", "unassigned")


def _run_salt(server):
    def tell(tag, name, **more):
        server.call("POST", "/salt/events", {"tag": tag, "name": name} | more)

    for name in ("returned", "destroyed"):
        for step in ("creating", "created", "destroying", "destroyed"):
            tell(f"salt/cloud/{name}/{step}", name, provider="ec2", profile="small")
    tell("salt/minion/returned/start", "returned")
    for act in ("accept", "reject", "delete"):
        tell("salt/key", "keyed", act=act)
    server.report("both", {"tier": "prod"})
    for name in MINIONS:
        server.call("POST", f"/minion/{name}", {"grains": {"tier": "dev"}})


def ask_all(server):
    """Every answer, in each format, byte for byte."""
    asked = [(f"/node/{name}", form) for name in NODES for form in ("yaml", "json")]
    asked += [(f"/minion/{x}", form) for x in MINIONS for form in ("json", "ext_nodes")]
    return {(path, form): server.text(f"{path}?format={form}") for path, form in asked}


def records(server):
    """All that the API shows of what is stored, apart from the times of check-ins."""
    lists = ["events", "environments", "policy/history", "tokens", "certificates"]
    paths = [f"{name}?limit=10000" for name in lists]
    paths += ["policy?format=json", "policy?format=json&version=1"]
    for node in server.get("/api/v1/nodes?limit=10000")["items"]:
        parts = ("", "/facts", "/history", "/explanation")
        paths += [f"nodes/{node['name']}{part}" for part in parts]
    return {path: _steady(server.get(f"/api/v1/{path}")) for path in paths}


def _steady(value):
    if isinstance(value, list):
        return [_steady(item) for item in value]
    if isinstance(value, dict):
        passing = {
            "last_used_at",
            "last_seen",
            "last_served_at",
            "last_served_to",
            "now",
        }
        return {key: _steady(x) for key, x in value.items() if key not in passing}
    return value
