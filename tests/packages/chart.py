"""The Helm chart, rendered."""

import json
import subprocess

import yaml
from installed import CHECKOUT

HELM = CHECKOUT / ".venv/conda/bin/helm"
SOURCE = CHECKOUT / "deploy/helm/holdfast"
REQUIRED = {
    "image": {"repository": "registry.example.test/holdfast"},
    "database": {"existingSecret": "holdfast-database"},
    "adminToken": {"existingSecret": "holdfast-admin"},
    "tls": {"existingSecret": "holdfast-tls", "caKey": "ca.crt"},
}


def helm(*arguments, values):
    command = [HELM, *arguments, "--values", "-"]
    options = {"input": json.dumps(REQUIRED | values), "capture_output": True}
    return subprocess.run(command, check=False, text=True, **options)


def render(chart=SOURCE, release="holdfast", **values):
    """The objects, by kind."""
    done = helm("template", release, chart, values=values)
    assert done.returncode == 0, done.stderr
    return {it["kind"]: it for it in yaml.safe_load_all(done.stdout) if it}
