"""Ansible and Prometheus read the fleet."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from installed import ADMIN_TOKEN, call, newcomer, run

TEMPLATE = "{{ 6 * 7 }}"
FACTS = {
    "motd": TEMPLATE,
    "deep": [{"a": "{% if true %}x{% endif %}"}],
    "odd": {"__ansible_vault": "x", "__ansible_type": "y", "__ansible_unsafe": 1},
    "cores": 4,
}


@pytest.fixture
def fleet(url):
    groups = [{"name": "web tier", "rule": "name ~ '^web'", "environment": "canary"}]
    call("PUT", f"{url}/api/v1/policy", {"groups": groups})
    for name in ["web1.example.test", "db1.example.test", "all"]:
        call("POST", f"{url}/node/{name}", {"facts": FACTS})
    labels = {"data-centre": "Zürich 1", "rack": 7, "note": TEMPLATE, "map": {"a": 1}}
    route = f"{url}/api/v1/nodes/web1.example.test/assignment"
    call("PUT", route, {"labels": labels})
    return url


def test_ansible_finds_the_groups_and_runs_no_fact(fleet, holdfast_bin, tmp_path):
    script = tmp_path / "holdfast.sh"
    script.write_text(f'#!/bin/sh\nexec {holdfast_bin} inventory "$@"\n')
    script.chmod(0o755)
    environment = newcomer(tmp_path) | {
        "HOLDFAST_URL": fleet,
        "HOLDFAST_TOKEN": ADMIN_TOKEN,
        "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
        "LC_ALL": "C.UTF-8",
    }

    def ansible(program, *arguments):
        program = Path(sys.executable).with_name(program)
        options = {"env": environment, "cwd": tmp_path, "stdin": subprocess.DEVNULL}
        return run(program, "-i", script, *arguments, **options)

    listed = json.loads(ansible("ansible-inventory", "--list"))
    for group in [
        "env_canary",
        "group_web_tier",
        "label_data_centre_Z_rich_1",
        "label_rack_7",
    ]:
        assert listed[group]["hosts"] == ["web1.example.test"]
    assert listed["env_production"]["hosts"] == ["db1.example.test"]

    # `debug` runs on the controller, and connects to no host.
    message = "msg={{ [holdfast_facts, holdfast_labels.note] }}"
    said = ansible("ansible", "env_canary", "-c", "local", "-m", "debug", "-a", message)
    facts, note = json.loads(said.partition("=>")[2])["msg"]
    assert (facts["motd"], facts["deep"], facts["cores"]) == (
        TEMPLATE,
        FACTS["deep"],
        4,
    )
    assert note == TEMPLATE


def test_prometheus_discovers_the_nodes_of_a_rule(fleet, tmp_path):
    query = "format=prometheus&columns=facts.cores&query=environment%3D'canary'"
    discovery = {
        "url": f"{fleet}/api/v1/inventory?{query}",
        "authorization": {"type": "Bearer", "credentials": ADMIN_TOKEN},
    }
    relabel = {"source_labels": ["__meta_holdfast_environment"], "target_label": "env"}
    job = {
        "job_name": "node",
        "http_sd_configs": [discovery],
        "relabel_configs": [relabel],
    }
    config = tmp_path / "prometheus.yml"
    config.write_text(json.dumps({"scrape_configs": [job]}))
    # It reads its targets every 5 seconds.
    said = run(
        "promtool", "check", "service-discovery", "--timeout=12s", config, "node"
    )
    [target] = json.loads(said)
    assert target["labels"]["instance"] == "web1.example.test:9100"
    assert target["labels"]["env"] == "canary"
    found = target["discoveredLabels"]
    assert found["__meta_holdfast_label_data_centre"] == "Zürich 1"
    assert found["__meta_holdfast_facts_cores"] == "4"
