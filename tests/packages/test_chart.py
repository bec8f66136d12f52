"""The Helm chart against Kubernetes' schemas. test_image.py runs the pod that it describes."""

import kubernetes_validate
import pytest
import yaml
from chart import SOURCE, helm, render
from installed import CHECKOUT

MONITORING = {
    "enabled": True,
    "existingSecret": "holdfast-viewer",
    "labels": {"release": "prometheus"},
    "tlsConfig": {"serverName": "holdfast.example.test"},
}
UNUSUAL = {
    "replicas": 5,
    "tls": {},
    "allowPlainHttp": True,
    "podDisruptionBudget": {"maxUnavailable": "20%"},
    "podAnnotations": {"note": 'a: "b"\n{{ c }}'},
    "extraEnv": [{"name": "HOLDFAST_POOL_SIZE", "value": "32"}],
    "extraVolumes": [{"name": "oidc", "secret": {"secretName": "oidc"}}],
    "extraVolumeMounts": [{"name": "oidc", "mountPath": "/run/oidc"}],
    "tolerations": [{"key": "infra", "operator": "Exists"}],
}


@pytest.mark.parametrize("kubernetes", ["1.32", "1.37"])
@pytest.mark.parametrize("values", [{}, UNUSUAL], ids=["usual", "unusual"])
def test_its_objects_fit_the_schemas(values, kubernetes):
    linted = helm("lint", "--strict", SOURCE, values=values)
    assert linted.returncode == 0, linted.stdout
    objects = render(release="2026", **values)
    assert set(objects) == {"Deployment", "Service", "PodDisruptionBudget"}
    for it in objects.values():
        assert kubernetes_validate.validate(it, kubernetes, strict=True) == kubernetes


def test_a_database_outage_neither_restarts_a_replica_nor_hides_it():
    objects = render()
    deployment = objects["Deployment"]["spec"]
    (container,) = deployment["template"]["spec"]["containers"]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["httpGet"]["path"] == "/healthz"
    assert (
        deployment["replicas"]
        > objects["PodDisruptionBudget"]["spec"]["maxUnavailable"]
    )
    labels = deployment["template"]["metadata"]["labels"].items()
    assert objects["Service"]["spec"]["selector"].items() <= labels
    assert objects["PodDisruptionBudget"]["spec"]["selector"] == deployment["selector"]


def test_the_packed_chart_has_the_alert_rules_and_their_job(dist):
    objects = render(dist("*.tgz"), release="other", monitoring=MONITORING)
    rules = yaml.safe_load((CHECKOUT / "deploy/prometheus/alerts.yml").read_text())
    assert objects["PrometheusRule"]["spec"] == rules
    monitor = objects["ServiceMonitor"]
    labels = objects["Service"]["metadata"]["labels"]
    assert labels[monitor["spec"]["jobLabel"]] == "holdfast"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= labels.items()
    assert monitor["metadata"]["labels"]["release"] == "prometheus"


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"image": {}}, "image.repository"),
        ({"database": {}}, "database.existingSecret"),
        ({"adminToken": {}}, "adminToken.existingSecret"),
        ({"tls": {}}, "tls.existingSecret"),
        ({"monitoring": {"enabled": True}}, "monitoring.existingSecret"),
        ({"monitoring": MONITORING | {"tlsConfig": {}}}, "monitoring.tlsConfig"),
    ],
)
def test_a_missing_value_is_named(values, name):
    assert f"set {name}" in helm("template", SOURCE, values=values).stderr
