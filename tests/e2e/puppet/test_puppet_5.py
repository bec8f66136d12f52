"""Puppet 5.5 on Debian 11, with its Ruby master."""

import re
import shutil
from pathlib import Path

import pytest
from installed import glibc_needed, run
from puppet_holdfast import Holdfast, assert_setup_needs_no_paths
from puppet_lab import Lab

DEBIAN_11_GLIBC = (2, 31)
CHOSEN, OTHER = "web01.test", "web02.test"


def portable(binary, folder):
    """A debug build needs this machine's glibc, so it gets a copy. A release runs as it is."""
    folder.mkdir()
    copy = Path(shutil.copy(binary, folder))
    if glibc_needed(copy) > DEBIAN_11_GLIBC:
        for library in re.findall(r"(/\S+) \(0x", run("ldd", copy)):
            shutil.copy(library, folder)
        (loader,) = folder.glob("ld-*")
        run("patchelf", "--set-interpreter", loader, copy)
        run("patchelf", "--force-rpath", "--set-rpath", folder, copy)
    return copy


@pytest.fixture(scope="module")
def holdfast(holdfast_bin):
    with Lab(5) as lab:
        lab.up("--enc", str(lab.codedir / "uploading-enc"))
        shutil.copy(Path(__file__).parent / "code/uploading-enc", lab.codedir)
        (lab.dir / "hosts").mkdir()
        for name in (CHOSEN, OTHER):
            conf = lab.dir / f"agents/{name}/conf"
            conf.mkdir(parents=True)
            (conf / "puppet.conf").write_text("[agent]\nenvironment = test\n")
        binary = portable(holdfast_bin, lab.scratch / "bin")
        with Holdfast(lab, binary).running() as holdfast:
            holdfast.admin("cert", "grant", "localhost", "--role", "classifier")
            yield holdfast


def test_a_host_that_its_facts_sent_back_is_found_and_then_stays(holdfast):
    lab = holdfast.lab
    assert lab.enter("puppet", "--version").stdout.startswith("5.5.")
    assert "Make the token" not in holdfast.setup("--watch-only")

    # Every host sits in test. Each time that one is put in development, its next run undoes that.
    lab.agent(OTHER).expect("test", restarts=0)
    lab.agent(CHOSEN).expect("test", restarts=0)
    for _ in range(3):
        (lab.dir / "hosts" / CHOSEN).write_text("development")
        lab.agent(CHOSEN).expect("test", restarts=1)

    assert holdfast.runs(CHOSEN, 4)[0]["path"] == ["test", "development", "test"]
    assert holdfast.admin("nodes", "--names", 'warning = "flipping"') == f"{CHOSEN}\n"
    why = holdfast.admin("why", CHOSEN)
    assert "the catalog request restarted it in test" in why
    assert '"An upload of facts overwrites the assignment"' in why

    holdfast.apply_policy({"default_environment": "test", "groups": []})
    holdfast.admin("pin", CHOSEN, "development")
    assert "uploading-enc` classifies the nodes now" in holdfast.setup()
    for _ in range(3):
        lab.agent(CHOSEN).expect("development", restarts=0)
    lab.agent(OTHER).expect("test", restarts=0)

    last = holdfast.runs(CHOSEN, 7)[0]
    assert (last["outcome"], last["served"]) == ("ok", "development")
    assert holdfast.admin("nodes", "--names", 'warning = "flipping"') == ""
    facts = holdfast.api(f"nodes/{CHOSEN}/facts")["facts"]
    assert facts["agent_specified_environment"] == "test"
    doctor = holdfast.doctor(CHOSEN)
    assert doctor.returncode == 0, doctor.stdout
    assert "`development` (pin), with and without its saved facts" in doctor.stdout
    with holdfast.replica.stopped():
        lab.agent(CHOSEN).expect("development", restarts=0)

    holdfast.setup("--undo")
    lab.agent(CHOSEN).expect("test", restarts=0)


def test_the_module_installs_a_terminus_that_works(holdfast):
    for status in (2, 0):
        applied = holdfast.apply_module("terminus")
        assert applied.returncode == status, applied.stdout + applied.stderr
    holdfast.lab.reload()
    holdfast.admin("pin", name := "web03.test", "development")
    holdfast.lab.agent(name).expect("development", restarts=0)
    assert holdfast.runs(name, 1)[0]["served"] == "development"
    with holdfast.replica.stopped():
        run = holdfast.lab.agent(name, "--environment", "development")
    run.expect("development", restarts=0)


def test_setup_finds_the_packages_own_files(holdfast):
    assert_setup_needs_no_paths(holdfast, "master", reports="store,holdfast")
