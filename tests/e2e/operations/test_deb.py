"""The .deb, and the systemd unit in it."""

import gzip
import os
import re
import shlex
import shutil
import socket
import subprocess

import pytest
from installed import (
    CHECKOUT,
    assert_classifies_a_pinned_node,
    newcomer,
    run,
    serving,
)

UNIT = "lib/systemd/system/holdfast.service"

# dpkg works on throwaway overlays, in a mount namespace, so this machine is left as it was.
INSTALL_AND_PURGE = """
mount -t tmpfs none "$1"
for dir in etc usr var; do
    mkdir "$1/$dir" "$1/$dir.work"
    mount -t overlay none -o "lowerdir=/$dir,upperdir=$1/$dir,workdir=$1/$dir.work" /$dir
done
mount -t tmpfs none /run
dpkg --no-triggers --install "$2"
dpkg --no-triggers --install "$2"
id holdfast
test -e /etc/holdfast/server.toml
systemd-analyze verify --man=no /lib/systemd/system/holdfast*
if systemctl is-enabled holdfast; then exit 1; fi
mkdir -p /var/lib/holdfast/postgres
dpkg --no-triggers --purge holdfast
test ! -e /usr/bin/holdfast
test ! -e /etc/holdfast/server.toml
test -d /var/lib/holdfast/postgres
"""


@pytest.fixture(scope="module")
def package(holdfast_bin, tmp_path_factory):
    environment = os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"}
    output = tmp_path_factory.mktemp("deb")
    return run(
        CHECKOUT / "deploy/deb/build", holdfast_bin, output, env=environment
    ).strip()


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", package, root)
    # As postinst does.
    shutil.copy(root / "usr/share/holdfast/server.toml", root / "etc/holdfast")
    return root


def unit_command(root):
    lines = (root / UNIT).read_text().splitlines()
    (start,) = [x.removeprefix("ExecStart=") for x in lines if "ExecStart=" in x]
    return [f"{root}{x}" if x.startswith("/") else x for x in shlex.split(start)]


def test_the_packaged_binary_classifies_a_node(root, tmp_path):
    assert_classifies_a_pinned_node(root / "usr/bin/holdfast", tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run dpkg --install")
def test_dpkg_installs_upgrades_and_purges_it_but_keeps_the_data(package, tmp_path):
    script = ["sh", "-exc", INSTALL_AND_PURGE, "sh", tmp_path, package]
    assert "has been kept" in run("unshare", "--mount", *script)


def test_the_manual_and_completions_know_the_commands(root):
    page = (root / "usr/share/man/man1/holdfast-serve.1.gz").read_bytes()
    assert rb"\-\-database\-url" in gzip.decompress(page)
    complete = """source "$0"; COMP_WORDS=(holdfast ser); COMP_CWORD=1
        _holdfast holdfast ser holdfast; echo "${COMPREPLY[@]}" """
    script = root / "usr/share/bash-completion/completions/holdfast"
    assert run("bash", "-c", complete, script) == "serve\n"


def test_the_manuals_links_lead_to_installed_files(root):
    folder = root / "usr/share/doc/holdfast"
    for page in [folder / "README.md", *folder.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_systemd_accepts_the_unit_and_rates_it_well(root, tmp_path):
    unit = tmp_path / "holdfast.service"
    unit.write_text((root / UNIT).read_text().replace("=/usr/bin", f"={root}/usr/bin"))
    verify = ["systemd-analyze", "verify", "--man=no", unit]
    verdict = subprocess.run(verify, check=True, capture_output=True, text=True)
    assert "holdfast" not in verdict.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_unit_does_not_guess_its_database(root, tmp_path):
    refused = subprocess.run(
        unit_command(root),
        env=newcomer(tmp_path),
        check=False,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert refused.returncode == 2
    assert "no database is chosen" in refused.stderr


def test_the_unit_is_told_when_the_server_is_ready(root, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0holdfast-test-{os.getpid()}")
        manager.settimeout(60)
        environment = newcomer(tmp_path) | {
            "NOTIFY_SOCKET": f"@holdfast-test-{os.getpid()}",
            "HOLDFAST_DATA_DIR": str(tmp_path / "state"),
        }
        with serving(unit_command(root), tmp_path, environment):
            assert manager.recv(100) == b"READY=1"
