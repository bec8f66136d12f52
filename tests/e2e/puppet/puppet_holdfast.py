"""Real holdfast replicas inside a Puppet lab, and the module that wires them in."""

import contextlib
import json
import os
import signal
import time

from puppet_lab import CHECKOUT

ADMIN_TOKEN = "puppet-tests-admin-token"
# Nothing listens on the first, so every test also covers failover.
COMPILER_URLS = ["https://localhost:8143", "https://localhost:8144"]


def wait_for(what, probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not probe():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.2)


class Replica:
    def __init__(self, lab, binary, url, *options):
        self.lab = lab
        self.url = url
        port = url.rsplit(":", 1)[1]
        self._command = [binary, "serve", "--listen", f"127.0.0.1:{port}", *options]
        self._log = lab.dir / f"log/holdfast-{port}.log"
        self._process = None

    def start(self):
        env = {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
        self._process = self.lab.spawn(*self._command, log=self._log, env=env)
        self.wait_until_ready()

    def wait_until_ready(self):
        def is_ready():
            assert self._process.poll() is None, self._log.read_text()
            ca = self.lab.ssldir / "certs/ca.pem"
            probe = ["curl", "--fail", "--cacert", ca, f"{self.url}/readyz"]
            return self.lab.run(*probe, check=False).returncode == 0

        wait_for(self.url, is_ready)

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


class Holdfast:
    """`primary` owns Postgres and serves the admin; Puppet asks `replica`, over mTLS."""

    def __init__(self, lab, binary):
        self.lab = lab
        self.binary = binary
        data = lab.scratch / "holdfast"
        database = f"postgres:///postgres?host={data}/postgres&user=holdfast"
        self.primary = Replica(lab, binary, "http://localhost:8145", "--data-dir", data)
        tls = ["--ssldir", lab.ssldir, "--database-url", database]
        self.replica = Replica(lab, binary, COMPILER_URLS[-1], *tls)

    @contextlib.contextmanager
    def running(self):
        self.primary.start()
        self.replica.start()
        yield self
        self.replica.stop()
        self.primary.stop()

    def admin(self, *arguments):
        return self.attempt(*arguments, check=True).stdout

    def attempt(self, *arguments, check=False):
        env = {"HOLDFAST_URL": self.primary.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
        return self.lab.run(self.binary, *arguments, env=env, check=check)

    def api(self, path):
        token = f"Authorization: Bearer {ADMIN_TOKEN}"
        url = f"{self.primary.url}/api/v1/{path}"
        return json.loads(self.lab.run("curl", "--header", token, url).stdout)

    def save_answers(self, names, folder):
        """Save each node's answer, as Puppet would get it, under the node's name."""
        url = f"{self.primary.url}/node/{{{','.join(names)}}}"
        token = f"Authorization: Bearer {ADMIN_TOKEN}"
        self.lab.run("curl", "--fail", "--header", token, url, "-o", f"{folder}/#1")

    def runs(self, name, count):
        """Wait until this many results of a node have arrived, and give them."""

        def arrived():
            return self.api(f"nodes/{name}/runs").get("items", [])

        wait_for(f"{count} runs of {name}", lambda: len(arrived()) >= count)
        return arrived()

    def warnings(self, name):
        warnings = self.api(f"nodes/{name}")["warnings"]
        return {warning["kind"]: warning["message"] for warning in warnings}

    def apply_policy(self, policy, check=True):
        path = self.lab.scratch / "policy.json"
        path.write_text(json.dumps(policy))
        return self.attempt("policy", "apply", "--yes", path, check=check)

    def doctor(self, *arguments):
        return self._on_compiler("doctor", *arguments)

    def setup(self, *flags):
        """Run `holdfast setup puppet` as an admin, and restart the server."""
        env = {"HOLDFAST_URL": self.replica.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
        done = self._on_compiler("setup", "puppet", "--yes", *flags, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        self.lab.reload()
        return done.stdout

    def _on_compiler(self, *arguments, env=None):
        lab = self.lab
        return lab.enter(
            *(self.binary, *arguments, "--puppet-conf", lab.confdir / "puppet.conf"),
            *("--vardir", lab.vardir, "--codedir", lab.codedir),
            check=False,
            env=env,
        )

    def apply_module(self, mode, *flags, token=None, source=CHECKOUT, **overrides):
        """Apply `holdfast::compiler` to the lab's server."""
        lab = self.lab
        (lab.scratch / "units").mkdir(exist_ok=True)
        parameters = {
            "mode": mode,
            "urls": COMPILER_URLS,
            "timeout": 4,
            "manage_services": False,
            "binary": self.binary,
            "user": str(os.getuid()),
            "group": str(os.getgid()),
            "confdir": lab.confdir,
            "codedir": lab.codedir,
            "ssldir": lab.ssldir,
            "certname": "localhost",
            "facts_dir": lab.vardir / "server_data/facts",
            "config_dir": lab.scratch / "etc",
            "cache_dir": lab.scratch / "answers",
            "unit_dir": lab.scratch / "units",
        } | overrides
        listed = ", ".join(
            f"{name} => {json.dumps(value, default=str)}"
            for name, value in parameters.items()
        )
        if token:
            listed += f", token => Sensitive('{token}')"
        folders = ["confdir", "vardir", "codedir", "rundir", "logdir"]
        folders += ["publicdir"] * (lab.version > 5)
        return lab.enter(
            *("puppet", "apply", "--detailed-exitcodes", "--color=false", *flags),
            *(f"--{folder}={lab.scratch}/apply-{folder}" for folder in folders),
            f"--ssldir={lab.scratch}/apply-ssldir",
            f"--modulepath={source}/deploy/puppet",
            *("--execute", f"class {{ 'holdfast::compiler': {listed} }}"),
            check=False,
        )


def assert_setup_needs_no_paths(holdfast, section, reports):
    """Sets up the packaged server, in a lab's throw-away root, and asks as its user."""
    lab, binary = holdfast.lab, "/usr/local/bin/holdfast"
    admin = {"HOLDFAST_URL": holdfast.primary.url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
    conf = ["cat", "/etc/puppet/puppet.conf"]
    before = lab.enter(*conf).stdout
    holdfast.apply_policy({"groups": []})
    holdfast.admin("pin", "packaged.test", "production")
    for name in ("production", "development", "trial"):
        lab.enter("mkdir", "-p", f"/etc/puppet/code/environments/{name}")
    lab.enter("install", holdfast.binary, binary)

    lab.enter(binary, "setup", "puppet", "--yes", env=admin)
    assert f"[{section}]" in lab.enter(*conf).stdout
    assert f"reports = {reports}\n" in lab.enter(*conf).stdout
    setting = ["puppet", "config", "print", "external_nodes", "--section", section]
    command = lab.enter(*setting).stdout.split()
    answer = lab.enter("runuser", "-u", "puppet", "--", *command, "packaged.test")
    assert ('"production"' in answer.stdout, answer.stderr) == (True, "")
    lab.enter(binary, "setup", "puppet", "--undo", "--yes", env=admin)
    assert lab.enter(*conf).stdout == before
