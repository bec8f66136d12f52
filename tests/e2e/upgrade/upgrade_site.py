"""One database, and servers of either build on it."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from installed import ADMIN_TOKEN, call, newcomer, run, serving


class Server:
    def __init__(self, site, binary, url):
        self.site, self.binary, self.url = site, binary, url

    def call(self, method, path, document=None):
        return json.loads(call(method, self.url + path, document) or "null")

    def get(self, path):
        return self.call("GET", path)

    def text(self, path):
        return call("GET", self.url + path)

    def report(self, name, facts, **more):
        return self.call("POST", f"/node/{name}?format=json", {"facts": facts} | more)

    def environment(self, name):
        return self.get(f"/node/{name}?format=json")["environment"]

    def cli(self, *arguments, binary=None, token=ADMIN_TOKEN):
        """Runs a command of this server's own build, or of another."""
        caller = {"HOLDFAST_URL": self.url, "HOLDFAST_TOKEN": token}
        return self.site.run(binary or self.binary, *arguments, **caller)


class Site:
    """A home folder with a private database."""

    def __init__(self):
        # Under root, Postgres runs as another user, who cannot enter pytest's folders.
        self.home = Path(tempfile.mkdtemp(prefix="holdfast-upgrade-"))
        self.home.chmod(0o755)
        self.data = self.home / "state"
        self.database_url = (
            f"postgres:///postgres?host={self.data}/postgres&user=holdfast"
        )
        self.variables = newcomer(self.home) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.home)

    def run(self, *command, **variables):
        options = {"cwd": self.home, "stdin": subprocess.DEVNULL}
        return run(*command, env=self.variables | variables, **options)

    def write(self, name, content):
        path = self.home / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def serve(self, binary):
        """The server that runs the database."""
        return self._serve(binary, "--data-dir", self.data)

    def replica(self, binary):
        return self._serve(binary, "--database-url", self.database_url)

    @contextlib.contextmanager
    def _serve(self, binary, *options):
        logs = Path(tempfile.mkdtemp(dir=self.home))
        with serving([binary, "serve", *options], logs, self.variables) as url:
            yield Server(self, binary, url)
