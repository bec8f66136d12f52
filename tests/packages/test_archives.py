"""The binary, the tarballs and the checksums."""

import json

import yaml
from installed import CHECKOUT, assert_classifies_a_pinned_node, glibc_needed, run
from puppet_lab import Lab


def test_the_binary_needs_nothing_newer_than_glibc_2_17(dist):
    assert glibc_needed(dist("holdfast")) <= (2, 17)


def test_the_checksums_cover_every_file(dist):
    folder = dist("SHA256SUMS").parent
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=folder).splitlines()
    assert sorted(checked) == sorted(f"{x.name}: OK" for x in folder.glob("holdfast*"))
    assert len(checked) == 6


def test_the_tarballs_binary_classifies_a_node(dist, tmp_path):
    run("tar", "-xf", dist("*-linux.tar.gz"), "--strip-components=1", cwd=tmp_path)
    assert_classifies_a_pinned_node(tmp_path / "bin/holdfast", tmp_path)


def test_the_deb_installs_and_starts_on_debian_11(dist, version):
    with Lab(5) as lab:
        lab.up()
        lab.enter("dpkg", "--install", dist("*.deb"))
        assert lab.enter("holdfast", "--version").stdout == f"holdfast {version}\n"


def test_the_module_and_the_chart_have_the_binarys_version(version):
    module = json.loads((CHECKOUT / "deploy/puppet/holdfast/metadata.json").read_text())
    chart = yaml.safe_load((CHECKOUT / "deploy/helm/holdfast/Chart.yaml").read_text())
    assert module["version"] == chart["version"] == chart["appVersion"] == version


def test_puppet_installs_the_module_and_compiles_its_class(dist):
    with Lab(8) as lab:
        lab.up()
        module = dist("holdfast-holdfast-*.tar.gz")
        lab.enter("puppet", "module", "install", "--ignore-dependencies", module)
        manifest = "class { 'holdfast::compiler': urls => ['https://localhost:8144'] }"
        planned = lab.enter("puppet", "apply", "--noop", "--execute", manifest)
    assert "holdfast.yaml]/ensure: defined content" in planned.stdout, planned.stdout
