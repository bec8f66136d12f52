"""Work over the whole fleet: plans, searches and the console's pages."""

import contextlib
import urllib.parse
from collections.abc import Callable

import fleet
from rig import Rig, number_after, output, seconds
from table import medians, row

# It matches few nodes, so that no page fills before the whole fleet is read.
SEARCH = (
    "facts.role = 'role7' and facts.site = 'site3' and facts.os.release.major >= 11"
)
SEARCH_PATHS = ["role", "site", "os,release,major"]


def plan(rig: Rig) -> None:
    plan = rig.json(
        "POST", "/api/v1/policy/plan", fleet.policy(canary_percent=50).encode()
    )
    if plan["nodes"] < rig.nodes or not plan["moved"]:
        raise RuntimeError("the plan did not cover the fleet")


def _search(rig: Rig) -> None:
    path = f"/api/v1/nodes?limit=1000&query={urllib.parse.quote(SEARCH)}"
    if rig.json("GET", path)["next"]:
        raise RuntimeError("the search did not cover the fleet")


def _bare_scan(rig: Rig, paths: list[str]) -> float:
    values = ", ".join(f"body #> '{{{path}}}'" for path in paths)
    psql = ["psql", "-XAq", "-d", "postgres", "-o", "/dev/null", "-c", "\\timing on"]
    query = f"SELECT node, {values} FROM facts"
    timed = output(*psql, "-c", query, env=rig.env | {"LC_ALL": "C"})
    return number_after("Time:", timed) / 1000


def _compare(
    name: str, work: Callable[[Rig], None], paths: list[str], small: Rig, large: Rig
) -> None:
    took, bare, took_large = medians(
        lambda: seconds(lambda: work(small)),
        lambda: _bare_scan(small, paths),
        lambda: seconds(lambda: work(large)),
        turns=5,
    )
    row(f"{name}, {small.size}", took, "s", "SQL scan of its paths", bare, "at most 2x")
    row(f"{name}, {large.size}", took_large, "s", small.size, took, "at most 12x")


def plans_and_searches(small: Rig, large: Rig) -> None:
    _compare("plan", plan, fleet.PATHS, small, large)
    _compare("search", _search, SEARCH_PATHS, small, large)


def console(rig: Rig) -> None:
    with contextlib.closing(rig.connect()) as connection:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("POST", "/console/sign-in", f"token={rig.token}", headers)
        response = connection.getresponse()
        response.read()
        cookie = response.getheader("Set-Cookie", "").split(";")[0]

        def load(path: str) -> None:
            connection.request("GET", path, headers={"Cookie": cookie})
            page = connection.getresponse()
            if not page.read() or page.status != 200:
                raise RuntimeError(f"{path}: {page.status}")

        overview, nodes = medians(
            lambda: seconds(lambda: load("/console?count=1")),
            lambda: seconds(lambda: load("/console/nodes")),
        )
    row(f"console overview, counted anew, {rig.size}", overview * 1000, "ms")
    row(f"console node list, {rig.size}", nodes * 1000, "ms")
