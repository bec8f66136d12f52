"""A stand-in for a replica, for the faults that a real one will not show on demand."""

import contextlib
import http.server
import json
import threading

STATES = {"base": ["common"], "production": ["role.web"]}
ANSWER = {"environment": "production", "states": STATES, "pillar": {"site": "north"}}


def reply(status, body, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()

    def send(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.send_header("Content-Length", str(len(content)))
        handler.end_headers()
        handler.wfile.write(content)

    return send


def answer(source="rule", stale="false", revision="1", **changes):
    headers = {"Holdfast_Stale": stale, "Holdfast_Revision": revision}
    return reply(200, ANSWER | changes, Holdfast_Source=source, **headers)


def problem(status):
    return reply(status, {"title": "no", "detail": "the cause", "remedy": "the remedy"})


def hang_up(_handler):
    pass


def hang(handler):
    handler.server.closing.wait()


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b".")


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.body = json.loads(content) if content else None
        self.server.requests.append(self)
        replies = self.server.replies
        send = replies.pop(0) if len(replies) > 1 else replies[0]
        with contextlib.suppress(OSError):
            send(self)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Replica(http.server.ThreadingHTTPServer):
    """Sends `replies` in turn, and then repeats the last."""

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = list(replies)
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
