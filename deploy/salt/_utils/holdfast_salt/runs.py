"""The result of a highstate, from its job's return. Nothing here may log that."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Fields = dict[str, str | float]

_RETURN_TAG = re.compile(r"salt/job/(\w+)/ret/(.+)")
_KEYWORD = re.compile(r"(\w+)=(.*)", re.DOTALL)
_LONGEST_ERROR = 300
# Salt's return codes for an error in the states, and for one in the pillar.
_NOT_COMPILED = (1, 5)


@dataclass(frozen=True)
class Result:
    """What holdfast keeps of one minion's highstate."""

    minion: str
    fields: Fields
    heard_at: float = field(default_factory=time.monotonic)

    def body(self) -> Fields:
        """Give the fields with their age, which grows while the result waits."""
        return self.fields | {"age": round(time.monotonic() - self.heard_at, 3)}


def select(tag: str, data: object) -> Result | None:
    """Give the result in an event, or None if it tells of no highstate that ran."""
    job = _RETURN_TAG.fullmatch(tag)
    if not job or not isinstance(data, Mapping) or data.get("id") != job[2]:
        return None
    # Any minion can send an event under any tag, but not as a job's return.
    if data.get("cmd") == "_minion_event":
        return None
    positional, keywords = _arguments(data.get("fun_args"))
    names_states = bool(positional or keywords.get("mods"))
    function, returned = data.get("fun"), data.get("return")
    if function != "state.highstate" and (function != "state.apply" or names_states):
        return None
    if _never_started(returned):
        return None
    states = _states(returned)
    asked = (keywords.get("test", next(iter(positional), None)), keywords.get("mock"))
    results = [state["result"] for state in states]
    # A minion's own `test` setting shows only in its pending changes.
    is_test = any(str(flag).lower() in {"true", "1"} for flag in asked) or (
        None in results and False not in results
    )
    outcome = "noop" if is_test else _outcome(data.get("retcode"), returned, states)
    fields: Fields = {"outcome": outcome, "run": job[1], **_counts(states)}
    if outcome != "ok" and (error := _error(returned, states)):
        fields["error"] = " ".join(error.split())[:_LONGEST_ERROR]
    return Result(job[2], fields)


def _arguments(given: object) -> tuple[list[object], dict[object, object]]:
    positional: list[object] = []
    keywords: dict[object, object] = {}
    for argument in given if isinstance(given, list) else []:
        if isinstance(argument, Mapping):
            keywords.update(argument)
        elif pair := _KEYWORD.fullmatch(str(argument)):
            keywords[pair[1]] = pair[2]
        else:
            positional.append(argument)
    return positional, keywords


def _never_started(returned: object) -> bool:
    """Whether highstates are disabled, or another was in progress."""
    if isinstance(returned, Mapping):
        return returned.get("comment") in ("Disabled", "Job queued for execution")
    return isinstance(returned, list) and "is running as PID" in str(returned[:1])


def _states(returned: object) -> list[Mapping[str, Any]]:
    items = returned.values() if isinstance(returned, Mapping) else ()
    return [item for item in items if isinstance(item, Mapping) and "result" in item]


def _outcome(code: object, returned: object, states: list[Mapping[str, Any]]) -> str:
    # Not by `success`, which a scheduled run sets even when states fail.
    if isinstance(returned, list) or (code in _NOT_COMPILED and not states):
        return "compile_failed"
    if code is None:
        code = any(state["result"] is False for state in states)
    return "failed" if code else "ok"


def _counts(states: list[Mapping[str, Any]]) -> Fields:
    if not states:
        return {}
    durations = (state.get("duration") for state in states)
    milliseconds = sum(
        each for each in durations if isinstance(each, int | float) and 0 <= each < 1e12
    )
    return {
        "changes": sum(bool(state.get("changes")) for state in states),
        "failures": sum(state["result"] is False for state in states),
        "seconds": round(milliseconds / 1000, 3),
    }


def _error(returned: object, states: list[Mapping[str, Any]]) -> str | None:
    if isinstance(returned, list):
        return " ".join(map(str, returned[:2]))
    if isinstance(returned, str):
        return returned
    failed = [state for state in states if state["result"] is False]
    # The states that depend on a failed one fail too, and later.
    first = min(failed, key=_run_number, default=None)
    return (
        f"{first.get('__id__', 'a state')}: {first.get('comment')}" if first else None
    )


def _run_number(state: Mapping[str, Any]) -> int:
    number = state.get("__run_num__")
    return number if isinstance(number, int) else 0
