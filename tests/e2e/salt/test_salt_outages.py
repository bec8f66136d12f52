"""Several replicas, and the last answer."""

import os
import stat
import time

import pytest
from salt_holdfast import free_port
from salt_master import Master, shared_module
from salt_replica import (
    ANSWER,
    STATES,
    Replica,
    answer,
    drip,
    hang,
    hang_up,
    problem,
    reply,
)

HOUR = 3600
LOOKUP_FAILED = {"base": ["holdfast-lookup-failed-see-the-master-log"]}
OUTAGES = {
    "hang-up": hang_up,
    "hang": hang,
    "endless reply": drip,
    "429": problem(429),
    "500": problem(500),
    "503": problem(503),
    "redirect": reply(302, b"", Location="/elsewhere"),
    "proxy page": reply(200, b"<html>Sign in</html>"),
    "no source header": reply(200, ANSWER | {"source": "rule"}),
    "half an answer": reply(200, b'{"environment": "pro', Holdfast_Source="rule"),
    "no environment": answer(environment=None),
    "no pillar": answer(pillar=None),
    "odd states": answer(states={"base": "common"}),
}


def pillar(*, stale):
    about = {"environment": "production", "source": "rule", "stale": stale}
    return {"site": "north", "holdfast": about}


@pytest.fixture(autouse=True)
def _forget_failed_urls():
    # Ports get reused from test to test.
    vars(shared_module("transport"))["_failed_at"].clear()


@pytest.fixture
def replica():
    with Replica(answer(), problem(503)) as running:
        yield running


@pytest.fixture
def master(tmp_path, replica):
    """Give a master that has had one answer, after which holdfast went down."""
    primed = Master(tmp_path, replica.url)
    assert primed.pillar() == pillar(stale=False)
    return primed


@pytest.mark.parametrize("outage", OUTAGES)
def test_outage_gives_the_last_answer_or_a_failure(master, replica, outage, caplog):
    replica.replies = [OUTAGES[outage]]
    master.opts["holdfast"]["timeout"] = 0.2
    assert master.pillar() == pillar(stale=True)
    assert master.top() == STATES
    assert "using the last answer for `web1`" in caplog.text
    assert f"`web2`: no replica answered (`{replica.url}`: " in master.error("web2")
    assert master.top(id="web2") == LOOKUP_FAILED


def test_refused_connection_is_named(tmp_path):
    master = Master(tmp_path, f"http://127.0.0.1:{free_port()}")
    assert "connection refused" in master.error()


@pytest.mark.parametrize("status", [400, 401, 403, 404, 409, 413])
def test_refusal_uses_neither_the_cache_nor_another_replica(master, replica, status):
    replica.replies = [problem(status)]
    with Replica(answer()) as other:
        master.opts["holdfast"]["urls"].append(other.url)
        assert master.error().endswith(f"status {status}: the cause; the remedy")
        assert master.top() == LOOKUP_FAILED
        assert other.requests == []


def test_failed_replica_is_passed_over_and_then_asked_last(tmp_path):
    with Replica(problem(503)) as down, Replica(answer()) as up:
        master = Master(tmp_path, down.url, up.url)
        assert master.pillar() == master.pillar() == pillar(stale=False)
        assert (len(down.requests), len(up.requests)) == (1, 2)


def test_stale_answer_is_used_only_without_a_fresh_one(tmp_path):
    with (
        Replica(answer(stale="true")) as cut_off,
        Replica(answer(), problem(503)) as other,
    ):
        master = Master(tmp_path, cut_off.url, other.url)
        assert master.pillar() == pillar(stale=False)
        assert master.pillar() == pillar(stale=True)


def test_of_stale_answers_the_latest_is_taken(tmp_path):
    with (
        Replica(answer(stale="true", revision="9", environment="old")) as behind,
        Replica(answer(stale="true", revision="10")) as ahead,
    ):
        assert Master(tmp_path, behind.url, ahead.url).pillar() == pillar(stale=True)


def test_provisional_answer_stops_the_run_and_is_not_kept(tmp_path):
    with Replica(answer("provisional", environment=None)) as replica:
        master = Master(tmp_path, replica.url)
        assert master.top() == {"base": ["holdfast-awaiting-grains"]}
        assert "grains that it has not reported" in master.error()
    assert not master.cache_dir.exists()


def test_provisional_answer_ends_the_one_before_it(master, replica):
    replica.replies = [answer("provisional", environment=None), problem(503)]
    assert master.top() == {"base": ["holdfast-awaiting-grains"]}
    assert "no answer from the past day" in master.error()


def test_cache_is_private_and_tells_spellings_apart(master):
    [file] = master.cache_dir.iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert stat.S_IMODE(master.cache_dir.stat().st_mode) == 0o700
    assert "no answer from the past day" in master.error("WEB1")
    file.chmod(0o666)
    assert "no answer from the past day" in master.error()


@pytest.mark.parametrize(("hours", "usable"), [(23, True), (25, False), (-1, False)])
def test_last_answer_lasts_a_day(master, hours, usable):
    [file] = master.cache_dir.iterdir()
    then = time.time() - hours * HOUR
    os.utime(file, (then, then))
    assert ("_errors" not in master.pillar()) == usable
    assert file.stat().st_mtime == pytest.approx(then, abs=1)
    shared_module("cache").prune(master.cache_dir)
    assert file.exists() == usable


@pytest.mark.parametrize("content", [b"", b"[]", b'{"environment": "pro', b"\xff"])
def test_damaged_cache_is_no_answer(master, content):
    [file] = master.cache_dir.iterdir()
    file.write_bytes(content)
    assert "no answer from the past day" in master.error()


def test_failed_write_passes_the_run_and_drops_the_older_answer(
    master, replica, monkeypatch
):
    def full_disk(**_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("tempfile.mkstemp", full_disk)
    replica.replies = [answer(environment="development"), problem(503)]
    assert master.pillar()["holdfast"]["environment"] == "development"
    assert "no answer from the past day" in master.error()
