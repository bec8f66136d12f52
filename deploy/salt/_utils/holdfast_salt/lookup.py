"""Asking holdfast about a minion, with the last answer as the fallback."""

import logging
import math
from collections.abc import Mapping
from urllib.parse import quote

from . import cache, transport
from .answer import Answer
from .errors import UnavailableError, one_line
from .settings import Settings

log = logging.getLogger(__name__)


def classify(
    settings: Settings,
    minion_id: str,
    grains: Mapping[str, object] | None = None,
    *,
    dry_run: bool = False,
) -> Answer:
    """Report `grains`, if given, and return the minion's classification.

    A dry run is no check-in, and leaves the last answer as it is.
    """
    path = "/minion/" + quote(minion_id, safe="", errors="surrogatepass")
    if dry_run:
        path += "?dry_run=true"
    body = None if grains is None else {"grains": _as_json(grains)}
    try:
        answer = transport.request(settings, path, body, _parse)
    except UnavailableError as error:
        last_answer = cache.load(settings.cache_dir, minion_id)
        if last_answer is None:
            raise UnavailableError(
                f"{error}, and this master has no answer from the past day; "
                "restore holdfast and run again"
            ) from error
        log.warning(
            "holdfast: using the last answer for `%s`: %s", one_line(minion_id), error
        )
        return last_answer
    if dry_run:
        return answer
    if answer.environment is None:
        cache.remove(settings.cache_dir, minion_id)
    else:
        cache.store(settings.cache_dir, minion_id, answer)
    return answer


def _parse(reply: transport.Reply) -> Answer:
    document = {**reply.document, "source": reply.headers.get("Holdfast-Source")}
    answer = Answer.parse(document, stale=reply.is_stale)
    if answer is None:
        raise transport.BadReplyError("the reply is not a whole holdfast answer")
    return answer


def _as_json(grain: object) -> object:
    """Turn what JSON lacks (bytes, dates, NaN, keys of other types) into text."""
    if isinstance(grain, Mapping):
        return {_as_text(key): _as_json(value) for key, value in grain.items()}
    if isinstance(grain, list | tuple):
        return [_as_json(item) for item in grain]
    if isinstance(grain, set | frozenset):
        return sorted((_as_json(item) for item in grain), key=str)
    if isinstance(grain, float) and math.isfinite(grain):
        return grain
    if grain is None or isinstance(grain, int):
        return grain
    return _as_text(grain)


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
