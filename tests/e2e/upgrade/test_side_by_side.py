"""This build and the previous release serve one database together."""

import random
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

import pytest
from upgrade_fleet import ENVIRONMENTS, POLICY, ask_all, populate, records
from upgrade_site import Site


@pytest.fixture
def servers(previous_release, holdfast_bin):
    """An old replica with a fleet, and a new one that has since migrated the schema."""
    with Site() as site, site.serve(previous_release.binary) as old:
        populate(old)
        with site.replica(holdfast_bin) as new:
            yield old, new


def work_on(name, servers):
    """Changes one node through either build, and asks the other at once."""
    chance, pinned, tier = random.Random(name), None, "prod"
    servers[0].report(name, {"tier": tier})
    for step in range(40):
        writer, reader = chance.sample(servers, 2)
        match chance.choice(["report", "report", "pin", "unpin", "label"]):
            case "report":
                tier = chance.choice(["dev", "prod"])
                gathered_in = "development" if tier == "dev" else "production"
                facts = {"tier": tier, "step": step}
                writer.report(name, facts, collected_in=gathered_in, run=str(step))
            case "pin":
                pinned = chance.choice(ENVIRONMENTS)
                writer.call("PUT", f"/api/v1/nodes/{name}/pin", {"environment": pinned})
            case "unpin" if pinned:
                pinned = None
                writer.call("DELETE", f"/api/v1/nodes/{name}/pin")
            case "label":
                patch = {"labels": {"step": str(step)}}
                writer.call("PATCH", f"/api/v1/nodes/{name}/assignment", patch)
        expected = pinned or ("development" if tier == "dev" else "production")
        assert reader.environment(name) == writer.environment(name) == expected, step


def apply_policies(servers):
    for number in range(10):
        writer, reader = servers[number % 2], servers[1 - number % 2]
        policy = POLICY.replace("site: north", f"site: site{number}")
        writer.cli("policy", "apply", "--yes", writer.site.write("next.yaml", policy))
        site = reader.get("/node/web1?format=json")["parameters"]["site"]
        assert site == f"site{number}"


def test_each_sees_the_others_reports_pins_and_policies_at_once(servers):
    old, new = servers
    with ThreadPoolExecutor(5) as pool:
        work = [pool.submit(work_on, f"busy{number}", servers) for number in range(4)]
        work.append(pool.submit(apply_policies, servers))
    for done in work:
        done.result()

    answers = ask_all(new)
    events = old.get("/api/v1/events?limit=10000")
    assert ask_all(old) == answers
    assert old.get("/api/v1/events?limit=10000") == events
    # The old build can read all that the new one wrote.
    assert records(old).keys() == records(new).keys()
    assert "holdfast_oldest_format 1\n" in new.text("/metrics")


def test_the_old_commands_work_against_the_new_server(previous_release, holdfast_bin):
    with Site() as site, site.serve(holdfast_bin) as new:
        assert "holdfast_oldest_format 1\n" not in new.text("/metrics")
        new.binary = previous_release.binary
        populate(new)
        new.cli("export", "--output", "export.yaml")
        assert "policy_edition: 2" in new.cli("export", binary=holdfast_bin)
        new.cli("import", "export.yaml", "--yes")
        new.cli("policy", "rollback", "1", "--yes")
        for command, words in {
            "enc pinned": '"environment": "test"',
            "why held": "production_only",
            "why web1 --at 0s": "role::web",
            "nodes --source assignment --names": "assigned",
            "nodes --count-by environment": "feature_a",
            "facts dev": "tier",
            "pins": "é 😀",
            "events --all": "salt.key_deleted",
            "policy plan policy.yaml": "workers",
            "policy history": "admin",
            "env list": "canary",
            "token list": "web-team",
            "cert list": "compiler1",
        }.items():
            assert words in new.cli(*command.split()), command


def test_results_reach_the_new_build_without_troubling_the_old(servers):
    old, new = servers
    old.report("ran1", {"tier": "dev"}, run="1")
    for name in ["ran1", "ran2"]:
        new.call("POST", f"/node/{name}/runs", {"outcome": "failed", "run": "1"})
        assert (
            old.get(f"/api/v1/events?node={name}")["items"][0]["kind"] == "node.failing"
        )
        assert old.get(f"/api/v1/nodes/{name}")["status"] == "active"
    assert new.get("/api/v1/nodes/ran1/runs")["items"][0]["served"] == "development"

    old.call("DELETE", "/api/v1/nodes/ran1")
    old.report("ran1", {"tier": "dev"})
    assert new.get("/api/v1/nodes/ran1/runs")["items"] == []
    warnings = new.get("/api/v1/nodes/ran1")["warnings"]
    assert [it["kind"] for it in warnings] == ["no_trusted"]


ROLLOUT = {"name": "new", "environment": "test", "rollout": {"steps": [10, 100]}}
NEW_WRITES = [
    ("/api/v1/nodes/web1/freeze", {}),
    (
        "/api/v1/nodes/dev/pin",
        {"environment": "test", "starts_at": "2999-01-01T00:00:00Z"},
    ),
    ("/api/v1/nodes/dev/pin", {"environment": "test", "until_deleted": True}),
    ("/api/v1/policy", {"groups": [ROLLOUT]}),
    ("/api/v1/policy", {"protected_labels": ["role"]}),
    ("/api/v1/policy", {"groups": [{"name": "web", "delegate": {"part": "web"}}]}),
]
NEW_CREDENTIALS = [
    ("/api/v1/tokens", {"name": "ci", "role": "deployer", "scope": {"parts": ["web"]}}),
    ("/api/v1/tokens/web-team/rotate", {"overlap": 3600}),
]


def test_what_the_old_build_would_ignore_waits_until_it_is_gone(
    previous_release, holdfast_bin
):
    with Site() as site:
        with site.serve(previous_release.binary) as old:
            populate(old)
            answers = ask_all(old)
            with site.replica(holdfast_bin) as new:
                for path, document in NEW_WRITES:
                    with pytest.raises(HTTPError, match="409"):
                        new.call("PUT", path, document)
                for path, document in NEW_CREDENTIALS:
                    with pytest.raises(HTTPError, match="409"):
                        new.call("POST", path, document)
                # The old build knows no people, and a rename writes what it can read.
                new.cli("sso", "grant", "--group", "ops", "--role", "viewer")
                new.cli("pin", "spare", "test")
                new.cli("rename", "spare", "renamed")
                assert old.environment("renamed") == "test"
                assert "sso.granted" in old.cli("events", "--all")
                # Class lists shape no answer, so they need not wait.
                classes = {"classes": {}, "complete": False}
                new.call("PUT", "/api/v1/environments/puppet/test/classes", classes)
            assert ask_all(old) == answers

        with site.serve(holdfast_bin) as new:
            served = new.get("/node/web1?format=json")
            for path, document in NEW_WRITES:
                new.call("PUT", path, document)
            for path, document in NEW_CREDENTIALS:
                new.call("POST", path, document)
            assert new.get("/node/web1?format=json") == served
            assert '"environment"' in new.cli(
                "enc", "web1", binary=previous_release.binary
            )


def test_order_stays_sorted_until_it_is_written_again_without_the_old_build(
    previous_release, holdfast_bin
):
    def classes(server, name):
        return list(server.get(f"/node/{name}?format=json")["classes"])

    def apply(server, document):
        server.cli("policy", "apply", "--yes", site.write("next.yaml", document))

    ordered = "groups: [{name: all, classes: [yumrepos, app]}]"
    own = {"classes": ["zsh", "apt"]}
    with Site() as site:
        with site.serve(previous_release.binary) as old:
            apply(old, ordered)
            old.call("PUT", "/api/v1/nodes/early/assignment", own)
            with site.replica(holdfast_bin) as new:
                apply(new, f"{ordered}\n# beside the old build")
                new.call("PUT", "/api/v1/nodes/late/assignment", own)
                for name in ("early", "late"):
                    assert classes(old, name) == classes(new, name)
                    assert classes(new, name) == ["app", "apt", "yumrepos", "zsh"]
                for group in [{"data": {"a": 1}}, {"remove": {"classes": ["app"]}}]:
                    policy = {"groups": [{"name": "new"} | group]}
                    with pytest.raises(HTTPError, match="409"):
                        new.call("PUT", "/api/v1/policy", policy)

        with site.serve(holdfast_bin) as new:
            new.cli("assign", "early", "--label", "rack=4")
            assert classes(new, "early") == ["app", "apt", "yumrepos", "zsh"]
            new.call("PUT", "/api/v1/nodes/late/assignment", own)
            assert classes(new, "late") == ["app", "yumrepos", "zsh", "apt"]
            apply(new, f"{ordered}\n# beside the old build")
            assert classes(new, "early") == ["yumrepos", "app", "apt", "zsh"]
            new.cli("policy", "rollback", "1", "--yes")
            assert classes(new, "early") == ["app", "apt", "yumrepos", "zsh"]
