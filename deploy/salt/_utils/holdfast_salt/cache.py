"""Each minion's last answer, in files that only the master's user can read."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import stat
import tempfile
import time
from pathlib import Path

from .answer import Answer

log = logging.getLogger(__name__)

_LONGEST_AGE = 24 * 60 * 60
# A file from further in the future than this has no known age.
_CLOCK_SLACK = 60
_SUFFIX = ".answer"


def store(folder: Path, minion_id: str, answer: Answer) -> None:
    """Keep an answer. A full disk costs the safety net, but not the run."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _replace(_path(folder, minion_id), json.dumps(dataclasses.asdict(answer)))
    except OSError as error:
        log.warning("holdfast: cannot keep a last answer in `%s`: %s", folder, error)
        # The answer before this one would move the minion back in an outage.
        remove(folder, minion_id)


def remove(folder: Path, minion_id: str) -> None:
    """Drop an answer that no longer holds."""
    with contextlib.suppress(OSError):
        _path(folder, minion_id).unlink()


def load(folder: Path, minion_id: str) -> Answer | None:
    """Give the last answer, if it is whole, private and at most a day old."""
    try:
        with _path(folder, minion_id).open("rb") as file:
            status = os.fstat(file.fileno())
            if not (_is_private(status) and _is_recent(status)):
                return None
            document = json.load(file)
    except (OSError, ValueError):
        return None
    return Answer.parse(document, stale=True) if isinstance(document, dict) else None


def prune(folder: Path) -> None:
    """Delete answers that are too old to use, since pillar holds secrets."""
    for path in folder.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):
            if not _is_recent(path.stat()):
                path.unlink()


def _path(folder: Path, minion_id: str) -> Path:
    # An id need not be a safe file name.
    digest = hashlib.sha256(minion_id.encode(errors="surrogatepass")).hexdigest()
    return folder / (digest + _SUFFIX)


def _replace(path: Path, text: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=_SUFFIX)
    try:
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            file.write(text)
        Path(draft).replace(path)
    except OSError:
        Path(draft).unlink(missing_ok=True)
        raise


def _is_private(status: os.stat_result) -> bool:
    is_shared = status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return status.st_uid == os.geteuid() and not is_shared


def _is_recent(status: os.stat_result) -> bool:
    return -_CLOCK_SLACK <= time.time() - status.st_mtime <= _LONGEST_AGE
