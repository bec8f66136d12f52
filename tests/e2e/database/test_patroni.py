"""Two replicas follow Patroni's switchovers, with no proxy."""

import contextlib
import itertools
import json
import threading
import urllib.error
from concurrent.futures import ThreadPoolExecutor

from database_patroni import Cluster
from installed import ADMIN_TOKEN, call, eventually, newcomer, serving


def environment_of(url, name, report=None):
    method = "POST" if report else "GET"
    answer = call(method, f"{url}/node/{name}?format=json", report)
    return json.loads(answer)["environment"]


def keep_pinning(url, prefix, acknowledged, stop):
    for number in itertools.count():
        if stop.wait(0.01):
            return
        try:
            route = f"{url}/api/v1/nodes/{prefix}{number}/pin"
            call("PUT", route, {"environment": "test"})
            acknowledged.append(f"{prefix}{number}")
        except urllib.error.HTTPError as refusal:
            assert refusal.code == 503


def keep_reporting(url, stop):
    for number in itertools.count():
        if stop.wait(0.01):
            return
        assert environment_of(url, "known", {"facts": {"n": number}}) == "canary"


def await_writes(lists):
    counts = [(names, len(names) + 20) for names in lists]
    eventually("writes", lambda: all(len(names) > count for names, count in counts))


def test_a_switchover_under_load_loses_no_acknowledged_write(holdfast_bin, tmp_path):
    with Cluster() as cluster, contextlib.ExitStack() as stack:
        cluster.roles()
        urls = []
        for home in [tmp_path / "first", tmp_path / "second"]:
            home.mkdir()
            command = [holdfast_bin, "serve", "--database-url", cluster.url]
            variables = newcomer(home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
            urls.append(stack.enter_context(serving(command, home, variables)))
        call("PUT", f"{urls[0]}/api/v1/nodes/known/pin", {"environment": "canary"})
        assert [environment_of(url, "known") for url in urls] == ["canary"] * 2

        stop, acknowledged, work = threading.Event(), [[], []], []
        with ThreadPoolExecutor(4) as pool:
            for url, prefix, names in zip(urls, "ab", acknowledged, strict=True):
                work.append(pool.submit(keep_pinning, url, prefix, names, stop))
                work.append(pool.submit(keep_reporting, url, stop))
            try:
                for _ in range(2):
                    await_writes(acknowledged)
                    cluster.switch_over()
                await_writes(acknowledged)
            finally:
                stop.set()
        for done in work:
            done.result()

        pinned = json.loads(call("GET", f"{urls[0]}/api/v1/nodes?limit=10000"))
        kept = {node["name"] for node in pinned["items"] if node["pin"]}
        assert pinned["next"] is None
        assert kept >= {*acknowledged[0], *acknowledged[1]}
        assert environment_of(urls[0], acknowledged[1][-1]) == "test"
