"""What can be checked of the container files without an engine."""

import json
import re

import yaml
from installed import ADMIN_TOKEN, CHECKOUT, newcomer, run, serving

CONTAINER = CHECKOUT / "deploy/container"


def instructions(keyword):
    text = (CONTAINER / "Containerfile").read_text()
    return re.findall(rf"^{keyword} (.*)$", text, re.MULTILINE)


def test_the_image_is_given_every_file_that_the_build_reads():
    copies = [x.split()[:-1] for x in instructions("COPY") if "--from" not in x]
    copied = [CHECKOUT / name for names in copies for name in names]
    assert all(path.exists() for path in copied)
    _, read = (CHECKOUT / "target/debug/holdfast.d").read_text().split(": ", 1)
    for name in re.split(r"(?<!\\) ", read.strip()):
        path = (CHECKOUT / name.replace("\\ ", " ")).resolve()
        assert any(path.is_relative_to(source) for source in copied), path


def test_the_server_accepts_the_command_and_variables_of_compose(
    holdfast_bin, tmp_path
):
    compose = yaml.safe_load((CONTAINER / "compose.yaml").read_text())
    variables = compose["services"]["holdfast"]["environment"] | {
        "HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN,
        "HOLDFAST_DATABASE_URL": "",
        "HOLDFAST_DATA_DIR": str(tmp_path / "state"),
    }
    (arguments,) = instructions("CMD")
    environment = newcomer(tmp_path) | variables
    with serving([holdfast_bin, *json.loads(arguments)], tmp_path, environment) as url:
        caller = {"HOLDFAST_URL": url, "HOLDFAST_TOKEN": ADMIN_TOKEN}
        answer = run(holdfast_bin, "enc", "mill1", env=newcomer(tmp_path) | caller)
    assert "production" in answer
