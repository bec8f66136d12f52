"""Certificates from a real Puppet CA. Every other test classifies over mutual TLS."""

import shutil

import pytest
from puppet_holdfast import wait_for


def test_an_agents_and_a_revoked_certificate_are_refused(lab, holdfast, tmp_path):
    name = "spare.test"
    lab.issue_certificate(name)

    def classify():
        return lab.run(
            *(holdfast.binary, "enc", "--url", holdfast.replica.url, name),
            *("--ssldir", lab.ssldir_of(name), "--cache-dir", tmp_path / "cache"),
            check=False,
        )

    ordinary = classify()
    assert (ordinary.returncode, ordinary.stdout) == (1, "")
    assert name in ordinary.stderr and "role" in ordinary.stderr

    holdfast.admin("cert", "grant", name, "--role", "classifier")
    assert "classes" in classify().stdout

    path = f"/puppet-ca/v1/certificate_status/{name}"
    assert lab.request(path, method="PUT", body={"desired_state": "revoked"})[0] == 204
    shutil.copy(lab.dir / "server/ca/ca_crl.pem", lab.ssldir / "crl.pem")
    wait_for("the new revocation list", lambda: "Revoked" in classify().stderr)
    shutil.rmtree(tmp_path / "cache")
    revoked = classify()
    assert revoked.returncode != 0 and revoked.stdout == ""


@pytest.mark.parametrize("mode", ["terminus"], indirect=True)
def test_the_terminus_takes_a_token_and_a_refusal_is_final(lab, holdfast, mode):
    settings = lab.confdir / "holdfast.yaml"
    original = settings.read_text()
    token = holdfast.admin("token", "create", "terminus", "--role", "classifier")

    def ask(text, token=token):
        settings.write_text(f"\ufeff{text}\r\n")
        (lab.confdir / "token").write_text(token)
        return lab.node_request("localhost", "test")

    with_token = f"url: {holdfast.primary.url}/\r\ntoken_file: token"
    holdfast.admin("pin", "localhost", "test")
    try:
        assert ask(with_token)[0] == 200
        assert "holdfast refused to classify" in ask(with_token, token="wrong")[1]
        assert "unknown setting `urls`" in ask("urls: []")[1]
    finally:
        settings.write_text(original)
