"""The `standardwebhooks` package verifies every delivery, and killing a replica loses none."""

import contextlib
import http.server
import json
import subprocess
import threading

import pytest
from installed import ADMIN_TOKEN, call, eventually, listening_url, newcomer, serving
from standardwebhooks import Webhook, WebhookVerificationError

NODES = [f"n{number:03}" for number in range(120)]


@contextlib.contextmanager
def receiving(take):
    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            take(
                dict(self.headers), self.rfile.read(int(self.headers["content-length"]))
            )
            with contextlib.suppress(ConnectionError):
                self.send_response(204)
                self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook"
        server.shutdown()


def test_deliveries_verify_and_survive_their_replica(holdfast_bin, tmp_path):
    environment = newcomer(tmp_path) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    socket = tmp_path / "data/holdfast/postgres"
    replica = environment | {
        "HOLDFAST_DATABASE_URL": f"postgres://holdfast@localhost/postgres?host={socket}",
        "HOLDFAST_LISTEN": "127.0.0.1:0",
        "HOLDFAST_WEBHOOKS_ALLOW": "http://127.0.0.1",
    }
    replicas, deliveries = [], []

    def start():
        log = tmp_path / f"{len(replicas)}.log"
        with log.open("w") as output:
            replicas.append(
                subprocess.Popen([holdfast_bin, "serve"], env=replica, stderr=output)
            )
        return log

    def take(headers, body):
        deliveries.append((headers, body))
        # Whichever replica sent this dies before it hears the reply.
        if len(deliveries) in (30, 80):
            for process in replicas:
                process.kill()
            start(), start()

    # It only keeps the private database running: it has no `webhooks.allow`, so it delivers nothing.
    keeper = serving([holdfast_bin, "serve"], tmp_path, environment)
    with keeper as url, receiving(take) as receiver:
        try:
            start()
            log = start()
            other = eventually("a replica", lambda: listening_url(log))
            wanted = {"name": "cmdb", "url": receiver, "kinds": ["pin"]}
            secret = json.loads(call("POST", f"{other}/api/v1/webhooks", wanted))[
                "secret"
            ]
            change = {"action": {"pin": {"environment": "canary"}}, "names": NODES}
            call("POST", f"{url}/api/v1/changes", change | {"reason": "déménagé"})
            listed = f"{url}/api/v1/webhooks"
            eventually("the last", lambda: '"waiting":0' in call("GET", listed))
        finally:
            for process in replicas:
                process.kill()
                process.wait()

    bodies = [Webhook(secret).verify(body, headers) for headers, body in deliveries]
    assert [x["data"]["node"] for x in bodies] == NODES[:30] + NODES[29:79] + NODES[78:]
    assert len({headers["webhook-id"] for headers, _ in deliveries}) == len(NODES)
    headers, body = deliveries[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body.replace(b"canary", b"secure"), headers)
