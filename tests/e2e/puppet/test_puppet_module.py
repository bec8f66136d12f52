"""The class `holdfast::compiler`, which also sets up the server for the other tests."""

import re


def test_a_second_run_changes_nothing(holdfast, mode):
    again = holdfast.apply_module(mode)
    assert again.returncode == 0, again.stdout + again.stderr


def test_the_timers_command_refreshes_this_modes_answers(lab, holdfast, mode):
    name = f"refresh-{mode}.test"
    holdfast.admin("pin", name, "test")
    lab.issue_certificate(name)
    assert lab.node_request(name, "test")[0] == 200
    holdfast.admin("pin", name, "development")
    holdfast.admin("enc", name)

    config = lab.scratch / "etc/client.toml"
    lab.run(holdfast.binary, "cache", "refresh", "--config", config)
    with holdfast.replica.stopped():
        status, node = lab.node_request(name, "development")
    assert status == 200 and '"environment":"development"' in node


def test_the_units_are_valid_and_services_are_managed(lab, holdfast, tmp_path):
    (tmp_path / "puppet.conf").write_text("[server]\nreports = store\n")
    places = {"confdir": tmp_path, "unit_dir": tmp_path, "config_dir": tmp_path / "etc"}
    planned = holdfast.apply_module("enc", "--noop", manage_services=True, **places)
    for step in ("restart Puppet Server", "reload systemd"):
        assert re.search(f"{step}.*Would have triggered 'refresh'", planned.stdout)

    applied = holdfast.apply_module("enc", "--show_diff", token="s3cret", **places)
    assert applied.returncode == 2 and "s3cret" not in applied.stdout
    token = tmp_path / "etc/compiler.token"
    assert (token.read_text(), token.stat().st_mode & 0o777) == ("s3cret", 0o600)
    assert f'token_file = "{token}"' in (tmp_path / "etc/client.toml").read_text()

    assert "reports = store,holdfast" in (tmp_path / "puppet.conf").read_text()
    holdfast.apply_module("enc", reports=False, **places)
    assert "reports = store\n" in (tmp_path / "puppet.conf").read_text()

    units = sorted(tmp_path.glob("holdfast-cache-refresh.[st]*[er]"))
    verified = lab.run("systemd-analyze", "verify", *units)
    assert len(units) == 2 and "holdfast" not in verified.stderr


def test_the_rule_for_class_lists_is_one_line_that_comes_and_goes(holdfast, tmp_path):
    (tmp_path / "puppet.conf").touch()
    rules = tmp_path / "auth.conf"
    rules.write_text(stock := "authorization: {version: 1, rules: []}")
    places = {"confdir": tmp_path, "config_dir": tmp_path / "etc", "auth_conf": rules}
    for readers in [["one.test"], ["one.test", "two.test"]]:
        holdfast.apply_module("watch", class_readers=readers, **places)
    first, added = rules.read_text().splitlines()
    assert first == stock and 'allow: ["one.test", "two.test"]' in added
    holdfast.apply_module("watch", class_readers=[], **places)
    assert rules.read_text().strip() == stock
