"""A minion's classification, as holdfast sends it and as the cache keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Answer:
    """`environment` is None while holdfast waits for the minion's grains."""

    environment: str | None
    states: dict[str, list[str]]
    pillar: dict[str, Any]
    source: str
    stale: bool

    @classmethod
    def parse(cls, document: Mapping[str, Any], *, stale: bool) -> "Answer | None":
        """Give None unless the document is a whole answer."""
        environment, source = document.get("environment"), document.get("source")
        states, pillar = document.get("states"), document.get("pillar")
        if not (isinstance(states, dict) and isinstance(pillar, dict)):
            return None
        if not all(_is_list_of_names(names) for names in states.values()):
            return None
        if not (isinstance(source, str) and source):
            return None
        if source == "provisional":
            return cls(None, states, pillar, source, stale)
        if not (isinstance(environment, str) and environment):
            return None
        return cls(environment, states, pillar, source, stale)


def _is_list_of_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
