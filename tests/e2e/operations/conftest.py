import pytest
from installed import ADMIN_TOKEN, newcomer, serving


@pytest.fixture
def url(holdfast_bin, tmp_path):
    """A server with an empty database, whose admin holds ADMIN_TOKEN."""
    environment = newcomer(tmp_path) | {"HOLDFAST_ADMIN_TOKEN": ADMIN_TOKEN}
    # Nothing listens on this port.
    environment["HOLDFAST_WEBHOOKS_ALLOW"] = "http://127.0.0.1:1/"
    with serving([holdfast_bin, "serve"], tmp_path, environment) as url:
        yield url
