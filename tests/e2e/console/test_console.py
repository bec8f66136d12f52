"""The console in a real browser, on the demo's fleet."""

import csv
from urllib.parse import parse_qs, urlsplit

import pytest
from console_browser import Browser, Demo
from installed import eventually
from selenium.webdriver import ActionChains, Keys

PAGES = [
    "/console",
    "/console/nodes",
    "/console/nodes/mail01.demo.test",
    "/console/nodes/web07.demo.test",
    "/console/nodes/web07.demo.test/facts",
    "/console/nodes/print01.demo.test",
    "/console/nodes/app05.demo.test/assignment",
    "/console/environments",
    "/console/rollouts",
    "/console/rollout?group=redis+8",
    "/console/admin/tokens",
    "/console/admin/grants",
    "/console/admin/webhooks",
    "/console/policy",
    "/console/policy/edit",
    "/console/policy/history",
    "/console/audit",
]


@pytest.fixture(scope="module")
def demo(holdfast_bin, tmp_path_factory):
    demo = Demo(holdfast_bin, tmp_path_factory.mktemp("home"))
    yield demo
    assert demo.stop() == 0
    assert not demo.token_file.parent.exists(), "the demo left its data behind"


@pytest.fixture(scope="module")
def chromium(demo, tmp_path_factory):
    browser = Browser(demo.url, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium, demo):
    chromium.screen()
    chromium.open("/console")
    if chromium.texts(".who .name") != ["admin"]:
        chromium.sign_in(demo.token)
    yield chromium
    messages = [entry["message"] for entry in chromium.driver.get_log("browser")]
    assert not [text for text in messages if "Content Security Policy" in text]


def test_the_demos_link_signs_in_once_and_shows_the_story(browser, demo):
    browser.press("Sign out")
    browser.driver.get(demo.link)
    assert browser.driver.current_url == demo.url + "/console"
    assert browser.driver.execute_script("return document.cookie") == ""
    assert {"production", "canary", "staging"} <= set(browser.texts(".health .env"))
    assert browser.all(".plot rect")
    concerns = {"Flipping", "Held", "In a deleted environment", "Expiring pins"}
    assert concerns <= set(browser.texts(".concerns h3 a"))

    browser.press("mail01.demo.test")
    assert "because its rules loop" in browser.text(".verdict")
    assert 'facts.mail_stack "legacy" missing' in browser.text(".alarm")

    browser.press("Sign out")
    browser.driver.get(demo.link)
    assert "This link has been used" in browser.text("[role=alert]")


def test_a_wrong_token_is_refused_and_the_right_one_leads_back(browser, demo):
    browser.press("Sign out")
    browser.open("/console/nodes?query=db01")
    browser.fill("[name=token]", "not-the-token")
    browser.press("Sign in")
    assert "The token is unknown or revoked" in browser.text("[role=alert]")
    browser.fill("[name=token]", demo.token)
    browser.press("Sign in")
    assert browser.texts(".pick a") == ["db01.demo.test"]


def test_a_search_lives_in_the_url_and_its_errors_show_in_place(browser):
    rule = "name ~ '^db0' and facts.processors.count >= 8"
    found = ["db02.demo.test", "db05.demo.test", "db08.demo.test"]
    browser.search(rule)
    assert browser.texts(".pick a") == found
    assert parse_qs(urlsplit(browser.driver.current_url).query) == {"query": [rule]}

    browser.find("a[href*='nodes.csv']").click()
    saved = browser.downloads / "nodes.csv"
    browser.wait(lambda: saved.exists() and saved.stat().st_size)
    rows = csv.DictReader(saved.read_text("utf-8-sig").splitlines())
    assert [row["name"] for row in rows] == found

    browser.search("name ~ and")
    assert browser.find("input[type=search]").get_property("value") == "name ~ and"
    assert browser.find("[role=alert] pre").text == "name ~ and\n       ^"

    browser.search("web")
    assert (browser.text(".selection h2"), len(browser.all(".pick"))) == (
        "64 nodes",
        50,
    )
    browser.press("Next page")
    assert browser.texts(".pick a")[0] == "web51.demo.test"


def test_a_pin_changes_the_answer_and_is_on_record(browser, demo):
    node = "app01.demo.test"
    browser.sign_in(demo.new_token("on-call", "operator"))
    browser.search("app01")
    browser.press(node)
    assert demo.environment_of(node) == "production"

    browser.fill("[name=environment]", "stagin")
    browser.fill("form.pin [name=reason]", "try the new kernel")
    browser.press("Pin")
    assert "did you mean staging?" in browser.text("[role=alert]")
    browser.fill("[name=environment]", "staging")
    browser.press("Review")
    browser.press("Pin 1 node")
    assert "staging because on-call pinned it" in browser.text(".verdict")
    assert demo.environment_of(node) == "staging"

    browser.press("Unpin")
    assert demo.environment_of(node) == "production"
    browser.driver.refresh()
    assert browser.texts(".stays .env") == ["production", "staging", "production"]
    assert len(browser.all(".bands svg")) == 3
    assert "After on-call pinned it: try the new kernel" in browser.text(".stays")

    browser.press("Audit")
    browser.fill("[name=actor]", "on-call")
    browser.press("Filter")
    kinds = ["node.moved", "pin.removed", "node.moved", "pin.set"]
    assert browser.texts(".events .tag") == kinds
    browser.find(".events > tbody > tr:last-child summary").click()
    pinned = browser.text(".events > tbody > tr:last-child")
    assert f"{node} production → staging" in pinned
    assert 'environment none "staging"' in pinned


def test_a_selection_is_pinned_after_a_review(browser, demo):
    nodes = [f"db1{number}.demo.test" for number in range(3)]
    browser.search("db1")
    for node in nodes[:2]:
        browser.find(f"[type=checkbox][value='{node}']").click()
    browser.press("Pin…")
    browser.fill("[name=environment]", "canary")
    browser.press("Review")
    assert "2 nodes production → canary" in browser.text()
    assert demo.environment_of(nodes[0]) == "production"
    browser.press("Pin 2 nodes")
    assert list(map(demo.environment_of, nodes)) == ["canary", "canary", "production"]

    browser.find("[name=scope]").click()
    browser.press("Pin…")
    browser.fill("[name=environment]", "staging")
    browser.press("Review")
    browser.press("Pin 3 nodes")
    assert list(map(demo.environment_of, nodes)) == ["staging"] * 3


def test_a_policy_is_planned_applied_on_record_and_rolled_back(browser, demo):
    node = "app30.demo.test"
    browser.sign_in(demo.new_token("release", "admin"))
    browser.press("Policy")
    browser.press("Edit")
    group = "  - name: trial\n    rule: name ~ '^app3[0-2]'\n    environment: canary\n"
    browser.find("textarea").send_keys(Keys.CONTROL, Keys.END)
    browser.paste(group)
    browser.press("See the plan")
    assert "3 nodes production → canary by group trial" in browser.text()
    assert (len(browser.all(".added")), browser.all(".removed")) == (3, [])
    assert demo.environment_of(node) == "production"

    browser.fill("[name=reason]", "a trial for three")
    browser.press("Apply")
    assert "Version 4 is applied" in browser.text("[role=status]")
    assert browser.texts(".matches")[-1] == "3"
    assert demo.environment_of(node) == "canary"

    browser.open("/console/audit?kind=policy")
    newest = browser.text(".events > tbody > tr")
    assert "policy.applied release version 4 a trial for three" in newest

    browser.open("/console/policy/history")
    browser.press("Plan a rollback to version 3")
    assert "3 nodes canary → production" in browser.text()
    browser.press("Roll back")
    assert demo.environment_of(node) == "production"


def test_a_viewer_is_refused(browser, demo):
    node, viewer = "app02.demo.test", demo.new_token("auditor", "viewer")
    browser.open(f"/console/nodes/{node}")
    with_the_form = browser.driver.current_window_handle

    browser.driver.switch_to.new_window("tab")
    browser.sign_in(viewer)
    browser.open(f"/console/nodes/{node}")
    assert browser.all("main form") == []
    browser.open("/console/nodes/db01.demo.test")
    assert 'db_password = "[redacted]"' in browser.text()
    browser.open("/console/policy/edit")
    browser.fill("textarea", "groups: []")
    browser.press("See the plan")
    assert "To apply this, sign in as a deployer" in browser.text()
    assert browser.all("[name=base_version]") == []
    browser.driver.close()

    # The first tab still shows the admin's form, but the cookie is now the viewer's.
    browser.driver.switch_to.window(with_the_form)
    browser.fill("[name=environment]", "canary")
    browser.press("Pin")
    assert browser.text("h1") == "Not allowed"
    assert "auditor has the role viewer, which may not change nodes" in browser.text()
    assert demo.environment_of(node) == "production"


def test_markup_in_a_fact_is_text(browser, demo):
    node, markup = "odd01.demo.test", "<script>document.title = 'run'</script>"
    demo.api("POST", f"/node/{node}", {"facts": {"site": markup, "<img src=x>": 1}})
    for page in ["", "/facts", "/facts?filter=%3Cscript%3E"]:
        browser.open(f"/console/nodes/{node}{page}")
        assert markup in browser.text()
        assert browser.all("script, main img") == []
        assert node in browser.driver.title
    assert browser.texts(".tree p") == [f"site {markup}"]
    browser.leave(browser.find(".tree p a").click)
    assert browser.texts(".pick a") == [node]


def test_a_node_can_be_found_and_pinned_by_keyboard(browser, demo):
    def keys(*pressed):
        ActionChains(browser.driver).send_keys(*pressed).perform()

    def tab_to(selector):
        wanted = browser.find(selector)
        for _ in range(30):
            keys(Keys.TAB)
            if browser.driver.switch_to.active_element == wanted:
                assert wanted.value_of_css_property("outline-style") == "solid"
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("input[type=search]")
    browser.leave(lambda: keys("app03", Keys.ENTER))
    tab_to(".pick a")
    browser.leave(lambda: keys(Keys.ENTER))
    tab_to("[name=environment]")
    browser.leave(lambda: keys("development", Keys.TAB * 3, "why", Keys.ENTER))
    assert demo.environment_of("app03.demo.test") == "development"


def test_pages_fit_a_phone_and_follow_the_colour_scheme(browser):
    def brightness():
        colour = browser.find("body").value_of_css_property("background-color")
        return int(colour.split("(")[1].split(",")[0])

    assert brightness() > 200
    browser.screen(width=360, height=740, scheme="dark")
    for path in PAGES:
        browser.open(path)
        page = browser.find("html")
        assert page.get_property("scrollWidth") <= page.get_property("clientWidth"), (
            path
        )
        assert brightness() < 50


def test_the_demo_has_a_flipping_node_and_roll_outs_that_advance_and_halt(browser):
    browser.open("/console/nodes/print01.demo.test")
    assert browser.texts(".path .env") == ["development", "production"]
    assert len(browser.all(".path circle")) == 2
    assert browser.all(".marks .warn")

    def has_moved_on():
        browser.open("/console/audit?kind=rollout")
        return {"rollout.advanced", "rollout.halted"} <= set(browser.texts(".tag"))

    eventually("the roll-outs", has_moved_on)
    browser.press("Roll-outs")
    browser.press("redis 8")
    assert "halted at 25%" in browser.text("h1")
    assert browser.texts(".alarm a")[0].startswith("cache")
    browser.press("Roll back")
    assert "The roll-out is rolled back" in browser.text("[role=status]")
