"""The modules and Salt's stock adapter against a real holdfast, over TLS."""

import datetime
import shlex
import subprocess

import pytest
from salt_holdfast import Holdfast
from salt_master import Master

PARAMETERS = {"yes": "yes", "mode": "0755", "on": True, "port": 443, "big": 1e21}
POLICY = {
    "saltenvs": {"production": "prod"},
    "groups": [
        {"name": "all", "states": [{"base": "common"}], "parameters": PARAMETERS},
        {
            "name": "live",
            "rule": 'grains.tier = "live"',
            "environment": "production",
            "states": ["role.web"],
        },
    ],
}
LIVE = {"tier": "live"}
PROD_PILLAR = {"holdfast": {"environment": "prod"}}


def make_certificate(folder, name, *options):
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "ec"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("ca", "other-ca"):
        make_certificate(folder, name, "-addext", "keyUsage=keyCertSign")
    leaf = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
    make_certificate(folder, "server", *leaf, "-addext", "subjectAltName=IP:127.0.0.1")
    make_certificate(folder, "salt-master", *leaf)
    return folder


@pytest.fixture(scope="module")
def holdfast(holdfast_bin, certificates):
    with Holdfast(holdfast_bin, certificates) as server:
        assert server.api("PUT", "policy", POLICY) is not None
        yield server


@pytest.fixture
def master(tmp_path, holdfast, certificates):
    master = Master(tmp_path, holdfast.url, ca_file=str(certificates / "ca.pem"))
    master.token_file.write_text(holdfast.classifier_token)
    return master


def test_top_answers_from_the_grains_that_pillar_reported(master):
    assert master.top(id="new1") == {"base": ["holdfast-awaiting-grains"]}
    about = {"environment": "prod", "source": "rule", "stale": False}
    assert master.pillar("new1", grains=LIVE) == {**PARAMETERS, "holdfast": about}
    states = master.top(id="new1", pillar=PROD_PILLAR)
    assert states == {"base": ["common"], "prod": ["role.web"]}


def test_runner_preview_is_no_check_in(master, holdfast):
    holdfast.api("PUT", "nodes/unborn/pin", {"environment": "production"})
    preview = master.pillar("unborn", __cli="salt-run")
    assert preview["holdfast"]["environment"] == "prod"
    node = holdfast.api("GET", "nodes/unborn")
    assert (node["status"], node["served"]) == ("expected", None)


def test_client_certificate_counts_once_it_has_a_role(master, holdfast, certificates):
    master.opts["holdfast"] |= {
        "token_file": None,
        "cert_file": str(certificates / "salt-master.pem"),
        "key_file": str(certificates / "salt-master.key"),
    }
    assert "the request was refused with status 40" in master.error()
    holdfast.api("POST", "certificates", {"name": "salt-master", "role": "classifier"})
    assert master.pillar()["holdfast"]["environment"] == "base"


@pytest.mark.parametrize(
    ("setting", "file", "message"),
    [
        ("ca_file", "other-ca.pem", "certificate verify failed"),
        ("ca_file", "ca.key", "set `ca_file` to a readable PEM file"),
        ("cert_file", "salt-master.pem", "set `cert_file` and `key_file`"),
    ],
)
def test_wrong_certificates_are_named(master, certificates, setting, file, message):
    master.opts["holdfast"][setting] = str(certificates / file)
    assert message in master.error()


def test_wrong_token_fails_despite_a_last_answer(master):
    assert "_errors" not in master.pillar()
    master.token_file.write_text("not-the-token")
    assert "status 401" in master.error()


@pytest.mark.parametrize(
    "minion_id", ["web 2", "nœud-é", "o'brien", "w*", "-x", "a%41"]
)
def test_illegal_id_is_refused_by_name(master, minion_id):
    prefix, reason = master.error(minion_id).split("status 400: ")
    assert f"`{minion_id}`" in prefix
    assert f"`{minion_id}`" in reason


def test_second_spelling_of_an_id_is_refused(master):
    assert "_errors" not in master.pillar("case1")
    assert "status 409" in master.error("CASE1")


def test_odd_grains_are_stored(master, holdfast):
    pairs = {
        "nan": (float("nan"), "nan"),
        "bytes": (b"caf\xe9", "caf\ufffd"),
        "nul": ("a\0b", "a\ufffdb"),
        "surrogate": ("\udce9", "\ufffd"),
        "date": (datetime.date(2026, 1, 5), "2026-01-05"),
        "keys": ({1: (True, None), b"k": {2, 1}}, {"1": [True, None], "k": [1, 2]}),
        "huge": (10**30, 10**30),
    }
    grains = {name: sent for name, (sent, _) in pairs.items()}
    assert "_errors" not in master.pillar("odd1", grains=grains)
    stored = holdfast.api("GET", "nodes/odd1/facts")["grains"]
    assert stored == {name: kept for name, (_, kept) in pairs.items()}


def test_oversized_grains_are_refused_despite_a_last_answer(master):
    assert "_errors" not in master.pillar("big1")
    assert "status 413" in master.error("big1", grains={"blob": "x" * (33 << 20)})


def test_stock_adapter_gets_the_minions_own_environment(master, holdfast, monkeypatch):
    master.pillar("stock1", grains=LIVE)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(holdfast.folder))
    command = [holdfast.binary, "ext-nodes", "--url", holdfast.url]
    command += ["--token-file", master.token_file]
    command += ["--ca-file", master.opts["holdfast"]["ca_file"]]
    monkeypatch.setenv("XDG_CACHE_HOME", str(master.cache_dir))
    master.opts["master_tops"] = {"ext_nodes": shlex.join(map(str, command))}
    assert master.top("ext_nodes", id="stock1") == {"prod": ["role.web"]}


@pytest.mark.parametrize(
    ("remotes", "is_refused"),
    [
        (["__env__ https://git.example.test/pillar"], True),
        ([{"main https://git.example.test/pillar": [{"env": "__env__"}]}], True),
        (["__env__ file:///pillar", "prod file:///pillar"], False),
    ],
)
def test_git_pillars_placeholder_fails_a_run_outside_base(master, remotes, is_refused):
    options = {"grains": {"id": "git1", **LIVE}, "ext_pillar": [{"git": remotes}]}
    errors = master.pillar("git1", **options).get("_errors", [])
    assert ("`__env__` in git_pillar" in "".join(errors)) == is_refused
