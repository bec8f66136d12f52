"""The .deb under a real systemd, from the released package to this one."""

import shutil

import pytest
from builds import PREVIOUS_RELEASE, build_release
from installed import run
from virtual_machine import VirtualMachine

HOLDFAST = "holdfast --token-file /var/lib/holdfast/token"
CHOOSE_DATABASE = "sed -i 's/^#data_dir/data_dir/' /etc/holdfast/server.toml"
# Puppet Server's files and a unit of its name. The real one would take many minutes to start here.
COMPILER = """
adduser --system --group puppet
install -d -o puppet /var/lib/puppetserver
mkdir -p /etc/puppet/code/environments/production /etc/puppet/code/environments/development
echo '[server]' >/etc/puppet/puppet.conf
systemd-run --unit puppetserver sleep infinity
"""


@pytest.fixture
def machine(server_root, dist, scratch):
    files = scratch / "files"
    released = build_release(PREVIOUS_RELEASE)
    package = run(released.source / "deploy/deb/build", released.binary, scratch)
    files.mkdir()
    shutil.copy(package.strip(), files / "released.deb")
    shutil.copy(dist("*.deb"), files / "new.deb")
    with VirtualMachine(server_root, files, scratch) as machine:
        yield machine


def show(machine, unit, name):
    return machine.run(f"systemctl show --value --property {name} {unit}").strip()


def assert_serves_the_pin(machine):
    assert '"development"' in machine.run(
        f"{HOLDFAST} enc mill1 --timeout 60s --cache-dir $(mktemp -d)"
    )


def test_it_starts_classifies_restarts_and_upgrades(machine, version):
    machine.run("dpkg --install /mnt/released.deb")
    machine.run(CHOOSE_DATABASE)
    machine.run("systemctl enable --now holdfast")
    machine.run(f"{HOLDFAST} pin mill1 development --reason 'a test'")
    assert_serves_the_pin(machine)

    upgrade = machine.run("apt-get install --yes /mnt/new.deb")
    assert f"Unpacking holdfast ({version}) over (0.1.0)" in upgrade
    assert f'"version":"{version}"' in machine.run(
        "journalctl --unit holdfast --grep listening"
    )
    assert_serves_the_pin(machine)

    machine.run("systemctl restart holdfast")
    assert_serves_the_pin(machine)
    crashed = show(machine, "holdfast", "MainPID")
    assert machine.run(f"stat --format %U /proc/{crashed}") == "holdfast\n"
    machine.run(
        f"kill -9 {crashed}; sleep 1; until systemctl -q is-active holdfast; do sleep 1; done"
    )
    assert_serves_the_pin(machine)
    machine.reboot()
    assert_serves_the_pin(machine)

    # The manual's steps for a backup and a restore.
    machine.run("holdfast backup /root/holdfast.dump && systemctl stop holdfast")
    machine.run("mv /var/lib/holdfast/postgres /var/lib/holdfast/postgres.old")
    machine.run("holdfast restore /root/holdfast.dump && systemctl start holdfast")
    assert_serves_the_pin(machine)

    machine.run(" && ".join(COMPILER.strip().splitlines()))
    before = show(machine, "puppetserver", "MainPID")
    assert "Restarted puppetserver.service" in machine.run(
        f"{HOLDFAST} setup puppet --yes"
    )
    assert show(machine, "puppetserver", "MainPID") not in (before, "0")

    machine.run("dpkg --purge holdfast && test -d /var/lib/holdfast/postgres")
    assert show(machine, "holdfast", "ActiveState") == "inactive"

    # A new installation chooses no database by itself.
    machine.run("rm -r /var/lib/holdfast && dpkg --install /mnt/new.deb")
    machine.run("systemctl start holdfast", status=1)
    assert show(machine, "holdfast", "ExecMainStatus") == "2"
    machine.run(f"{CHOOSE_DATABASE} && systemctl start holdfast")
    assert '"production"' in machine.run(f"{HOLDFAST} enc mill1")
