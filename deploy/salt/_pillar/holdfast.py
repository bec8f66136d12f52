"""ext_pillar: report a minion's grains to holdfast and return its parameters."""

import logging
from collections.abc import Mapping
from typing import Any

from holdfast_salt import caller, dynamic_pillar, lookup
from holdfast_salt.answer import Answer
from holdfast_salt.errors import HoldfastError, SettingsError, one_line
from holdfast_salt.settings import ForcedEnvironments, Settings

log = logging.getLogger(__name__)

# Salt's loader supplies these.
__opts__: Mapping[str, Any]
__grains__: Mapping[str, Any]


def ext_pillar(
    minion_id: str, pillar: Mapping[str, Any], *args: object, **kwargs: object
) -> dict[str, Any]:
    """Return the minion's parameters, or `_errors`, which stops any state run."""
    master = caller.master_options(__opts__)
    if master.get("__role") == "master" and minion_id == master.get("id"):
        # An orchestration compiles pillar for the master, which is no node.
        return {"holdfast": {"source": "master"}}
    data: dict[str, Any] = {"holdfast": {"source": "none"}}
    try:
        if kwargs or any(args):
            raise SettingsError(
                "the `ext_pillar` entry takes no settings; "
                "move them to the top-level `holdfast` section"
            )
        settings = Settings.from_opts(master)
        is_preview = caller.is_preview(__opts__)
        grains = None if is_preview else __grains__
        answer = lookup.classify(settings, minion_id, grains, dry_run=is_preview)
        data = _pillar_data(answer)
        if not is_preview:
            _refuse_forced(settings.forced_environments, answer)
            if not _is_forced():
                dynamic_pillar.refuse_misplaced(__opts__, str(answer.environment))
    except HoldfastError as error:
        message = f"holdfast: minion `{one_line(minion_id)}`: {error}"
        log.error("%s", message)  # noqa: TRY400 - a traceback would bury the remedy
        data["_errors"] = [*pillar.get("_errors", []), message]
    return data


def _pillar_data(answer: Answer) -> dict[str, Any]:
    if answer.environment is None:
        raise HoldfastError(
            "its environment depends on grains that it has not reported; "
            "run `saltutil.refresh_pillar` on it"
        )
    about = {
        "environment": answer.environment,
        "source": answer.source,
        "stale": answer.stale,
    }
    return {**answer.typed_pillar(), "holdfast": about}


def _is_forced() -> bool:
    return bool(__opts__.get("pillarenv") or __opts__.get("saltenv"))


def _refuse_forced(forced: ForcedEnvironments, answer: Answer) -> None:
    if forced is ForcedEnvironments.ALLOW:
        return
    for option in ("saltenv", "pillarenv"):
        asked = __opts__.get(option)
        if not asked or asked == answer.environment:
            continue
        remedy = "leave it unset, pin the minion, or set `forced_environments: allow`"
        if (option, asked) == ("saltenv", "base"):
            if forced is ForcedEnvironments.ALLOW_BASE:
                continue
            remedy = (
                "leave it unset for a highstate; for named states, which Salt takes "
                f"from `base` by default, pass `saltenv={answer.environment}` "
                "or set `forced_environments: allow_base`"
            )
        raise HoldfastError(
            f"the run has {option} `{one_line(asked)}`, but the minion is in "
            f"`{answer.environment}`; {remedy}"
        )
