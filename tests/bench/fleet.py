"""A synthetic fleet: 30 kB or 3 kB of facts a node, and a policy of 500 groups."""

import base64
import functools
import json
import random
import re
from pathlib import Path

ROLES, SITES, TEAMS = 120, 40, 99
FACT_BYTES, FEW_FACT_BYTES = 30_000, 3_000
# The paths that the policy reads.
PATHS = ["site", "role", "team", "os,release,major", "os,family", "processors,count"]
# Each `@name@` in the template is a number that follows from the node's: (divisor, modulus).
FIELDS = {
    "role": (1, ROLES),
    "site": (121, SITES),
    "team": (7, TEAMS),
    "major": (11, 3),
    "cpus": (13, 9),
    "node": (1, 10**9),
}


def name(number: int) -> str:
    return f"app{number % ROLES}-{number}.example.test"


@functools.cache
def template(fact_bytes: int) -> str:
    """Shaped like Facter's output, with keys and hashes that do not compress."""
    rng = random.Random(8144)

    def noise(size: int) -> str:
        return base64.b64encode(rng.randbytes(size)).decode()

    def word() -> str:
        return "".join(
            rng.choices(
                ["lib", "net", "py", "gnu", "core", "ssl", "xml", "util", "sys", "dev"],
                k=3,
            )
        )

    def size() -> dict[str, object]:
        total = rng.randrange(10**9, 10**11)
        return {
            "size_bytes": total,
            "size": f"{total / 2**30:.2f} GiB",
            "used_bytes": rng.randrange(total),
        }

    packages: dict[str, object] = {}
    facts = {
        "role": "role@role@",
        "site": "site@site@",
        "team": "team@team@",
        "serial": "SYNTHETIC-@node@",
        "uptime_seconds": "@run@",
        "os": {"family": "Debian", "release": {"major": "1@major@", "minor": "4"}},
        "processors": {"count": "1@cpus@", "models": ["Synthetic CPU, 2.40GHz"] * 16},
        "ssh": {
            kind: {"key": noise(length)}
            for kind, length in [("rsa", 400), ("ecdsa", 100), ("ed25519", 50)]
        },
        "networking": {
            f"eth{n}": {
                "ip": f"192.0.2.{n}",
                "mac": rng.randbytes(6).hex(":"),
                "mtu": 1500,
                "netmask": "255.255.255.0",
            }
            for n in range(12 * fact_bytes // FACT_BYTES)
        },
        "mountpoints": {
            f"/srv/{word()}{n}": {
                "filesystem": "ext4",
                "options": ["rw", "relatime"],
                **size(),
            }
            for n in range(40 * fact_bytes // FACT_BYTES)
        },
        "packages": packages,
    }
    while len(text := json.dumps(facts, separators=(",", ":"))) < fact_bytes:
        version = ".".join(str(rng.randrange(30)) for _ in range(3))
        packages[f"{word()}{len(packages)}"] = {
            "version": f"{version}-{rng.randrange(9)}",
            "arch": "amd64",
        }
    return text


@functools.cache
def _parts(fact_bytes: int) -> list[str]:
    return re.split(f"@({'|'.join([*FIELDS, 'run'])})@", template(fact_bytes))


def facts(number: int, run: int = 0, fact_bytes: int = FACT_BYTES) -> str:
    values = {
        field: str(number // divisor % modulus)
        for field, (divisor, modulus) in FIELDS.items()
    }
    values["run"] = str(run)
    parts = enumerate(_parts(fact_bytes))
    return "".join(values[part] if index % 2 else part for index, part in parts)


def report(number: int, run: int = 0, fact_bytes: int = FACT_BYTES) -> bytes:
    return f'{{"facts":{facts(number, run, fact_bytes)}}}'.encode()


def save_facts(folder: Path, numbers: range, run: int = 0) -> None:
    """Writes files as Puppet Server saves them."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        certname = name(number)
        (folder / f"{certname}.json").write_text(
            f'{{"name":"{certname}","values":{facts(number, run)},"timestamp":"run {run}"}}'
        )


def policy(canary_percent: int = 5, newcomer: str = "", rollout: bool = False) -> str:
    """Site, role, release and team vary apart, so nearly every node has an answer of its own.

    `newcomer` is a name to add a group for. `rollout` adds a roll-out to one site.
    """
    common = {
        "name": "common",
        "classes": {f"profile::base{n}": {"enabled": True} for n in range(8)},
    }
    sites = [
        {
            "name": f"site {n}",
            "rule": f"facts.site = 'site{n}'",
            "parameters": {
                "site": f"site{n}",
                "ntp_servers": [f"ntp{k}.site{n}.example.test" for k in range(3)],
            },
        }
        for n in range(SITES)
    ]
    roles = [
        {
            "name": f"role {n}",
            "rule": f"facts.role = 'role{n}'" if n % 2 else f"name ~ '^app{n}-'",
            "classes": {f"role::app{n}": {"workers": n % 16, "port": 8000 + n}},
            "groups": [
                {
                    "name": f"role {n} large",
                    "rule": "facts.processors.count >= 16",
                    "classes": {f"role::app{n}": {"workers": 64}},
                },
                {
                    "name": f"role {n} canaries",
                    "rule": "facts.os.family = 'Debian' and facts.os.release.major >= 11",
                    "percent": canary_percent,
                    "environment": "canary",
                },
            ],
        }
        for n in range(ROLES)
    ]
    teams = [
        {
            "name": f"team {n}",
            "rule": f"facts.team = 'team{n}'",
            "parameters": {"owner": f"team{n}"},
        }
        for n in range(TEAMS)
    ]
    groups = [common, *sites, *roles, *teams]
    if newcomer:
        groups.append({"name": "new", "rule": f"name = '{newcomer}'", "classes": ["a"]})
    if rollout:
        terms = {"steps": [5, 100], "soak": "1d"}
        rule = "facts.site = 'site3'"
        groups.append({"name": "new", "rule": rule, "classes": ["a"], "rollout": terms})
    return json.dumps({"groups": groups}, indent=1)
