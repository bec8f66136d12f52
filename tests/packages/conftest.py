"""What `make dist` has built, and the parts that these tests try it with."""

import shutil
import tempfile
from pathlib import Path

import pytest
from debian_roots import debian_root
from installed import CHECKOUT, run

DIST = CHECKOUT / "target/dist"


@pytest.fixture(scope="session")
def dist():
    """Finds the one file of the release that fits a pattern."""

    def find(pattern):
        (path,) = DIST.glob(pattern)
        return path

    return find


@pytest.fixture(scope="session")
def version(dist):
    return run(dist("holdfast"), "--version").split()[1]


@pytest.fixture
def scratch():
    """Unlike pytest's folders, other users can enter it."""
    folder = Path(tempfile.mkdtemp(prefix="holdfast-packages-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def server_root():
    """Debian 13 with systemd, a kernel and PostgreSQL 17."""
    packages = ["systemd-sysv", "udev", "dbus", "linux-image-cloud-amd64", "adduser"]
    return debian_root("trixie", *packages, "postgresql")


@pytest.fixture
def certificates(scratch):
    """A folder with `ca.crt`, and `tls.crt` and `tls.key` for holdfast.example.test and localhost."""
    folder = scratch / "certificates"
    folder.mkdir()
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    authority = ["-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.crt"]
    run(*request, *authority, cwd=folder)
    run(
        *(*request, "-subj", "/CN=holdfast", "-keyout", "tls.key", "-out", "tls.crt"),
        *("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"),
        *("-addext", "subjectAltName=DNS:holdfast.example.test,DNS:localhost"),
        cwd=folder,
    )
    return folder
