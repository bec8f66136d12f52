"""What the engine forwards, and how it delivers."""

import pytest
from salt_holdfast import wait_for
from salt_lab import sample_event
from salt_master import Master, shared_module
from salt_replica import Replica, problem, reply

select = shared_module("events").select
Outbox = shared_module("outbox").Outbox

CLOUD = {
    "name": "web3",
    "provider": "example-cloud:ec2",
    "profile": "small",
    "driver": "ec2",
}
RECEIPT = reply(200, {"recorded": True})


@pytest.mark.parametrize(
    ("sample", "fields"),
    [
        ("cloud-creating", CLOUD),
        ("cloud-created", CLOUD),
        ("cloud-destroying", {"name": "web3"}),
        ("cloud-destroyed", {"name": "web3"}),
        ("key-accepted", {"name": "web 2", "act": "accepted"}),
        ("key-rejected", {"name": "web 2", "act": "rejected"}),
        ("key-delete", {"name": "WEB1", "act": "delete"}),
        ("minion-start", {"name": "web1"}),
        ("cloud-deploying", None),
        ("auth-accept", None),
    ],
)
def test_only_listed_events_and_fields_are_forwarded(sample, fields):
    event = sample_event(sample)
    forwarded = select(event["tag"], {**event["data"], "password": "s3cr3t"}, None)
    assert forwarded == (fields and {"tag": event["tag"], **fields})


@pytest.mark.parametrize(
    ("tag", "data"),
    [
        ("salt/cloud/web1/destroyed", {"id": "web2", "cmd": "_minion_event"}),
        ("salt/key", {"id": "web2", "act": "delete", "cmd": "_minion_event"}),
        ("salt/minion/web1/start", {"id": "web2", "cmd": "_minion_event"}),
        ("salt/key", {"id": "web1", "act": "pend"}),
        ("salt/key", {"id": ["web1"], "act": "delete"}),
        ("salt/key", {"id": "web1", "act": "accepted", "result": False}),
        ("salt/cloud/web1/created", "text"),
    ],
)
def test_odd_events_and_other_minions_words_are_ignored(tag, data):
    assert select(tag, data, None) is None


@pytest.mark.parametrize("name", ["web5", "web5.example.com"])
def test_domain_suffix_completes_cloud_names_only(name):
    assert select(f"salt/cloud/{name}/created", {}, "example.com") == {
        "tag": "salt/cloud/web5.example.com/created",
        "name": "web5.example.com",
    }
    key_event = select("salt/key", {"id": name, "act": "delete"}, "example.com")
    assert key_event["name"] == name


def sent_tags(replica, count):
    wait_for(f"{count} requests", lambda: len(replica.requests) >= count)
    return [sent.body["tag"] for sent in replica.requests]


@pytest.mark.parametrize("failure", [problem(503), problem(401), reply(200, b"<html>")])
def test_events_wait_in_order_but_a_refused_one_is_dropped(tmp_path, failure):
    with Replica(failure, RECEIPT, problem(400), RECEIPT) as replica:
        outbox = Outbox(Master(tmp_path, replica.url).settings())
        for tag in "abc":
            outbox.add({"tag": tag})
        assert sent_tags(replica, 4) == ["a", "a", "b", "c"]


def test_full_queue_drops_its_oldest_event(tmp_path, caplog):
    with Replica(problem(503)) as replica:
        outbox = Outbox(Master(tmp_path, replica.url).settings(), capacity=2)
        outbox.add({"tag": "a"})
        sent_tags(replica, 1)
        for tag in "bcd":
            outbox.add({"tag": tag})
        replica.replies = [RECEIPT]
        wait_for("the last event", lambda: "d" in sent_tags(replica, 1))
        assert sent_tags(replica, 1)[-3:] == ["a", "c", "d"]
    assert "dropped the event `b`: too many events are waiting" in caplog.text
