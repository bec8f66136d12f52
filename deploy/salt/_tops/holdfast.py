"""master_tops: the states that holdfast gives a minion, by environment.

Salt swallows exceptions from here and runs the top file alone. So a failure is
returned as a state that does not exist: Salt stops, and shows its name.
"""

import logging
import re
from collections.abc import Mapping
from typing import Any

from holdfast_salt import caller, lookup
from holdfast_salt.errors import HoldfastError, one_line
from holdfast_salt.settings import ForcedEnvironments, Settings

log = logging.getLogger(__name__)

# Salt's loader supplies the master's options.
__opts__: Mapping[str, Any]

_LOOKUP_FAILED = "lookup failed see the master log"


def top(opts: Mapping[str, Any], **_kwargs: object) -> dict[str, list[str]]:
    """Return states by environment. `opts` is the minion's word, so only read."""
    minion_id = str(opts.get("id"))
    try:
        settings = Settings.from_opts(caller.master_options(__opts__))
        answer = lookup.classify(
            settings, minion_id, dry_run=caller.is_preview(__opts__)
        )
        if answer.environment is None:
            return _stop("awaiting grains")
        objection = _objection(settings, opts, answer.environment)
    except HoldfastError as error:
        log.error("holdfast: minion `%s`: %s", one_line(minion_id), error)  # noqa: TRY400
        return _stop(_LOOKUP_FAILED)
    except Exception:
        log.exception("holdfast: minion `%s`: lookup failed", one_line(minion_id))
        return _stop(_LOOKUP_FAILED)
    return _stop(objection) if objection else answer.states


def _objection(
    settings: Settings, opts: Mapping[str, Any], environment: str
) -> str | None:
    if settings.forced_environments is not ForcedEnvironments.ALLOW:
        for option in ("saltenv", "pillarenv"):
            asked = opts.get(option)
            if asked and asked != environment:
                return f"refuses {option} {asked} for a minion in {environment}"
    about = (opts.get("pillar") or {}).get("holdfast")
    if not isinstance(about, Mapping) or "environment" not in about:
        return "pillar is missing check ext_pillar on the master"
    if about["environment"] != environment:
        return f"pillar is for {about['environment']} not {environment} run again"
    return None


def _stop(reason: str) -> dict[str, list[str]]:
    # State names are globs, so keep to plain characters.
    return {"base": [re.sub(r"(?a)\W", "-", f"holdfast {reason}")]}
