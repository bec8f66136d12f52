"""What ext_pillar and master_tops send, accept and refuse."""

import pytest
from salt_master import TOKEN, Master
from salt_replica import STATES, Replica, answer, reply


@pytest.fixture
def replica():
    with Replica(answer()) as running:
        yield running


@pytest.fixture
def master(tmp_path, replica):
    return Master(tmp_path, replica.url)


def test_pillar_reports_grains_and_top_only_reads(master, replica):
    master.pillar(grains={"os": "Debian"})
    master.top(holdfast={"urls": "a minion's own settings are not read"})
    assert [(sent.command, sent.path, sent.body) for sent in replica.requests] == [
        ("POST", "/minion/web1", {"grains": {"os": "Debian"}}),
        ("GET", "/minion/web1", None),
    ]


def test_id_is_sent_whole_below_the_base_path(tmp_path, replica):
    Master(tmp_path, replica.url + "/enc/").pillar("a b/é?#%")
    assert replica.requests[0].path == "/enc/minion/a%20b%2F%C3%A9%3F%23%25"


def test_master_is_not_a_node_but_a_masterless_minion_is(master, replica):
    assert master.pillar("the_master") == {"holdfast": {"source": "master"}}
    assert replica.requests == []
    assert master.pillar("the_master", __role="minion")["site"] == "north"


def test_runner_preview_reports_no_grains(master, replica):
    assert "_errors" not in master.pillar(__cli="salt-run", saltenv="base")
    [sent] = replica.requests
    assert (sent.command, sent.path) == ("GET", "/minion/web1?dry_run=true")
    assert not master.cache_dir.exists()


@pytest.mark.parametrize(
    ("setting", "forced", "pillar_passes", "top_passes"),
    [
        ("refuse", {"saltenv": None, "pillarenv": None}, True, True),
        ("refuse", {"saltenv": "production", "pillarenv": "production"}, True, True),
        ("refuse", {"saltenv": "base"}, False, False),
        ("refuse", {"saltenv": "development"}, False, False),
        ("refuse", {"pillarenv": "development"}, False, False),
        ("allow_base", {"saltenv": "base"}, True, False),
        ("allow_base", {"saltenv": "base", "pillarenv": "base"}, False, False),
        ("allow_base", {"saltenv": "development"}, False, False),
        ("allow", {"saltenv": "development", "pillarenv": "base"}, True, True),
    ],
)
def test_forced_environments(master, setting, forced, pillar_passes, top_passes):
    master.opts["holdfast"]["forced_environments"] = setting
    assert ("_errors" not in master.pillar(**forced)) == pillar_passes
    assert (master.top(**forced) == STATES) == top_passes


@pytest.mark.parametrize(
    ("opts", "state"),
    [
        ({"saltenv": "*"}, "refuses-saltenv---for-a-minion-in-production"),
        ({"pillar": {}}, "pillar-is-missing-check-ext_pillar-on-the-master"),
        ({"pillar": "odd"}, "lookup-failed-see-the-master-log"),
        (
            {"pillar": {"holdfast": {"environment": "test"}}},
            "pillar-is-for-test-not-production-run-again",
        ),
    ],
)
def test_top_stops_a_run_with_a_missing_state(master, opts, state):
    assert master.top(**opts) == {"base": [f"holdfast-{state}"]}


def test_messages_are_one_printable_line(master, replica):
    replica.replies = [reply(400, {"detail": "a\nb\x1b[2J"})]
    assert master.error("c\rd") == (
        r"holdfast: minion `c\rd`: the request was refused with status 400: a\nb\x1b[2J"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_token_file_as_people_save_it(master, replica, encoding):
    master.token_file.write_bytes(f"\r\n{TOKEN} \r\n\r\n".encode(encoding))
    master.pillar()
    assert replica.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("content", ["", "s3cr3t\nmore", "token: s3cr3t"])
def test_bad_token_file_is_named_but_not_quoted(master, content):
    master.token_file.write_text(content)
    assert f"`{master.token_file}` does not hold a token" in master.error()
    assert "s3cr3t" not in master.error()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "x"}, "unknown setting `url`; did you mean `urls`?"),
        ({"urls": []}, "`urls` lists no address"),
        ({"urls": "127.0.0.1:1"}, "`urls` is `127.0.0.1:1`"),
        ({"urls": ["http://127.0.0.1:port"]}, "`urls` is `http://127.0.0.1:port`"),
        ({"urls": ["http://me:s3cr3t@127.0.0.1"]}, "`urls` holds a user name"),
        ({"timeout": "5s"}, "`timeout` is `5s`"),
        ({"timeout": 0}, "`timeout` is `0`"),
        ({"token_file": None}, "no credentials"),
        ({"token_file": "token"}, "set it to an absolute path"),
        ({"token_file": "/no/such/file"}, "cannot read `/no/such/file`"),
        ({"key_file": "/no/such/file"}, "`key_file` is set without `cert_file`"),
        ({"forced_environments": True}, "`refuse`, `allow_base` or `allow`"),
        ({"domain_suffix": "a b"}, "`domain_suffix` is `a b`"),
    ],
)
def test_wrong_settings_fail_the_run_despite_a_last_answer(master, settings, message):
    master.pillar()
    master.opts["holdfast"] |= settings
    assert message in master.error()
    assert "s3cr3t" not in master.error()
    assert master.top() != STATES


def test_missing_section_fails_the_run(master):
    del master.opts["holdfast"]
    assert "has no `holdfast` section" in master.error()
