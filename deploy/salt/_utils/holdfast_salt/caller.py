"""On whose behalf Salt has called one of the modules."""

import inspect
from collections.abc import Mapping
from typing import Any

# The master's workers serve minions' own requests, and salt-ssh stands in for a minion.
_FOR_MINIONS = ("salt.master", "salt.daemons.masterapi", "salt.client.ssh")


def master_options(opts: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give the master's own options. Under salt-ssh, `opts` are the target's."""
    own: Mapping[str, Any] = opts.get("__master_opts__") or opts
    return own


def is_preview(opts: Mapping[str, Any]) -> bool:
    """Say whether the master only looks at a minion, with old or made-up grains.

    A runner has the same options as a worker when a reactor or salt-api starts it,
    so the nearest caller that is either decides.
    """
    frame = inspect.currentframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_FOR_MINIONS):
            return False
        if module == "salt.utils.master" or ".runners." in module:
            return True
        frame = frame.f_back
    return bool(opts.get("__cli") == "salt-run")
