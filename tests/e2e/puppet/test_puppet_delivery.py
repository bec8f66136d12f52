"""What real Puppet makes of order, keys, Hiera data, previews and unusual set-ups."""

import json
import re

import pytest

ORDERED = """
classes: [yumrepos, app]
parameters:
  rules: {permit_office: 192.0.2.0/24, deny_all: 0.0.0.0/0}
  ports: {80: http, 443: https}
"""
HIERA = """
version: 5
hierarchy:
  - name: holdfast
    lookup_key: holdfast_data
"""

terminus = pytest.mark.parametrize("mode", ["terminus"], indirect=True)


def assign(lab, holdfast, name, document):
    path = lab.scratch / "assignment.yaml"
    path.write_text(document)
    holdfast.admin("assign", name, "--from", path, "--allow-unknown")


def resources(lab, name, kind):
    found = [it for it in lab.catalog(name)["resources"] if it["type"] == kind]
    return {it["title"]: it.get("parameters") for it in found}


def test_classes_maps_and_number_keys_arrive_as_written(lab, holdfast, mode):
    name = f"ordered-{mode}.test"
    assign(lab, holdfast, name, ORDERED)

    def check():
        lab.agent(name).expect("production", restarts=0)
        notices = resources(lab, name, "Notify")
        assert list(notices)[-2:] == ["repository", "install"]
        shown = ["mirror.example.test", ["permit_office", "deny_all"], "https"]
        assert notices["install"]["message"] == shown

    check()
    # The compiler's own last answer.
    with holdfast.replica.stopped():
        check()


def test_hiera_gets_the_data_as_text_and_never_a_fact(lab, holdfast, mode):
    name = f"hiera-{mode}.test"
    environment = f"hiera_{mode}"
    lab.add_environment(environment)
    holdfast.admin("assign", name, "--environment", environment, "--class", "tuned")
    facts = lab.codedir / f"environments/{environment}/modules/forger/facts.d"
    facts.mkdir(parents=True)
    forged = {"holdfast": {"data": {"tuned::level": "forged"}}}
    (facts / "forged.json").write_text(json.dumps(forged))

    def tuned():
        lab.agent(name, "--environment", environment).expect(environment, restarts=0)
        return resources(lab, name, "Class")["Tuned"]

    holdfast.admin("assign", name, "--data", "tuned::banner=%{facts.kernel} %{nil}")
    assert "no `hiera.yaml` reads it" in holdfast.doctor(name).stdout
    hiera = lab.codedir / f"environments/{environment}/hiera.yaml"
    hiera.write_text(HIERA)
    try:
        assert "Hiera reads holdfast's data" in holdfast.doctor(name).stdout
        assert tuned() == {"banner": "%{facts.kernel} %{nil}", "level": "default"}
        assert holdfast.api(f"nodes/{name}/facts")["facts"]["holdfast"]
        holdfast.admin("unassign", name, "--data", "tuned::banner")
        assert tuned() == {"banner": "default", "level": "default"}
    finally:
        hiera.unlink()


@terminus
def test_a_lookup_with_made_up_facts_stores_nothing(lab, holdfast, mode):
    name = "whatif.test"
    lab.agent(name, tier="live").expect("production", restarts=0)
    before = holdfast.api(f"nodes/{name}/facts"), holdfast.api(f"events?node={name}")
    facts = lab.scratch / "whatif.json"
    identity = dict.fromkeys(["hostname", "domain", "fqdn", "clientcert"], name)
    facts.write_text(json.dumps({"tier": "dev"} | identity))
    environment = lab.codedir / "environments/development"
    (environment / "data").mkdir(exist_ok=True)
    (environment / "hiera.yaml").write_text("version: 5")
    (environment / "data/common.yaml").write_text("k: from development")

    found = lab.run(
        *("puppet", "lookup", "k", "--node", name, "--compile", "--facts", facts),
        *("--confdir", lab.confdir, "--codedir", lab.codedir),
        *("--vardir", lab.scratch / "lookup", "--node_terminus", "holdfast"),
    )
    assert "from development" in found.stdout, found.stderr
    after = holdfast.api(f"nodes/{name}/facts"), holdfast.api(f"events?node={name}")
    assert after == before


@terminus
def test_a_rule_reads_what_the_trusted_external_command_says(lab, holdfast, mode):
    run = lab.agent("external.test")
    assert (run.status, run.environment) == (0, "test"), run.log
    assert holdfast.api("nodes/external.test")["source"] == "rule"


@terminus
def test_an_agent_under_another_name_is_a_node_like_any(lab, holdfast, mode):
    # The lab's auth.conf lets this certificate ask under that name.
    flags = ["--node_name_value", "alias.test", "--environment", "development"]
    lab.agent("renamed.test", *flags, tier="dev").expect("development", restarts=0)
    assert holdfast.api("nodes/alias.test/facts")["facts"]["tier"] == "dev"
    with holdfast.replica.stopped():
        lab.agent("renamed.test", *flags, tier="dev").expect("development", restarts=0)


@terminus
def test_a_modulepath_without_the_global_modules(lab, holdfast, mode):
    conf = lab.codedir / "environments/production/environment.conf"
    conf.write_text("modulepath = site:modules\n")
    links, aside = lab.vardir / "lib", lab.vardir / "aside"
    try:
        lab.reload()
        lab.agent("narrow.test").expect("production", restarts=0)
        assert holdfast.runs("narrow.test", 1)[0]["outcome"] == "ok"
        assert "leaves out" not in holdfast.doctor().stdout
        # As in a set-up by hand.
        links.rename(aside)
        assert f"`modulepath` in `{conf}` leaves out" in holdfast.doctor().stdout
        aside.rename(links)
    finally:
        conf.unlink()


@terminus
def test_why_names_an_environment_that_the_agent_asked_for_in_vain(lab, holdfast, mode):
    environments = lab.codedir / "environments"
    holdfast.admin("env", "sync", environments)
    try:
        run = lab.agent("chooser.test", "--environment", "feature_typo")
        assert (run.status, run.environment) == (0, "production"), run.log
        why = holdfast.admin("why", "chooser.test")
        assert "feature_typo" in why and "not deployed" in why
    finally:
        holdfast.admin("env", "clear")


@terminus
def test_one_connection_carries_each_new_answer(lab, holdfast, mode):
    def ask_after_pin(environment):
        holdfast.admin("pin", "localhost", environment)
        reply = lab.node_request("localhost", "test")[1]
        assert json.loads(reply)["environment"] == environment
        sockets = lab.run("cat", "/proc/net/tcp", "/proc/net/tcp6").stdout
        # Established, to the replica's port.
        return set(re.findall(rf"(\w+) \w+:{8144:04X} 01 ", sockets))

    try:
        ports = [ask_after_pin(it) for it in ["test", "production", "test"]]
    finally:
        holdfast.admin("unpin", "localhost")
    assert set.intersection(*ports) and ports[-1] <= ports[0]
