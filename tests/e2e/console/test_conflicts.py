"""Two people in two browsers: nobody's work is overwritten or lost."""

import contextlib
import json
import urllib.error
from dataclasses import dataclass
from pathlib import Path

import pytest
from console_browser import Browser
from installed import ADMIN_TOKEN, call, eventually, newcomer, run, serving

POLICY = """default_environment: production
groups:
  - name: web
    rule: name ~ '^web'
    environment: web_old
  - name: databases
    rule: name ~ '^db'
    environment: db_old
"""


@dataclass
class Site:
    url: str
    home: Path

    def api(self, method, path, document=None):
        return json.loads(call(method, f"{self.url}/api/v1/{path}", document) or "null")

    def policy(self):
        return call("GET", f"{self.url}/api/v1/policy")

    def pin(self, node):
        return self.api("GET", f"nodes/{node}").get("pin")

    def is_reachable(self):
        with contextlib.suppress(urllib.error.HTTPError):
            return self.policy()

    @contextlib.contextmanager
    def outage(self):
        socket = next(self.home.rglob(".s.PGSQL.5432")).parent
        psql = ["psql", "-Xh", socket, "-U", "holdfast", "template1", "-c"]
        run(*psql, "ALTER DATABASE postgres ALLOW_CONNECTIONS false")
        others = "FROM pg_stat_activity WHERE datname = 'postgres'"
        run(*psql, f"SELECT pg_terminate_backend(pid, 10000) {others}")
        try:
            yield
        finally:
            run(*psql, "ALTER DATABASE postgres ALLOW_CONNECTIONS true")
        eventually("the database", self.is_reachable)


@pytest.fixture(scope="module")
def site(holdfast_bin, tmp_path_factory):
    home = tmp_path_factory.mktemp("site")
    environment = newcomer(home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    with serving([holdfast_bin, "serve"], home, environment) as url:
        for number in range(60):
            call("GET", f"{url}/node/web{number:02}")
        yield Site(url, home)


@pytest.fixture(scope="module")
def people(site, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        people = []
        for name in ["alice", "bob"]:
            browser = Browser(site.url, tmp_path_factory.mktemp(name))
            stack.callback(browser.driver.quit)
            browser.screen()
            made = site.api("POST", "tokens", {"name": name, "role": "admin"})
            browser.token = made["token"]
            people.append(browser)
        yield people


@pytest.fixture
def alice(people):
    people[0].sign_in(people[0].token)
    return people[0]


@pytest.fixture
def bob(people):
    people[1].sign_in(people[1].token)
    return people[1]


@pytest.fixture
def editing(site, alice, holdfast_bin):
    """Alice has the editor open on `POLICY`, and has changed the web servers."""
    (site.home / "policy.yaml").write_text(POLICY)
    access = {"HOLDFAST_URL": site.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
    command = [holdfast_bin, "policy", "apply", "--yes", "policy.yaml"]
    run(*command, cwd=site.home, env=newcomer(site.home) | access)
    alice.open("/console/policy/edit")
    replace(alice, "web_old", "web_alice")


def typed(browser):
    return browser.find("textarea").get_property("value")


def replace(browser, old, new):
    assert old in typed(browser)
    browser.fill("textarea", typed(browser).replace(old, new))


def apply(browser, old, new):
    browser.open("/console/policy/edit")
    replace(browser, old, new)
    browser.press("See the plan")
    browser.press("Apply")
    assert "is applied" in browser.text("[role=status]")


def pin(browser, node, **fields):
    browser.open(f"/console/nodes/{node}")
    if not browser.find("form.pin").is_displayed():
        browser.find("details:has(form.pin) summary").click()
    for name, value in fields.items():
        browser.fill(f"form.pin [name={name}]", value)
    browser.press("Pin")


def test_back_to_the_editor_undoes_nobodys_version(site, alice, bob, editing):
    alice.press("Audit")
    apply(bob, "db_old", "db_bob")
    alice.driver.back()
    assert "web_alice" in typed(alice)
    alice.press("See the plan")
    assert "has both their changes and yours" in alice.text()
    alice.press("Apply")
    both = POLICY.replace("web_old", "web_alice").replace("db_old", "db_bob")
    assert site.policy() == both


def test_apply_merges_what_came_after_the_plan(site, alice, bob, editing):
    alice.press("See the plan")
    alice.fill("[name=reason]", "my reason")
    alice.find("details:has(textarea) summary").click()
    replace(alice, "groups:", "# An afterthought\ngroups:")
    apply(bob, "db_old", "db_bob")
    alice.press("Apply")
    assert "bob has applied version" in alice.text()
    assert "web_alice" not in site.policy()
    assert alice.find("[name=reason]").get_property("value") == "my reason"
    alice.press("Apply")
    for kept in ["web_alice", "db_bob", "# An afterthought"]:
        assert kept in site.policy()


def test_a_collision_names_its_authors_and_is_refused(site, alice, bob, editing):
    alice.press("See the plan")
    apply(bob, "web_old", "web_bob")
    for button in ["Apply", "See the plan"]:
        alice.press(button)
        refusal = alice.text("[role=alert]")
        for words in ["two edits collide", "yours", "web_alice", "web_bob", "by bob"]:
            assert words in refusal
    assert "web_bob" in site.policy()

    alice.fill("textarea", POLICY.replace("web_old", "web_agreed"))
    alice.press("See the plan")
    alice.press("Apply")
    assert "web_agreed" in site.policy()


def test_back_from_a_plan_and_a_double_click_work(site, alice, editing):
    alice.press("See the plan")
    alice.press("Audit")
    alice.driver.back()
    assert alice.texts(".added") == ["+ environment: web_alice"]
    alice.driver.back()
    assert "web_alice" in typed(alice)
    alice.press("See the plan")
    version = int(alice.find("[name=base_version]").get_property("value")) + 1
    alice.press_twice("Apply")
    assert f"Version {version} is applied" in alice.text("[role=status]")
    alice.leave(alice.driver.refresh)
    assert alice.all("[role=status]") == []


def test_an_ended_session_hands_the_text_back(site, alice, editing):
    with alice.another_tab():
        alice.open("/console")
        alice.press("Sign out")
    alice.press("See the plan")
    assert "environment: web_alice" in alice.text()
    with alice.another_tab():
        alice.sign_in(alice.token)
    alice.press("Send it again")
    alice.press("Apply")
    assert "web_alice" in site.policy()


def test_an_outage_hands_the_text_back_and_lets_one_sign_out(site, alice, bob, editing):
    with site.outage():
        alice.press("See the plan")
        assert alice.text("h1") == "The database is unavailable"
        assert "environment: web_alice" in alice.text()
        assert bob.driver.get_cookies()
        bob.press("Sign out")
        assert bob.driver.get_cookies() == []
    alice.press("Send it again")
    alice.press("Apply")
    assert "web_alice" in site.policy()


def test_an_old_page_removes_no_newer_pin(site, alice, bob):
    pin(alice, "web01", environment="test")
    pin(bob, "web01", environment="hotfix", reason="an incident")
    bob.find("[name=replace]").click()
    bob.press("Review")
    bob.press("Pin 1 node")

    alice.fill("form.inline [name=reason]", "all done")
    alice.press("Unpin")
    assert "ends bob's pin to hotfix" in alice.text()
    assert "an incident" in alice.text()
    assert alice.find("[name=reason]").get_property("value") == "all done"
    assert site.pin("web01")["owner"] == "bob"
    alice.press("Unpin 1 node")
    assert site.pin("web01") is None


def test_pinning_again_keeps_the_end_and_the_reason(site, alice):
    pin(alice, "web02", environment="test", ends="never", reason="a long trial")
    pin(alice, "web02", environment="canary")
    kept = site.pin("web02")
    assert (kept["environment"], kept["reason"]) == ("canary", "a long trial")
    assert kept.get("expires_at") is None


def test_a_selection_survives_paging_back_and_a_double_click(site, alice):
    alice.search("web")
    alice.find("[aria-label='Select web03']").click()
    alice.press("Next page")
    alice.find("[aria-label='Select web55']").click()
    alice.press("First page")
    assert alice.find("[aria-label='Select web03']").is_selected()
    alice.press("Pin…")
    alice.fill("[name=environment]", "canary")
    alice.press("Review")
    alice.driver.back()
    assert alice.find("[name=environment]").get_property("value") == "canary"
    alice.press("Review")
    alice.press_twice("Pin 2 nodes")
    assert alice.all("[role=alert]") == []
    pinned = site.api("GET", "nodes?query=pin.environment%3D%22canary%22")["items"]
    assert {node["name"] for node in pinned} - {"web02"} == {"web03", "web55"}


def test_two_edits_of_an_assignment_are_merged(site, alice, bob):
    first = {"labels": {"team": "shop"}, "classes": ["ntp"], "environment": "test"}
    site.api("PUT", "nodes/web04/assignment", first)
    for browser, old, new in [(alice, "test", "canary"), (bob, "shop", "search")]:
        browser.open("/console/nodes/web04/assignment")
        replace(browser, old, new)
        browser.press("Review")
    bob.press("Save")
    alice.press("Save")
    assert "was changed by bob" in alice.text()
    alice.press("Save")
    saved = site.api("GET", "nodes/web04")["assignment"]
    assert (saved["environment"], saved["labels"]) == ("canary", {"team": "search"})


def test_back_to_an_assignments_editor_merges_from_its_first_text(site, alice):
    first = {"labels": {"team": "shop"}, "classes": ["ntp"], "environment": "test"}
    site.api("PUT", "nodes/web05/assignment", first)
    alice.open("/console/nodes/web05/assignment")
    replace(alice, "test", "canary")
    alice.press("Audit")
    site.api("PUT", "nodes/web05/assignment", first | {"labels": {"team": "search"}})
    alice.driver.back()
    alice.press("Review")
    alice.press("Save")
    saved = site.api("GET", "nodes/web05")["assignment"]
    assert (saved["environment"], saved["labels"]) == ("canary", {"team": "search"})
