"""The alert rules, against promtool and against what the server really exports."""

import re
from pathlib import Path

from installed import CHECKOUT, call, run

RULES = CHECKOUT / "deploy/prometheus/alerts.yml"


def test_promtool_accepts_the_rules_and_each_fires_when_it_should():
    run("promtool", "check", "rules", RULES)
    run("promtool", "test", "rules", Path(__file__).with_name("alerts.test.yml"))


def test_every_series_that_a_rule_reads_is_exported(url):
    call("GET", f"{url}/node/mill1")
    call("POST", f"{url}/node/mill1", {"facts": {"tier": "web"}})
    webhook = {"name": "chat", "url": "http://127.0.0.1:1/", "kinds": ["pin"]}
    call("POST", f"{url}/api/v1/webhooks", webhook)
    exported = call("GET", f"{url}/metrics").splitlines()
    selectors = re.findall(r'(holdfast_\w+)(?:\{(\w+)=~?"(.*?)"\})?', RULES.read_text())
    assert selectors
    for name, label, values in selectors:
        series = [x for x in exported if re.match(rf"{name}[{{ ]", x)]
        assert series, name
        for value in filter(None, values.split("|")):
            assert any(f'{label}="{value}"' in x for x in series), (name, value)
