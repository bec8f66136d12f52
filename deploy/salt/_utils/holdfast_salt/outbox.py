"""Delivery of events and results in order, through outages, without holding up the bus."""

import contextlib
import logging
import queue
import threading
import time
from http import HTTPStatus
from urllib.parse import quote

from . import transport
from .errors import HoldfastError, RefusedError, one_line
from .events import Event
from .runs import Result
from .settings import Settings

log = logging.getLogger(__name__)

_CAPACITY = 10_000
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
# These refusals are about the master's credentials, which an operator can repair.
_WORTH_RETRYING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class Outbox:
    """A queue in memory, with a thread that sends from it."""

    def __init__(self, settings: Settings, capacity: int = _CAPACITY) -> None:
        self._settings = settings
        self._waiting: queue.Queue[Event | Result] = queue.Queue(capacity)
        threading.Thread(target=self._send_forever, daemon=True).start()

    def add(self, event: Event | Result) -> None:
        """Queue an event. When the queue is full, the oldest gives way."""
        if self._waiting.full():
            with contextlib.suppress(queue.Empty):
                _log_loss(self._waiting.get_nowait(), "too many events are waiting")
        self._waiting.put(event)

    def _send_forever(self) -> None:
        while True:
            event = self._waiting.get()
            try:
                self._deliver(event)
            except Exception as error:  # noqa: BLE001 - later events must still go
                _log_loss(event, error)

    def _deliver(self, event: Event | Result) -> None:
        pause = _FIRST_PAUSE
        while True:
            try:
                transport.request(self._settings, *_request(event), _check_receipt)
            except HoldfastError as error:
                if _is_final(error):
                    raise
                if pause == _FIRST_PAUSE:
                    log.warning("holdfast: events are waiting: %s", error)
            else:
                return
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _request(event: Event | Result) -> tuple[str, object]:
    if isinstance(event, Result):
        return f"/minion/{quote(event.minion, safe='')}/runs", event.body()
    return "/salt/events", event


def _is_final(error: HoldfastError) -> bool:
    return isinstance(error, RefusedError) and error.status not in _WORTH_RETRYING


def _check_receipt(reply: transport.Reply) -> None:
    if not isinstance(reply.document.get("recorded"), bool):
        raise transport.BadReplyError("the reply is not holdfast's receipt")


def _log_loss(event: Event | Result, reason: object) -> None:
    if isinstance(event, Result):
        what = f"the result of a highstate on `{one_line(event.minion)}`"
    else:
        what = f"the event `{one_line(event['tag'])}`"
    log.error("holdfast: dropped %s: %s", what, reason)
