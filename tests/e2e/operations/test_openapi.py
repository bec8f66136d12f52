"""Schemathesis finds no server error, and no response that openapi.yaml does not describe."""

import os
import sys
from pathlib import Path

from installed import ADMIN_TOKEN, CHECKOUT, call, run

POLICY = {
    "sensitive": ["*password*"],
    "groups": [
        {"name": "all", "classes": ["base"], "parameters": {"password": "secret"}},
        {"name": "web", "rule": "facts.tier = 'web'", "environment": "canary"},
    ],
}
HOOKS = """
import schemathesis
schemathesis.serializer.alias("application/x-ndjson", "application/json")
"""
SETTINGS = """
hooks = "hooks"

# No schema can say that a rule must parse, or that an expiry must lie ahead.
[checks.positive_data_acceptance]
enabled = false

# On a quick machine its wrong tokens pass the limit of failed logins. `api::roles` tests every route's refusals.
[checks.ignored_auth]
enabled = false

# Its own list lacks 413, the answer to a list that is too long.
[checks.negative_data_rejection]
expected-statuses = ["4xx"]

# Generated names match no node, so half of the requests are about one that exists.
[dictionaries.nodes]
values = ["web1", "mill1"]

[parameters]
"path.name" = { dictionary = "nodes", probability = 0.5 }

# Or it would find its own token in the list, and revoke or rotate it.
[[operations]]
include-path-regex = "^/api/v1/tokens/"
parameters = { name = "spare" }

# An import succeeds, and lists the reports that it skipped.
[[operations]]
include-path-regex = "^/api/v1/import/(facts|grains)$"
checks.negative_data_rejection.enabled = false
"""


def test_the_server_keeps_to_its_specification(url, tmp_path):
    call("PUT", f"{url}/api/v1/policy", POLICY)
    call("POST", f"{url}/node/web1", {"facts": {"tier": "web"}})
    call("POST", f"{url}/minion/web1", {"grains": {"os": "Debian"}})
    call("PUT", f"{url}/api/v1/nodes/mill1/pin", {"environment": "test"})
    call("POST", f"{url}/api/v1/tokens", {"name": "spare", "role": "viewer"})
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    (tmp_path / "hooks.py").write_text(HOOKS)
    report = run(
        Path(sys.executable).with_name("schemathesis"),
        *("run", CHECKOUT / "openapi.yaml", "--url", url, "--no-color"),
        *("--header", f"Authorization: Bearer {ADMIN_TOKEN}"),
        *("--continue-on-failure", "--suppress-health-check", "all"),
        *("--phases", os.environ.get("FUZZ_PHASES", "coverage,fuzzing")),
        *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "10")),
        *("--seed", os.environ.get("FUZZ_SEED", "1")),
        cwd=tmp_path,
    )
    print(report)
    # Had it revoked its own token, it would have seen nothing but refusals.
    assert "admin" in call("GET", f"{url}/whoami")
