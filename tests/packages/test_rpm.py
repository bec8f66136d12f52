"""The RPM, in an empty root and then beside the glibc of Enterprise Linux 7."""

import os
import shutil
import socket
import struct
import subprocess
import threading

import pytest
from debian_roots import debian_root
from installed import ADMIN_TOKEN, CHECKOUT, newcomer, run, serving

OLD_GLIBC = CHECKOUT / ".venv/conda/x86_64-conda-linux-gnu/sysroot/lib64"
NAME = "holdfast.example.test"
# What rpm 4.11 can do.
OLD_FEATURES = {
    "CompressedFileNames",
    "FileDigests",
    "PayloadFilesHavePrefix",
    "PayloadIsXz",
}


@pytest.fixture
def root(dist, scratch):
    """It lacks the shell and the glibc that the package depends on."""
    root = scratch / "root"
    run("rpm", "--root", root, "--install", "--nodeps", "--noscripts", dist("*.rpm"))
    return root


@pytest.fixture
def name_server():
    """The loopback address of a DNS server that gives 127.0.0.1 for every name."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.81.44.53", 53))

        def answer():
            while (received := server.recvfrom(512))[0]:
                query, client = received
                wants_ipv4 = query[-4:-2] == b"\0\1"
                header = query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0)
                record = struct.pack("!3HIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 1)
                server.sendto(header + query[12:] + record * wants_ipv4, client)

        thread = threading.Thread(target=answer)
        thread.start()
        yield server.getsockname()[0]
        server.sendto(b"", server.getsockname())
        thread.join()


def test_it_installs_whole_and_asks_only_for_what_every_system_has(root, dist):
    query = ["rpm", "--root", root, "--query", "holdfast"]
    assert run("rpm", "--root", root, "--verify", "--nodeps", "holdfast") == ""
    assert run(*query, "--configfiles") == "/etc/holdfast/server.toml\n"
    assert (root / "usr/lib/systemd/system/holdfast.service").is_file()
    assert (root / "usr/bin/holdfast").stat().st_mode == 0o100755

    needs = {line.split()[0] for line in run(*query, "--requires").splitlines()}
    needs -= {f"rpmlib({feature})" for feature in OLD_FEATURES}
    needs = {x for x in needs if x.split("(")[0] not in os.listdir(OLD_GLIBC)}
    assert needs - {"rtld(GNU_HASH)"} == {"/bin/sh", "config(holdfast)", "shadow-utils"}


def test_on_glibc_2_17_it_resolves_names_and_trusts_the_systems_authorities(
    root, dist, certificates, name_server, scratch
):
    shutil.copytree(OLD_GLIBC, root / "lib64", symlinks=True)
    (root / "etc/nsswitch.conf").write_text("hosts: files dns\n")
    (root / "etc/resolv.conf").write_text(f"nameserver {name_server}\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    settings = newcomer(scratch) | {
        "HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN,
        "HOLDFAST_TLS_CERT": str(certificates / "tls.crt"),
        "HOLDFAST_TLS_KEY": str(certificates / "tls.key"),
    }
    with serving([dist("holdfast"), "serve"], scratch, settings) as url:

        def enc(host):
            command = [shutil.which("chroot"), root, "holdfast", "enc", "mill1"]
            caller = {
                "HOLDFAST_URL": url.replace("127.0.0.1", host),
                "HOLDFAST_TOKEN": ADMIN_TOKEN,
            }
            return subprocess.run(
                command, env=caller, check=False, capture_output=True, text=True
            )

        bundle = root / "etc/pki/tls/certs/ca-bundle.crt"
        bundle.parent.mkdir(parents=True)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", bundle)
        assert "authority" in enc(NAME).stderr
        shutil.copy(certificates / "ca.crt", bundle)
        for host in (NAME, "localhost"):
            answer = enc(host)
            assert '"production"' in answer.stdout, answer.stderr


def test_its_scripts_make_the_user_and_keep_the_settings_and_the_data(dist, scratch):
    root = scratch / "root"
    run("cp", "--archive", debian_root("trixie", "passwd"), root)
    rpm = ["rpm", "--root", root, "--nodeps"]
    run(*rpm, "--install", dist("*.rpm"))
    data = run("chroot", root, "stat", "--format=%U %G %a", "/var/lib/holdfast")
    assert data == "holdfast holdfast 700\n"

    settings = root / "etc/holdfast/server.toml"
    settings.write_text(mine := 'data_dir = "/var/lib/holdfast"\n')
    run(*rpm, "--upgrade", "--replacepkgs", dist("*.rpm"))
    assert settings.read_text() == mine
    run(*rpm, "--erase", "holdfast")
    assert not (root / "usr/bin/holdfast").exists()
    assert (root / "var/lib/holdfast").is_dir()
