"""Work over the whole fleet: plans, searches and the console's pages."""

import contextlib
import time
import urllib.parse
from collections.abc import Callable

import fleet
from rig import Rig, number_after, output, seconds
from table import medians, row

ON_FACTS = (
    "facts.role = 'role7' and facts.site = 'site3' and facts.os.release.major >= 11"
)
ON_FACTS_PATHS = ["role", "site", "os,release,major"]
# Each matches few nodes, so that no page fills before the whole fleet is searched.
SEARCHES = [
    ("on facts that the policy reads", ON_FACTS, "0.1"),
    ("by a pattern of names", "name ~ '-777[.]'", "0.1"),
    ("by label", "labels.tier = 'gold'", "0.1"),
    ("by environment", "environment = 'development'", "0.1"),
    ("by status", "status = 'silent'", "0.1"),
    ("by warning", "warning = 'failing'", "0.1"),
    ("by run result", "run.outcome = 'failed'", "0.1"),
    ("for one name", f"name = '{fleet.name(777)}'", "0.001"),
]


def plan(rig: Rig) -> None:
    plan = rig.json(
        "POST", "/api/v1/policy/plan", fleet.policy(canary_percent=50).encode()
    )
    if plan["nodes"] < rig.nodes or not plan["moved"]:
        raise RuntimeError("the plan did not cover the fleet")


def search(rig: Rig, rule: str = ON_FACTS) -> None:
    path = f"/api/v1/nodes?limit=1000&query={urllib.parse.quote(rule)}"
    if rig.json("GET", path)["next"]:
        raise RuntimeError("the search did not cover the fleet")


def _bare_scan(rig: Rig, paths: list[str]) -> float:
    values = ", ".join(f"body #> '{{{path}}}'" for path in paths)
    psql = ["psql", "-XAq", "-d", "postgres", "-o", "/dev/null", "-c", "\\timing on"]
    query = f"SELECT node, {values} FROM facts"
    timed = output(*psql, "-c", query, env=rig.env | {"LC_ALL": "C"})
    return number_after("Time:", timed) / 1000


def _compare(
    rig: Rig, paths: list[str], works: list[tuple[str, Callable[[], None], str]]
) -> None:
    """`works` has the name, the work and the target of each row."""
    bare, *times = medians(
        lambda: _bare_scan(rig, paths),
        *(lambda work=work: seconds(work) for _, work, _ in works),
    )
    baseline = f"SQL scan of {len(paths)} of the facts"
    for (name, _, target), took in zip(works, times, strict=True):
        work = f"{name}, {rig.size}"
        row(work, took * 1000, "ms", baseline, bare * 1000, f"at most {target}x")


def plans_and_searches(rig: Rig) -> None:
    def searching(name: str, rule: str, target: str) -> tuple[str, Callable, str]:
        return f"search {name}", lambda: search(rig, rule), target

    def after_change() -> None:
        rig.apply(fleet.policy(newcomer=f"new{time.time_ns()}.example.test"))
        search(rig, "environment = 'development'")

    first = ("a policy change, and a search by environment", after_change, "0.1")
    _compare(rig, ON_FACTS_PATHS, [first, *(searching(*it) for it in SEARCHES)])
    other = searching("on another fact", "facts.serial = 'SYNTHETIC-777'", "0.7")
    _compare(rig, ["serial"], [other])
    _compare(rig, fleet.PATHS, [("plan", lambda: plan(rig), "0.05")])


def console(rig: Rig) -> Callable[[str], float]:
    """Signs in, and gives what loads a page and says how many milliseconds that took."""
    with contextlib.closing(rig.connect()) as connection:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("POST", "/console/sign-in", f"token={rig.token}", headers)
        response = connection.getresponse()
        response.read()
        cookie = response.getheader("Set-Cookie", "").split(";")[0]

    def load(path: str) -> None:
        with contextlib.closing(rig.connect()) as connection:
            connection.request("GET", path, headers={"Cookie": cookie})
            page = connection.getresponse()
            if not page.read() or page.status != 200:
                raise RuntimeError(f"{path}: {page.status}")

    return lambda path: 1000 * seconds(lambda: load(path))
