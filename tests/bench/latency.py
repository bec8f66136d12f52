"""Asks at a steady rate until standard input closes, then prints the p99 in milliseconds.

Time counts from when a request was due, so a stall is charged to every request that it delays.
"""

import random
import selectors
import socket
import sys
import time

import fleet

RATE = 1000
CONNECTIONS = 64


def main(port: int, token: str, nodes: int) -> None:
    selector, rng = selectors.SelectSelector(), random.Random(8144)
    selector.register(sys.stdin, selectors.EVENT_READ)
    idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(CONNECTIONS)]
    delays: list[float] = []
    print("ready", flush=True)
    due, is_open = time.perf_counter(), True
    while is_open or len(idle) < CONNECTIONS:
        while is_open and idle and due <= time.perf_counter():
            connection = idle.pop(0)
            path = f"/node/{fleet.name(rng.randrange(nodes))}"
            connection.sendall(
                f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
            )
            selector.register(connection, selectors.EVENT_READ, (connection, due))
            due += 1 / RATE
        for key, _ in selector.select(
            max(0, due - time.perf_counter()) if idle and is_open else None
        ):
            selector.unregister(key.fileobj)
            if key.data is None:
                is_open = False
                continue
            connection, was_due = key.data
            reply = connection.recv(65536)
            if not reply.startswith(b"HTTP/1.1 200") or b"holdfast-stale" in reply:
                sys.exit(f"unexpected reply: {reply[:300]!r}")
            delays.append(time.perf_counter() - was_due)
            idle.append(connection)
    print(sorted(delays)[int(len(delays) * 0.99)] * 1000)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
