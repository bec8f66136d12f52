"""A node request to a real Puppet Server, with the terminus over mutual TLS, beside `node_terminus = plain`."""

import statistics
import sys
from pathlib import Path

import fleet
from table import medians, row

sys.path += [str(Path(__file__).parents[1] / it) for it in ("e2e", "e2e/puppet")]
from puppet_holdfast import COMPILER_URLS, Holdfast
from puppet_lab import Lab

WARM_UP, REQUESTS = 1000, 400


def _milliseconds(lab: Lab, name: str, has_classes: bool) -> float:
    """The median over one connection, as an agent has for its run."""
    ssl, reply = lab.ssldir_of(name), lab.scratch / "reply"
    path = f"/puppet/v3/node/{name}?environment=production&transaction_uuid=[1-{WARM_UP + REQUESTS}]"
    times = lab.run(
        *("curl", "--silent", "--show-error", "--fail", "--output", reply),
        *("--cacert", ssl / "certs/ca.pem", "--cert", ssl / f"certs/{name}.pem"),
        *("--key", ssl / f"private_keys/{name}.pem"),
        *("--header", "Accept: application/json", "--write-out", "%{time_total}\n"),
        f"https://localhost:8140{path}",
    ).stdout.split()
    if ("profile::base0" in reply.read_text()) != has_classes:
        raise RuntimeError(f"another classifier answered: {reply.read_text()}")
    return 1000 * statistics.median(map(float, times[WARM_UP:]))


def measure(binary: Path) -> None:
    name = fleet.name(0)
    with Lab() as lab:
        lab.up()
        lab.add_environment("canary")
        lab.issue_certificate(name)
        holdfast = Holdfast(lab, binary)
        holdfast.primary.start()
        holdfast.replica.start()
        holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
        (policy := lab.scratch / "policy.json").write_text(fleet.policy())
        holdfast.admin("policy", "apply", "--yes", policy)
        fleet.save_facts(lab.scratch / "facts", range(1))
        holdfast.admin("import", "facts", lab.scratch / "facts")
        holdfast.apply_module("terminus", urls=COMPILER_URLS[-1:])
        settings = lab.confdir / "puppet.conf"
        ours = settings.read_text()

        def using(terminus: str) -> float:
            chosen = f"node_terminus = {terminus}"
            settings.write_text(ours.replace("node_terminus = holdfast", chosen))
            lab.reload()
            return _milliseconds(lab, name, has_classes=terminus == "holdfast")

        took, plain = medians(lambda: using("holdfast"), lambda: using("plain"))
        work = "a node request to Puppet Server, with the terminus over mutual TLS"
        row(work, took, "ms", "`node_terminus = plain`", plain, "at most 1.5x")
