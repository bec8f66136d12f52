"""A real Puppet Server and its agents, through tests/labs/puppet-lab."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from debian_roots import debian_root

CHECKOUT = Path(__file__).resolve().parents[3]
SCRIPT = CHECKOUT / "tests/labs/puppet-lab"
# Puppet 7 is this machine's own.
ROOTS = {
    5: ("bullseye", "puppet", "iproute2"),
    8: ("trixie", "puppetserver", "puppet-agent", "iproute2"),
}


@dataclass
class Run:
    """One agent run."""

    status: int
    log: str

    @property
    def environment(self):
        """Where the applied catalog came from, or None if there was none."""
        found = re.search(r"^Notice: lab environment: (\w+)", self.log, re.MULTILINE)
        return found and found[1]

    @property
    def restarts(self):
        return self.log.count("restarting agent run")

    def expect(self, environment, restarts):
        outcome = (self.status, self.environment, self.restarts)
        assert outcome == (0, environment, restarts), self.log
        return self


class Lab:
    def __init__(self, version=7):
        self.version = version
        # Under root, Postgres runs as another user, who cannot enter pytest's folders.
        self.scratch = Path(tempfile.mkdtemp(prefix="puppet-lab-"))
        self.scratch.chmod(0o755)
        self.dir = self.scratch / "lab"
        self.confdir = self.dir / "server/conf"
        self.vardir = self.dir / "server/var"
        self.ssldir = self.dir / "server/ssl"
        self.codedir = self.dir / "code"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HOLDFAST_", "FACTER_"))
        } | {
            "XDG_CONFIG_HOME": str(self.scratch / "config"),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
        }

    def up(self, *options, shared=()):
        """`shared` are folders that Puppet must see, besides the scratch and the checkout."""
        if self.version in ROOTS:
            options += ("--root", debian_root(*ROOTS[self.version]))
            for folder in (self.scratch, CHECKOUT, *shared):
                options += ("--share", folder)
        self._call("up", *options)

    def reload(self):
        self._call("reload")

    def restart(self):
        self._call("restart")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._call("down", check=False)
        shutil.rmtree(self.scratch)

    def add_environment(self, name):
        manifests = self.codedir / "environments" / name / "manifests"
        manifests.mkdir(parents=True)
        (manifests / "site.pp").write_text(f"notify {{ 'lab environment: {name}': }}")

    def run(self, *command, check=True, env=None):
        """Run a command where the lab's services can be reached."""
        return self._call("exec", *command, check=check, env=env)

    def enter(self, *command, check=True, env=None):
        """As `run`, on the system that Puppet is installed on."""
        return self._call("enter", *command, check=check, env=env)

    def spawn(self, *command, log, env=None):
        with log.open("ab") as output:
            return subprocess.Popen(
                [SCRIPT, "exec", self.dir, *command],
                env=self.env | (env or {}),
                stdout=output,
                stderr=output,
            )

    def agent(self, name, *flags, **facts):
        env = {f"FACTER_{fact}": value for fact, value in facts.items()}
        done = self._call("agent", name, *flags, check=False, env=env, merge=True)
        return Run(done.returncode, done.stdout)

    def catalog(self, name):
        path = self.dir / f"agents/{name}/var/client_data/catalog/{name}.json"
        return json.loads(path.read_text())

    def issue_certificate(self, name, **extensions):
        conf = self.dir / "agents" / name / "conf"
        conf.mkdir(parents=True)
        attributes = json.dumps({"extension_requests": extensions})
        (conf / "csr_attributes.yaml").write_text(attributes)
        self._call("cert", name)

    def ssldir_of(self, name):
        return self.ssldir if name == "localhost" else self.dir / f"agents/{name}/ssl"

    def request(self, path, *, certname="localhost", method="GET", body=None):
        """Ask Puppet Server directly, which is much quicker than an agent run."""
        ssl = self.ssldir_of(certname)
        output = self.run(
            *("curl", "--silent", "--show-error", "--max-time", "60"),
            *("--cacert", ssl / "certs/ca.pem"),
            *("--cert", ssl / f"certs/{certname}.pem"),
            *("--key", ssl / f"private_keys/{certname}.pem"),
            *("--request", method, "--write-out", "%{http_code}"),
            *(("--json", json.dumps(body)) if body else ()),
            *("--header", "Accept: application/json"),
            f"https://localhost:8140{path}",
        ).stdout
        return int(output[-3:]), output[:-3]

    def node_request(self, name, environment):
        path = f"/puppet/v3/node/{name}?environment={environment}"
        return self.request(path, certname=name)

    def _call(self, verb, *arguments, check=True, env=None, merge=False):
        done = subprocess.run(
            [SCRIPT, verb, self.dir, *arguments],
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge else subprocess.PIPE,
            text=True,
            check=False,
            timeout=600,
        )
        assert not check or done.returncode == 0, f"{done.stdout}\n{done.stderr}"
        return done
