"""The private database on a file system that really fills."""

import contextlib
import json
import os
import urllib.error
from pathlib import Path

from installed import ADMIN_TOKEN, call, eventually, newcomer, running

ON_SMALL_DISK = (
    'mount -t tmpfs -o size=120m small "$1" && exec "$2" serve --data-dir "$1/it"'
)


def is_ready(url):
    try:
        return call("GET", f"{url}/readyz") == "ok\n"
    except urllib.error.HTTPError:
        return False


def report(url, tier):
    # Large and random, so that it needs new pages.
    facts = {"tier": tier, "noise": os.urandom(200_000).hex()}
    body = {"facts": facts, "collected_in": tier}
    return json.loads(call("POST", f"{url}/node/n?format=json", body))["environment"]


def test_a_full_disk_is_an_outage_until_there_is_room(holdfast_bin, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", "--mount", *as_user, "sh", "-c", ON_SMALL_DISK]
    command += ["sh", disk, holdfast_bin]
    variables = newcomer(tmp_path) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    with running(command, tmp_path, variables) as (server, url):
        policy = {"groups": [{"name": "all", "environment_from": "facts.tier"}]}
        call("PUT", f"{url}/api/v1/policy", policy)
        assert report(url, "before") == "before"

        filler = Path(f"/proc/{server.pid}/root{disk}/filler")
        with contextlib.suppress(OSError):
            filler.write_bytes(bytes(120 << 20))
        assert report(url, "meanwhile") == "before"
        eventually("the alarm", lambda: not is_ready(url))
        assert "holdfast_database_up 0\n" in call("GET", f"{url}/metrics")
        assert "No space left on device" in (tmp_path / "serve.log").read_text()

        filler.unlink()
        eventually("recovery", lambda: is_ready(url))
        assert report(url, "after") == "after"
