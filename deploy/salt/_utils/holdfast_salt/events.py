"""Which bus events reach holdfast, and which of their fields.

Both are lists of what is allowed: other events, `deploying` above all, hold private
keys and passwords. Nothing here may log an event's data.
"""

import re
from collections.abc import Mapping

Event = dict[str, str]

_CLOUD_TAG = re.compile(r"salt/cloud/(.+)/(creating|created|destroying|destroyed)")
_START_TAG = re.compile(r"salt/minion/(.+)/start")
_CLOUD_FIELDS = ("provider", "profile", "driver")
_LONGEST_FIELD = 255
# Releases differ in the tense.
_KEY_ACTS = {
    "accept": "accepted",
    "accepted": "accepted",
    "reject": "rejected",
    "rejected": "rejected",
    "delete": "delete",
}


def select(tag: str, data: object, domain_suffix: str | None) -> Event | None:
    """Give what holdfast should hear of an event, or None for nothing."""
    if not isinstance(data, Mapping):
        return None
    if start := _START_TAG.fullmatch(tag):
        # The master vouches for `id`, while any minion can choose the tag.
        return {"tag": tag, "name": start[1]} if data.get("id") == start[1] else None
    if data.get("cmd") == "_minion_event":
        return None
    if cloud := _CLOUD_TAG.fullmatch(tag):
        return _cloud_event(_qualify(cloud[1], domain_suffix), cloud[2], data)
    if tag == "salt/key":
        return _key_event(data)
    return None


def _qualify(name: str, domain_suffix: str | None) -> str:
    if domain_suffix is None or name.endswith(f".{domain_suffix}"):
        return name
    return f"{name}.{domain_suffix}"


def _cloud_event(name: str, step: str, data: Mapping[str, object]) -> Event:
    event = {"tag": f"salt/cloud/{name}/{step}", "name": name}
    for field in _CLOUD_FIELDS:
        # A value that is no short name may be a provider's whole configuration.
        value = data.get(field)
        if isinstance(value, str) and len(value) <= _LONGEST_FIELD:
            event[field] = value
    return event


def _key_event(data: Mapping[str, object]) -> Event | None:
    name, act = data.get("id"), _KEY_ACTS.get(str(data.get("act")))
    if not isinstance(name, str) or act is None or data.get("result") is False:
        return None
    return {"tag": "salt/key", "name": name, "act": act}
