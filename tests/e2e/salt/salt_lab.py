"""A real Salt master and minions, set up from the files in deploy/salt."""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import salt.config
import salt.utils.event
import yaml

ROOT = Path(__file__).resolve().parents[3]
DEPLOY = ROOT / "deploy/salt"
SAMPLES = ROOT / "tests/samples/salt"

# Runs inside the lab, and hands a socket that listens there to the parent.
LISTEN_IN_LAB = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 8144))
socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [b"."], [listener.fileno()])
"""

FILES = {
    "pillar/base/common.sls": "from_base: true",
    "pillar/production/settings.sls": "from_production: true",
    "pillar/development/settings.sls": "from_development: true",
    # Shows the pillar that the run itself had.
    "states/base/report.sls": """
base/report:
  test.configurable_test_state:
    - changes: false
    - comment: {{ pillar | tojson | tojson }}
""",
    "states/base/orch/forced.sls": """
highstate:
  salt.state:
    - tgt: web1
    - highstate: true
    - saltenv: base
""",
    "reactor.sls": """
highstate:
  local.state.apply:
    - tgt: web1
""",
    "whatif.sls": """
preview:
  runner.pillar.show_pillar:
    - args:
      - minion: web1
      - tier: whatif
""",
}


def sample_event(name):
    return json.loads((SAMPLES / f"event-{name}.json").read_text())


class Lab:
    def __init__(self, holdfast, minions, **master_settings):
        self._master_settings = master_settings
        self._holdfast = holdfast
        self._minions = minions
        # The path goes into Unix socket names, so it must be short.
        self._scratch = Path(tempfile.mkdtemp(prefix="salt-"))
        self.folder = self._scratch / "lab"
        self.sent_to_holdfast = bytearray()
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        with self._cleanup as cleanup:
            cleanup.callback(shutil.rmtree, self._scratch)
            cleanup.callback(self._script, "down")
            self._start()
            listener = cleanup.enter_context(self._listen_inside())
            cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=self._accept, args=[listener], daemon=True).start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def run(self, program, *arguments):
        """Return a Salt command's exit status and its JSON output."""
        done = self._script("exec", program, "--out=json", *arguments, check=False)
        assert done.stdout.strip(), done.stderr
        return done.returncode, json.loads(done.stdout)

    def printed(self, *command):
        return self._script("exec", *command, check=False).stdout

    def salt(self, minion, *arguments):
        status, output = self.run("salt", "--timeout=90", minion, *arguments)
        return status, output[minion]

    def salt_key(self, *arguments):
        self._script("exec", "salt-key", "--yes", *arguments)

    def first_highstate(self, minion):
        """Run a highstate on a new machine, as salt-cloud's start_action does."""
        status, output = self.run("salt-call", f"--id={minion}", "state.apply")
        return status, output["local"]

    def bus(self, *, listen):
        opts = salt.config.master_config(str(self.folder / "etc/master"))
        return salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=listen)

    def fire(self, tag, data):
        with self.bus(listen=False) as bus:
            assert bus.fire_event(data, tag)

    def logs(self):
        return [self.folder / "master/salt.log", *(self.folder / "log").iterdir()]

    def _start(self):
        token_file = self._scratch / "token"
        token_file.write_text(self._holdfast.classifier_token)
        shipped = (DEPLOY / "master.conf").read_text()
        master = yaml.safe_load(
            shipped.replace("/opt/holdfast/salt", f"{self.folder}/master/modules")
        )
        master["holdfast"] |= {"token_file": str(token_file), "timeout": 30}
        master["reactor"] = [
            {"lab/highstate": ["@LAB@/reactor.sls"]},
            {"lab/whatif": ["@LAB@/whatif.sls"]},
        ]
        master |= self._master_settings
        minion = {"grains": {"tier": "live"}}
        arguments = ["--modules", DEPLOY]
        for role, settings in [("master", master), ("minion", minion)]:
            (self._scratch / role).write_text(json.dumps(settings))
            arguments += [f"--{role}-conf", self._scratch / role]
        for name in self._minions:
            arguments += ["--minion", name]
        self._script("up", *arguments)

        for name, text in FILES.items():
            (self.folder / name).write_text(text)
        for top_file in self.folder.glob("pillar/*/top.sls"):
            shutil.copy(DEPLOY / "pillar-top.sls", top_file)

    def _script(self, action, *arguments, check=True, **options):
        done = subprocess.run(
            [ROOT / "tests/labs/salt-lab", action, self.folder, *arguments],
            env={**os.environ, "SALT_BIN": str(Path(sys.executable).parent)},
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
            **options,
        )
        assert not (check and done.returncode), done.stderr
        return done

    # The lab has a network of its own, and holdfast stays outside it: Postgres cannot
    # leave root in a user namespace. This relay joins them and records what Salt sends.

    def _listen_inside(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [sys.executable, "-c", LISTEN_IN_LAB, str(theirs.fileno())]
            self._script("exec", *command, pass_fds=[theirs.fileno()])
            _, [descriptor], _, _ = socket.recv_fds(ours, 1, 1)
        return socket.socket(fileno=descriptor)

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                client, _ = listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._holdfast.port)) as server,
        ):
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (chunk := source.recv(65536)):
                    return
                if source is client:
                    self.sent_to_holdfast += chunk
                (server if source is client else client).sendall(chunk)
