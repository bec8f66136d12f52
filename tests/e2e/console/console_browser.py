"""Headless Chromium, and a running `holdfast demo` for it to visit."""

import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
PATIENCE = 60


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on PATH; `make e2e` installs it"
    return found


class Demo:
    def __init__(self, binary, home):
        self.process = subprocess.Popen(
            [binary, "demo"],
            env={"PATH": os.environ["PATH"], "HOME": str(home)},
            stdout=subprocess.PIPE,
            text=True,
        )
        welcome = ""
        while "Ctrl-C" not in welcome:
            line = self.process.stdout.readline()
            assert line, f"the demo ended after: {welcome}"
            welcome += line
        self.link = re.search(r"http\S+ticket=\w+", welcome)[0]
        self.url = re.search(r"HOLDFAST_URL=(\S+)", welcome)[1]
        self.token_file = Path(re.search(r"HOLDFAST_TOKEN_FILE=(\S+)", welcome)[1])
        self.token = self.token_file.read_text().strip()

    def api(self, method, path, body=None):
        request = urllib.request.Request(
            self.url + path,
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"Bearer {self.token}",
                "Accept": "application/json",
                "Content-Type": "application/json",
            },
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=PATIENCE) as response:
            return json.loads(response.read() or "null")

    def new_token(self, name, role):
        return self.api("POST", "/api/v1/tokens", {"name": name, "role": role})["token"]

    def environment_of(self, node):
        return self.api("GET", f"/node/{node}")["environment"]

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)
        return self.process.returncode


class Browser:
    def __init__(self, url, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium", "chromium-browser")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.downloads = folder / "downloads"
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(self.downloads)}
        )
        # With a driver named, Selenium downloads nothing.
        service = webdriver.ChromeService(program("chromedriver"))
        self.driver = webdriver.Chrome(options=options, service=service)
        self.url = url

    def screen(self, width=1280, height=900, scheme="light", scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        command = self.driver.execute_cdp_cmd
        command("Emulation.setDeviceMetricsOverride", {**size, "mobile": False})
        feature = {"name": "prefers-color-scheme", "value": scheme}
        command("Emulation.setEmulatedMedia", {"features": [feature]})

    def open(self, path):
        self.driver.get(self.url + path)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        )
        found = self.driver.execute_script(script, selector)
        return [" ".join(text.split()) for text in found]

    def fill(self, selector, text):
        """Pastes over a field's text, which is much quicker than typing."""
        script = "arguments[0].focus(); arguments[0].select()"
        self.driver.execute_script(script, self.find(selector))
        self.paste(text)

    def paste(self, text):
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def wait(self, condition):
        waiting = WebDriverWait(self.driver, PATIENCE, poll_frequency=0.05)
        return waiting.until(lambda _: condition())

    def leave(self, action):
        """Does something that loads another page, and waits for that page."""
        run = self.driver.execute_script
        run("window.isOld = true")
        action()
        self.wait(
            lambda: run("return !window.isOld && document.readyState == 'complete'")
        )

    def labelled(self, label):
        """The first link or button with this text."""
        path = f"(//button | //a)[normalize-space() = '{label}']"
        return self.driver.find_element(By.XPATH, path)

    def press(self, label):
        self.leave(self.labelled(label).click)

    def press_twice(self, label):
        """A double click at its worst: the first request is done, and its reply dropped."""
        button = self.labelled(label)
        script = """const [button] = arguments;
            const body = new URLSearchParams(new FormData(button.form, button));
            return [button.getAttribute("formaction") ?? button.form.getAttribute("action"), String(body)]"""
        path, body = self.driver.execute_script(script, button)
        cookies = [f"{it['name']}={it['value']}" for it in self.driver.get_cookies()]
        first = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)
        kind = "application/x-www-form-urlencoded"
        headers = {"Cookie": "; ".join(cookies), "Content-Type": kind}
        with contextlib.closing(first):
            first.request("POST", path, body, headers)
            assert first.getresponse().status == 303
        self.leave(button.click)

    @contextlib.contextmanager
    def another_tab(self):
        first = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        yield
        self.driver.close()
        self.driver.switch_to.window(first)

    def sign_in(self, token):
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.open("/")
        self.fill("[name=token]", token)
        self.press("Sign in")

    def search(self, rule):
        self.open("/console/nodes")
        self.fill("input[type=search]", rule)
        self.press("Search")
