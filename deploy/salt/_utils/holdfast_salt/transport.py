"""HTTP to holdfast's replicas. It follows no redirects and no proxy variables."""

import contextlib
import http.client
import json
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .errors import RefusedError, SettingsError, UnavailableError, one_line
from .settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

_LARGEST_REPLY = 32 * 1024 * 1024
_SUSPECT_SECONDS = 30

# When each URL last failed in this process. Suspects are asked last, so that one
# hung replica does not cost every lookup a time-out.
_failed_at: dict[str, float] = {}


class BadReplyError(Exception):
    """A reply that is neither an answer nor a refusal, such as a proxy's page."""


@dataclass(frozen=True)
class Reply:
    """A response whose body is a JSON object, or else is taken as an empty one."""

    status: int
    headers: http.client.HTTPMessage
    document: dict[str, Any]

    @property
    def is_stale(self) -> bool:
        """Whether the replica answered without its database."""
        return self.headers.get("Holdfast-Stale") == "true"

    @property
    def revision(self) -> int:
        """Of several replicas' stale answers, the latest has the highest."""
        text = self.headers.get("Holdfast-Revision", "")
        return int(text) if text.isdecimal() else 0

    @property
    def problem(self) -> str:
        """The cause and the remedy, from a problem document."""
        cause = self.document.get("detail") or self.document.get("title")
        if not cause:
            return "no reason given; check `urls` and any proxy in front of holdfast"
        remedy = self.document.get("remedy")
        return one_line(f"{cause}; {remedy}" if remedy else cause)


def request(
    settings: Settings, path: str, body: object, parse: Callable[[Reply], T]
) -> T:
    """POST `body`, or GET if it is None, until a replica answers or refuses.

    The latest stale answer is used only if no replica has a fresh one.
    """
    headers = {
        "Accept": "application/json",
        "User-Agent": "holdfast-salt",
        "Holdfast-Typed-Keys": "true",
    }
    if token := settings.read_token():
        headers["Authorization"] = f"Bearer {token}"
    payload = None
    if body is not None:
        payload = json.dumps(body, allow_nan=False, separators=(",", ":")).encode()
        headers["Content-Type"] = "application/json"

    failures: list[str] = []
    stale_answers: list[tuple[int, T]] = []
    for url in sorted(settings.urls, key=_is_suspect):
        try:
            reply = _exchange(settings, url + path, headers, payload)
            _check_status(reply)
            answer = parse(reply)
        except (OSError, http.client.HTTPException, BadReplyError) as error:
            _failed_at[url] = time.monotonic()
            failures.append(f"`{url}`: {_describe(error)}")
            continue
        if reply.is_stale:
            stale_answers.append((reply.revision, answer))
            continue
        _failed_at.pop(url, None)
        for failure in failures:
            log.warning("holdfast: passed over %s", failure)
        return answer
    if stale_answers:
        return max(stale_answers, key=lambda stale: stale[0])[1]
    raise UnavailableError(f"no replica answered ({', '.join(failures)})")


def _is_suspect(url: str) -> bool:
    failed_at = _failed_at.get(url)
    return failed_at is not None and time.monotonic() - failed_at < _SUSPECT_SECONDS


def _describe(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return one_line(reason[:1].lower() + reason[1:])


def _check_status(reply: Reply) -> None:
    if reply.status == HTTPStatus.OK:
        return
    is_4xx = HTTPStatus.BAD_REQUEST <= reply.status < HTTPStatus.INTERNAL_SERVER_ERROR
    if is_4xx and reply.status != HTTPStatus.TOO_MANY_REQUESTS:
        raise RefusedError(reply.status, reply.problem)
    raise BadReplyError(f"status {reply.status}, {reply.problem}")


def _exchange(
    settings: Settings, url: str, headers: dict[str, str], payload: bytes | None
) -> Reply:
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    deadline = time.monotonic() + settings.timeout
    connection: http.client.HTTPConnection
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(
            parts.netloc, timeout=settings.timeout, context=_tls_context(settings)
        )
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=settings.timeout)
    with contextlib.closing(connection):
        connection.connect()
        with _cut_off(connection.sock, deadline):
            method = "GET" if payload is None else "POST"
            # A server that refuses early stops reading, but its reply says why.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                connection.request(method, target, payload, headers)
            with connection.getresponse() as response:
                content = response.read(_LARGEST_REPLY + 1)
    if len(content) > _LARGEST_REPLY:
        raise BadReplyError(f"the reply is over {_LARGEST_REPLY} bytes")
    return Reply(response.status, response.headers, _json_object(content))


@contextlib.contextmanager
def _cut_off(connected: socket.socket, deadline: float) -> Iterator[None]:
    """Bound a whole exchange: a socket's own time-out restarts with every byte."""

    def shut_down() -> None:
        with contextlib.suppress(OSError):
            # The plain method, since TLS state belongs to the reading thread.
            socket.socket.shutdown(connected, socket.SHUT_RDWR)

    timer = threading.Timer(deadline - time.monotonic(), shut_down)
    timer.start()
    try:
        yield
    except (OSError, http.client.HTTPException) as error:
        if time.monotonic() >= deadline:
            raise TimeoutError("timed out") from error
        raise
    finally:
        timer.cancel()


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SettingsError(
            f"cannot load `{settings.ca_file}` ({_describe(error)}); "
            "set `ca_file` to a readable PEM file"
        ) from error
    if settings.cert_file:
        try:
            # Without a password, OpenSSL would prompt for an encrypted key's.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError as error:
            raise SettingsError(
                f"cannot load `{settings.cert_file}` with its key ({_describe(error)}); "
                "set `cert_file` and `key_file` to a readable, unencrypted PEM pair"
            ) from error
    return context
