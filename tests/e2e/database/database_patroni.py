"""A real Patroni cluster of two members and etcd, on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.error
from pathlib import Path

from installed import call, eventually

# Postgres refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None
MEMBERS = ["one", "two"]


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


class Cluster(contextlib.ExitStack):
    def __enter__(self):
        self.home = Path(tempfile.mkdtemp(prefix="holdfast-patroni-"))
        self.callback(shutil.rmtree, self.home)
        if USER:
            shutil.chown(self.home, USER)
        self.etcd, peer, *addresses = free_addresses(6)
        self.api = dict(zip(MEMBERS, addresses[:2], strict=True))
        self.postgres = dict(zip(MEMBERS, addresses[2:], strict=True))
        self._start(
            "etcd",
            "etcd",
            "--enable-v2",
            f"--listen-client-urls=http://{self.etcd}",
            f"--advertise-client-urls=http://{self.etcd}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        )
        for name in MEMBERS:
            settings = self.home / f"{name}.yaml"
            settings.write_text(json.dumps(self._settings(name)))
            self._start(name, "patroni", settings)
        return self

    @property
    def url(self):
        hosts = ",".join(self.postgres.values())
        return f"postgres://holdfast@{hosts}/postgres?target_session_attrs=read-write"

    def roles(self):
        """The leader and its synchronous standby, once there are both."""
        return eventually("a leader and a standby", self._roles)

    def switch_over(self):
        leader, standby = self.roles()
        request = {"leader": leader, "candidate": standby}
        call("POST", f"http://{self.api[leader]}/switchover", request)
        assert self.roles() == (standby, leader)

    def _roles(self):
        with contextlib.suppress(urllib.error.URLError, KeyError):
            cluster = json.loads(call("GET", f"http://{self.api['one']}/cluster"))
            names = {member["role"]: member["name"] for member in cluster["members"]}
            return names["leader"], names["sync_standby"]
        return None

    def _settings(self, name):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        return {
            "scope": "holdfast",
            "name": name,
            "restapi": {"listen": self.api[name], "connect_address": self.api[name]},
            "etcd": {"host": self.etcd},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": {"loop_wait": 1, "synchronous_mode": True},
                "initdb": [{"encoding": "UTF8"}, {"auth": "trust"}, "no-sync"],
            },
            "postgresql": {
                "listen": self.postgres[name],
                "connect_address": self.postgres[name],
                "data_dir": str(self.home / name),
                "bin_dir": str(programs),
                "authentication": {
                    "superuser": {"username": "holdfast"},
                    "replication": {"username": "replicator"},
                },
                "parameters": {"unix_socket_directories": str(self.home)},
            },
        }

    def _start(self, name, *command):
        with (self.home / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=self.home,
                env={"PATH": "/usr/bin:/bin", "HOME": str(self.home)},
                user=USER,
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait, timeout=60)
        self.callback(process.terminate)
