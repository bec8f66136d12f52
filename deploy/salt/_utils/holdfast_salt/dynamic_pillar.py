"""Pillar that Salt takes from the environment `__env__`."""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .caller import master_options
from .errors import HoldfastError


def refuse_misplaced(opts: Mapping[str, Any], environment: str) -> None:
    """Fail a run whose `__env__` stands for another environment than the minion's.

    Salt fixes it before holdfast is asked, and would run the states without their pillar.
    """
    chosen = opts.get("pillarenv") or opts.get("saltenv") or "base"
    if chosen == environment:
        return
    if _git_has_placeholder(opts, environment):
        setting = "git_pillar"
    elif environment not in opts.get("pillar_roots", {}) and _roots_had_placeholder(
        opts
    ):
        setting = "pillar_roots"
    else:
        return
    raise HoldfastError(
        f"the minion is in `{environment}`, but `__env__` in {setting} gives it the "
        f"pillar of `{chosen}`; list `{environment}` there by name, "
        f"or run with `pillarenv={environment}`"
    )


def _git_has_placeholder(opts: Mapping[str, Any], environment: str) -> bool:
    entries = [it for it in opts.get("ext_pillar") or [] if isinstance(it, Mapping)]
    served: set[str] = set()
    for remote in (remote for it in entries for remote in it.get("git") or []):
        is_bare = not isinstance(remote, Mapping)
        for line, settings in ({remote: []} if is_bare else remote).items():
            named = [it["env"] for it in settings or [] if "env" in it]
            served.update(named or str(line).split()[:1])
    return "__env__" in served and environment not in served


def _roots_had_placeholder(opts: Mapping[str, Any]) -> bool:
    # Salt has taken it out of the options by the time that it calls an ext_pillar.
    own = master_options(opts)
    return "__env__" in own.get("pillar_roots", {}) or "__env__" in _configured_roots(
        own.get("conf_file")
    )


@functools.cache
def _configured_roots(conf_file: str | None) -> frozenset[str]:
    if conf_file is None or not Path(conf_file).is_file():
        return frozenset()
    config = importlib.import_module("salt.config")
    return frozenset(config.master_config(conf_file).get("pillar_roots", {}))
