"""A server with default settings under a memory cap, and the peak of each request."""

import contextlib
import http.client
import json
import re
import resource
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from installed import ADMIN_TOKEN, newcomer, running

MIB = 1 << 20
# Past the cap the server aborts, which spares the machine that runs the test.
CAP = 1536 * MIB


def compact(document):
    return json.dumps(document, separators=(",", ":"))


class CappedServer:
    def __init__(self, process, url):
        self.process, self.address = process, urllib.parse.urlsplit(url).netloc
        self.cookie = ""
        self.peaks = []
        self.sent = set()

    def send(self, route, body=None, **query):
        """Returns the status and the body. `route` is a method and a path."""
        method, path = route.split()
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Cookie": self.cookie}
        if path.startswith("/console") and body is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = urllib.parse.urlencode(body)
        elif isinstance(body, dict):
            body = compact(body)
        if query:
            path += "?" + urllib.parse.urlencode(query)
        connection = http.client.HTTPConnection(self.address, timeout=600)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", self.cookie).split(";")[0]
            return response.status, response.read()

    def prepare(self, route, body=None, **query):
        status, reply = self.send(route, body, **query)
        assert status < 400, f"{route}: {status} {reply[:500]}"
        return reply

    def twice(self, route, body=None, status=(200, 201, 204, 303), **query):
        """Sends two at a time. One must get `status`, and the other may be put off."""
        process = Path(f"/proc/{self.process.pid}")
        (process / "clear_refs").write_text("5")
        began = time.monotonic()
        with ThreadPoolExecutor() as pool:
            sending = [pool.submit(self.send, route, body, **query) for _ in range(2)]
            replies = [it.result() for it in sending]
        peak = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1])
        self.peaks.append((peak << 10, route))
        self.sent.add(route)
        statuses = [code for code, _ in replies]
        print(
            f"{peak >> 10:4} MiB {time.monotonic() - began:5.1f} s {statuses} {route}"
        )
        wanted = [status] if isinstance(status, int) else status
        said = [reply[:300] for _, reply in replies]
        assert any(code in wanted for code in statuses), f"{route}: {statuses} {said}"
        assert 500 not in statuses, f"{route}: {said}"
        return next(reply for code, reply in replies if code in wanted)


@contextlib.contextmanager
def capped(binary, home):
    environment = newcomer(home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    with running([binary, "serve"], home, environment) as (process, url):
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (CAP, CAP))
        server = CappedServer(process, url)
        server.prepare("POST /console/sign-in", {"token": ADMIN_TOKEN})
        yield server
