"""A minion's classification, as holdfast sends it and as the cache keeps it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Stands before a key that is not text, which JSON could not hold.
_TYPED_KEY = "$serde_json::typed::"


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

    def typed_pillar(self) -> dict[str, Any]:
        """Give the pillar with its keys as they were written: `80` is a number."""
        return {name: _with_typed_keys(value) for name, value in self.pillar.items()}


def _with_typed_keys(value: object) -> object:
    if isinstance(value, list):
        return [_with_typed_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {_typed(key): _with_typed_keys(item) for key, item in value.items()}


def _typed(key: str) -> object:
    is_typed = key.startswith(_TYPED_KEY)
    return json.loads(key.removeprefix(_TYPED_KEY)) if is_typed else key


def _is_list_of_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
