"""This build opens all that the previous release stored, and gives the same answers."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from upgrade_fleet import MINIONS, NODES, ask_all, populate, records
from upgrade_site import Site


@dataclass
class Left:
    """What the previous release left behind, and what it said of it."""

    site: Site
    url: str
    tokens: list
    answers: dict
    records: dict
    exported: dict
    backup: Path


@pytest.fixture(scope="module")
def left(previous_release):
    old = previous_release.binary
    with Site() as site:
        with site.serve(old) as server:
            tokens = populate(server)
            answers = ask_all(server)
            for name in NODES:
                server.cli("enc", name, "--cache-dir", "answers")
            server.cli("export", "--output", "export.yaml")
            server.cli("export", "--json", "--output", "export.json")
            said = answers, records(server), server.get("/api/v1/export")
        backup = site.home / "holdfast.dump"
        site.run(old, "backup", backup, "--data-dir", site.data)
        yield Left(site, server.url, tokens, *said, backup)


def assert_contains(new, old, place=""):
    """A later release may add fields, but changes none."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            assert key in new, f"{place}/{key}"
            assert_contains(new[key], value, f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list):
        assert len(new) == len(old), place
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_contains(*pair, f"{place}/{index}")
    else:
        assert new == old, place


def assert_whole(server, left):
    assert ask_all(server) == left.answers
    # The records include the events, so no answer was even recorded as new.
    assert_contains(records(server), left.records)
    valid, revoked = left.tokens
    assert "hunter2" not in server.cli("why", "web1", token=valid)
    with pytest.raises(AssertionError, match="token"):
        server.cli("whoami", token=revoked)


def test_the_fleet_has_every_kind_of_event_and_source(left, previous_release):
    # The command lists the kinds before it finds that no server is there.
    command = [previous_release.binary, "events", "--kind", "zzzzzz"]
    variables = left.site.variables | {"HOLDFAST_URL": left.url}
    said = subprocess.run(command, env=variables, capture_output=True, check=False)
    kinds = set(re.findall(r"`([a-z]+\.[a-z_]+)`", said.stderr.decode()))
    events = left.records["events?limit=10000"]["items"]
    found = {event["kind"] for event in events}
    of_salt = {kind for kind in found if kind.startswith("salt.")}
    assert (found - of_salt, len(of_salt)) == (kinds, 8)
    placed = {record.get("source") for record in left.records.values()} - {None}
    assert placed == {"pin", "assignment", "hold", "rule", "default", "provisional"}


def test_its_database_opens(left, holdfast_bin):
    with left.site.serve(holdfast_bin) as server:
        assert_whole(server, left)


def test_its_backup_restores(left, holdfast_bin):
    with Site() as site:
        site.run(holdfast_bin, "restore", left.backup, "--data-dir", site.data)
        with site.serve(holdfast_bin) as server:
            assert_whole(server, left)


@pytest.mark.parametrize("file", ["export.yaml", "export.json"])
def test_its_export_imports(left, holdfast_bin, file):
    with Site() as site, site.serve(holdfast_bin) as server:
        server.cli("import", left.site.home / file, "--yes")
        assert_contains(server.get("/api/v1/export"), left.exported)
        # An export has no facts, so they are reported again. Nor has it holds.
        for name in {*NODES, *map(str.lower, MINIONS)} - {"held", "released"}:
            cached = left.records[f"nodes/{name}/facts"]
            if cached["facts"]:
                server.report(name, cached["facts"], trusted=cached["trusted"])
        for name in MINIONS:
            grains = left.records[f"nodes/{name.lower()}/facts"]["grains"]
            server.call("POST", f"/minion/{name}", {"grains": grains})
        answers = ask_all(server)
    differing = {key[0] for key in answers if answers[key] != left.answers[key]}
    assert differing <= {"/node/held", "/node/released"}


def test_its_clients_cache_is_used_in_an_outage(left, holdfast_bin):
    with Site() as site:
        with site.serve(holdfast_bin) as stopped:
            shutil.copytree(left.site.home / "answers", site.home / "answers")
        for name in ("web1", "held", "pinned", "assigned", "imported"):
            answer = stopped.cli("enc", name, "--cache-dir", "answers")
            assert answer == left.answers[f"/node/{name}", "yaml"]
