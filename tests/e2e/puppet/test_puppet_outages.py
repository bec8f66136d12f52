"""Agents stay where they are while parts of holdfast are down."""

import json
import shutil
import time


def test_agents_stay_in_their_environment(lab, holdfast, mode):
    name = f"outage-{mode}.test"
    lab.agent(name, tier="dev").expect("development", restarts=1)
    # A replica knows the answers as of two seconds before it lost Postgres.
    time.sleep(2)

    with holdfast.primary.stopped():
        lab.agent(name, "--node-request").expect("development", restarts=0)
    holdfast.replica.wait_until_ready()

    with holdfast.replica.frozen():
        status, node = lab.node_request(name, "development")
        assert (status, json.loads(node).get("environment")) == (200, "development")

    with holdfast.replica.stopped():
        stored_reports = lab.vardir / "reports" / name
        shutil.rmtree(stored_reports)
        lab.agent(name).expect("development", restarts=0)
        assert list(stored_reports.iterdir()), "the other report processor goes on"

        status, reply = lab.node_request(name, "production")
        if mode == "terminus":
            assert status == 500 and "would move it from `production`" in reply
        else:
            assert json.loads(reply)["environment"] == "development"

        status, reply = lab.node_request("localhost", "production")
        assert status == 500, "a node without a last answer gets no default"

    log = (lab.dir / "log/puppetserver.log").read_text()
    assert f"the answer for `{name}` is stale" in log
    assert f"using the stale last answer for `{name}`" in log
    assert "the results of runs are waiting" in log
    assert [run["restarts"] for run in holdfast.runs(name, 3)] == [0, 0, 1]
