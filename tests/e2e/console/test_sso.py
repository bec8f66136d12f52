"""Signing in through a real OpenID provider, in Chromium and from the command line."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from console_browser import Browser
from installed import ADMIN_TOKEN, call, eventually, newcomer, run, serving
from sso_provider import CLIENT_SECRET, free_port, providing

PEOPLE = {
    "alice": {"email": "Alice@example.test", "groups": ["ops", "web-team"]},
    "bob": {"groups": ["sales"]},
    "mallory": {"email": "alice@example.test", "email_verified": False},
}
SPOILT = {
    # Shows that signing a token anew is no fault by itself.
    "control": {"harmless": True},
    "issuer": {"iss": "https://other.example.test"},
    "audience": {"aud": "another-client"},
    "party": {"aud": ["holdfast", "another-client"], "azp": "another-client"},
    "signature": {"forged": True},
    "unsigned": {"unsigned": True},
    "nonce": {"nonce": "another"},
    "expiry": {"exp": 1_700_000_000},
}


@dataclass
class Site:
    binary: Path
    url: str
    home: Path
    provider: subprocess.Popen

    def environment(self, user):
        return newcomer(self.home / user) | {"HOLDFAST_URL": self.url}

    def admin(self, line):
        token = {"HOLDFAST_TOKEN": ADMIN_TOKEN}
        return run(self.binary, *line.split(), env=self.environment("admin") | token)

    def as_user(self, user, line):
        command = [self.binary, *line.split()]
        options = {"capture_output": True, "text": True, "cwd": self.home}
        done = subprocess.run(
            command, env=self.environment(user), check=False, **options
        )
        return done.stdout + done.stderr

    def events(self, kind):
        return json.loads(call("GET", f"{self.url}/api/v1/events?kind={kind}"))["items"]


@pytest.fixture(scope="module")
def site(holdfast_bin, tmp_path_factory):
    home, port, own_port = tmp_path_factory.mktemp("sso"), free_port(), free_port()
    url = f"http://127.0.0.1:{own_port}"
    (home / "server.toml").write_text(f"""
        [oidc]
        issuer = "http://localhost:{port}"
        client_id = "holdfast"
        client_secret = "{CLIENT_SECRET}"
        console_url = "{url}"
        scopes = ["openid", "email", "profile"]
    """)
    command = [holdfast_bin, "serve", "--config", "server.toml"]
    command += ["--listen", f"127.0.0.1:{own_port}"]
    environment = newcomer(home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    with (
        providing(port, url, PEOPLE, SPOILT) as provider,
        serving(command, home, environment),
    ):
        site = Site(holdfast_bin, url, home, provider)
        for name in SPOILT:
            site.admin(f"sso grant --person {name}@example.test --role admin")
        yield site


@pytest.fixture(scope="module")
def browser(site, tmp_path_factory):
    browser = Browser(site.url, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.driver.quit()


def log_in_at_provider(browser, user):
    browser.fill("[name=login]", user)
    browser.fill("[name=password]", "any")
    browser.press("Sign-in")
    browser.press("Continue")


def sign_in(browser, user, page="/console"):
    browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    browser.open(page)
    browser.press("Sign in with single sign-on")
    log_in_at_provider(browser, user)


def log_in(site, browser, user):
    """Returns the exit code of `holdfast login`, and all that it printed."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [site.binary, "login"], env=site.environment(user), **options
    ) as login:
        invitation = login.stdout.readline()
        address, code = re.match(
            r"Open (\S+) and confirm the code (\S+)\.", invitation
        ).groups()
        browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        browser.driver.get(address)
        browser.wait(lambda: code in "".join(browser.texts("code")))
        browser.press("Continue")
        log_in_at_provider(browser, user)
        said = login.communicate(timeout=60)[0]
    return login.returncode, said


def test_a_person_works_in_the_console_until_their_grant_is_removed(site, browser):
    site.admin("sso grant --group ops --role operator")
    call("GET", f"{site.url}/node/web1")
    sign_in(browser, "alice", "/console/nodes/web1")
    assert browser.driver.current_url == f"{site.url}/console/nodes/web1"
    assert browser.text(".who .name") == "alice@example.test"
    browser.fill("[name=environment]", "trial")
    browser.fill("[name=reason]", "a test")
    browser.leave(lambda: browser.find("[name=reason]").send_keys("\n"))
    assert site.events("pin.set")[0]["after"]["owner"] == "alice@example.test"

    cookie = browser.driver.get_cookie("holdfast_session")["value"]
    (site.home / "cookie").write_text(cookie)
    assert "the login has ended" in site.as_user("thief", "whoami --token-file cookie")

    site.admin("sso revoke --group ops")
    browser.open("/console")
    assert "access was revoked" in browser.text()


def test_the_command_line_logs_in_and_has_every_grant_of_the_person(site, browser):
    main = {"groups": [{"name": "web", "delegate": {"part": "web"}}]}
    call("PUT", f"{site.url}/api/v1/policy", main)
    site.admin("sso grant --group web-team --role deployer --parts web")
    site.admin(
        "sso grant --group web-team --role operator --names web* --environments trial"
    )
    site.admin("sso grant --person ALICE@example.test --role operator --names lab*")
    code, said = log_in(site, browser, "alice")
    assert code == 0, said
    assert "You are alice@example.test" in said
    saved = site.home / "alice/config/holdfast/logins.json"
    assert saved.stat().st_mode & 0o077 == 0

    (site.home / "web.yaml").write_text("groups: [{name: a, classes: [nginx]}]")
    for line, wanted in [
        ("policy apply --part web web.yaml --yes", "Applied as version"),
        ("policy apply web.yaml --yes", "may deploy only the parts"),
        ("pin web2 trial", "Pinned 1 node"),
        ("pin lab1 production", "Pinned 1 node"),
        ("pin web3 production", "outside the scope"),
        ("pins", "alice@example.test"),
    ]:
        assert wanted in site.as_user("alice", line)
    assert site.events("policy.applied")[0]["actor"] == "alice@example.test"

    site.admin("sso revoke --group web-team --role operator")
    assert "outside the scope" in site.as_user("alice", "pin web4 trial")
    token = next(iter(json.loads(saved.read_text()).values()))
    site.admin("sso sign-out alice@example.test")
    assert "run `holdfast login` again" in site.as_user("alice", "whoami")
    assert "Logged out" in site.as_user("alice", "logout")
    assert token not in saved.read_text() + (site.home / "serve.log").read_text()


def test_nobody_gets_in_without_a_grant(site, browser):
    sign_in(browser, "bob")
    assert "bob@example.test has no grant" in browser.text("[role=alert]")
    assert "sales" in browser.text("[role=alert]")
    eventually(
        "the event", lambda: "bob@" in json.dumps(site.events("refused.sign_in"))
    )
    sign_in(browser, "mallory")
    assert "has not verified the address" in browser.text("[role=alert]")


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ("issuer", "Invalid issuer"),
        ("audience", "Invalid audiences"),
        ("party", "issued to another client"),
        ("signature", "Signature verification failed"),
        ("unsigned", "Signature verification failed"),
        ("nonce", "Invalid nonce"),
        ("expiry", "Expired"),
    ],
)
def test_a_spoilt_id_token_is_refused(site, browser, user, cause):
    sign_in(browser, user)
    assert cause in browser.text("[role=alert]")
    assert browser.driver.get_cookie("holdfast_session") is None


def test_the_device_flow_checks_the_id_token_too(site, browser):
    code, said = log_in(site, browser, "signature")
    assert code == 1
    assert "the ID token is not valid" in said


def test_a_reply_for_another_browser_signs_nobody_in(site, browser):
    browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    browser.open("/console/sign-in/sso")
    browser.open("/console/sign-in/callback?code=x&state=not-ours")
    assert "did not begin that sign-in" in browser.text("[role=alert]")


def test_only_signing_in_needs_the_provider(site, browser):
    sign_in(browser, "control")
    site.provider.terminate()
    site.provider.wait()
    browser.open("/console/nodes")
    assert browser.text(".who .name") == "control@example.test"
    assert "production" in call("GET", f"{site.url}/node/new")
    assert "the identity provider cannot be used" in site.as_user("bob", "login")

    browser.press("Sign out")
    browser.press("Sign in with single sign-on")
    assert "tokens still work" in browser.text("[role=alert]")
