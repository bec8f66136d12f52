"""A real holdfast server on its private Postgres."""

import functools
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

ADMIN_TOKEN = "salt-tests-admin-token"


def wait_for(what, probe, seconds=60):
    """Return the probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Holdfast:
    def __init__(self, binary, certificates=None):
        """With `certificates`, a folder of ca.pem, server.pem and server.key, use TLS."""
        self.binary = binary
        self.port = free_port()
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.port}"
        # Under root, Postgres runs as another user, who cannot enter pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="holdfast-"))
        self.folder.chmod(0o755)
        self.data_dir = self.folder / "data"
        self.log = self.folder / "log"
        self._process = None
        self._settings = {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
        handlers = [urllib.request.ProxyHandler({})]
        if certificates:
            self._settings |= {
                "HOLDFAST_TLS_CA": certificates / "ca.pem",
                "HOLDFAST_TLS_CERT": certificates / "server.pem",
                "HOLDFAST_TLS_KEY": certificates / "server.key",
            }
            context = ssl.create_default_context(cafile=certificates / "ca.pem")
            handlers.append(urllib.request.HTTPSHandler(context=context))
        self._http = urllib.request.build_opener(*handlers)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [self.binary, "serve", "--listen", f"127.0.0.1:{self.port}"]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*command, "--data-dir", self.data_dir],
                env={
                    "PATH": os.environ["PATH"],
                    "XDG_CONFIG_HOME": self.folder,
                    **self._settings,
                },
                stdout=log,
                stderr=log,
            )
        wait_for("holdfast to be ready", self._is_ready)

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def api(self, method, path, body=None):
        """Return the reply's JSON, or None for a 404."""
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"Bearer {ADMIN_TOKEN}",
                "Accept": "application/json",
                "Content-Type": "application/json",
            },
        )
        try:
            with self._http.open(request, timeout=30) as response:
                return json.loads(response.read() or "{}")
        except urllib.error.HTTPError as error:
            with error:
                assert error.code == 404, error.read()
            return None

    def cli(self, *arguments):
        """Run a command that must succeed, and return its output."""
        caller = {"HOLDFAST_URL": self.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
        done = subprocess.run(
            [self.binary, *arguments],
            env={"PATH": os.environ["PATH"], "XDG_CONFIG_HOME": self.folder, **caller},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @functools.cached_property
    def classifier_token(self):
        return self.api("POST", "tokens", {"name": "salt", "role": "classifier"})[
            "token"
        ]

    def pin(self, name, environment):
        pin = {"environment": environment, "reason": "a test"}
        assert self.api("PUT", f"nodes/{name}/pin", pin) is not None

    def node(self, name):
        return self.api("GET", f"nodes/{name}")

    def events(self, name):
        """Return a node's audit events, oldest first."""
        items = self.api("GET", f"events?node={name}")["items"]
        return sorted(items, key=lambda event: event["id"])

    def wait_for_event(self, name, kind):
        found = wait_for(
            f"{kind} of {name}",
            lambda: [event for event in self.events(name) if event["kind"] == kind],
        )
        return found[-1]

    def _is_ready(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            with self._http.open(f"{self.url}/readyz", timeout=5):
                return True
        except OSError:
            return False
