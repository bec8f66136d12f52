"""Runs a holdfast binary as someone who has only installed it."""

import contextlib
import hashlib
import json
import re
import subprocess
import time
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
ADMIN_TOKEN = "the-admin-token-of-tests"


def run(*command, **options):
    done = subprocess.run(
        command, check=False, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def call(method, url, document=None):
    """Sends a request as the admin, and returns the text of a successful response."""
    body = None if document is None else json.dumps(document).encode()
    headers = {
        "Authorization": f"Bearer {ADMIN_TOKEN}",
        "Content-Type": "application/json",
    }
    request = urllib.request.Request(url, body, headers, method=method)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=60) as response:
        return response.read().decode()


def eventually(what, probe):
    """Waits until `probe` finds something. The limit only catches a hang."""
    deadline = time.monotonic() + 120
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def rollout_position(group, node):
    """The node's fixed place from 0 to 100 in a group."""
    digest = hashlib.sha256(f"{group}\0{node}".encode()).digest()
    return int.from_bytes(digest[:4]) / 2**32 * 100


def newcomer(home):
    """The environment of a user with no settings."""
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / "config"),
        "XDG_DATA_HOME": str(home / "data"),
    }


@contextlib.contextmanager
def serving(command, home, environment):
    """Yields the URL of a server on a free port, and checks that it stops cleanly."""
    with running(command, home, environment) as (_, url):
        yield url


@contextlib.contextmanager
def running(command, home, environment):
    """As `serving`, with the process."""
    log = home / "serve.log"
    environment = environment | {"HOLDFAST_LISTEN": "127.0.0.1:0"}
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=home, env=environment, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (url := listening_url(log)):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield server, url
    finally:
        server.terminate()
        status = server.wait(timeout=60)
    assert status == 0, log.read_text()


def listening_url(log):
    lines = [line for line in log.read_text().splitlines() if line.endswith("}")]
    return next((json.loads(x)["url"] for x in lines if '"listening"' in x), None)


def assert_classifies_a_pinned_node(binary, home):
    environment = newcomer(home)
    with serving([binary, "serve"], home, environment) as url:
        options = {"cwd": home, "env": environment | {"HOLDFAST_URL": url}}
        run(
            binary,
            "pin",
            "mill1.example.test",
            "development",
            "--reason",
            "a test",
            **options,
        )
        answer = run(binary, "enc", "mill1.example.test", **options)
    assert '"environment": "development"' in answer


def glibc_needed(binary):
    """The newest version of glibc whose symbols the binary uses, as a tuple."""
    versions = re.findall(r"GLIBC_([\d.]+)", run("readelf", "--version-info", binary))
    return max(tuple(map(int, version.split("."))) for version in versions)
