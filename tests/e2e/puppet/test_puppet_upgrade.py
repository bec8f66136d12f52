"""A compiler with the previous release's module and binary asks this build's server."""

import pytest


@pytest.mark.parametrize("classifier", ["enc", "terminus"])
def test_an_old_compiler_is_served(
    lab, holdfast, switch_to, previous_release, classifier
):
    switch_to(classifier, previous_release)
    name = f"old-{classifier}.test"
    lab.agent(name, tier="dev").expect("development", restarts=1)
    holdfast.admin("pin", name, "test")
    status, node = lab.node_request(name, "test")
    assert status == 200 and '"environment":"test"' in node
