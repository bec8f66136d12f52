"""The `holdfast` section of the master's configuration."""

import difflib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .errors import SettingsError, one_line

_DEFAULT_TIMEOUT = 5
# A minion gives up on its pillar after a minute.
_LONGEST_TIMEOUT = 60
_VISIBLE_ASCII = re.compile(r"[!-~]+")


class ForcedEnvironments(Enum):
    """What to do when a run names an environment other than the minion's."""

    REFUSE = "refuse"
    ALLOW_BASE = "allow_base"
    ALLOW = "allow"


@dataclass(frozen=True)
class Settings:
    """Checked settings, with their defaults filled in."""

    urls: tuple[str, ...]
    token_file: Path | None
    ca_file: Path | None
    cert_file: Path | None
    key_file: Path | None
    timeout: float
    cache_dir: Path
    forced_environments: ForcedEnvironments
    domain_suffix: str | None

    @classmethod
    def from_opts(cls, opts: Mapping[str, Any]) -> "Settings":
        """Read the master's own options, never those that a minion sent."""
        section = opts.get("holdfast")
        if not isinstance(section, Mapping):
            raise SettingsError(
                "the master's configuration has no `holdfast` section; "
                "add one with `urls` and `token_file`"
            )
        _refuse_unknown_keys(section, [field.name for field in fields(cls)])
        settings = cls(
            urls=_urls(section.get("urls")),
            token_file=_path(section, "token_file"),
            ca_file=_path(section, "ca_file"),
            cert_file=_path(section, "cert_file"),
            key_file=_path(section, "key_file"),
            timeout=_timeout(section.get("timeout", _DEFAULT_TIMEOUT)),
            cache_dir=_path(section, "cache_dir") or Path(opts["cachedir"], "holdfast"),
            forced_environments=_forced(section.get("forced_environments", "refuse")),
            domain_suffix=_domain_suffix(section.get("domain_suffix")),
        )
        if settings.key_file and not settings.cert_file:
            raise SettingsError("`key_file` is set without `cert_file`; set both")
        if not (settings.token_file or settings.cert_file):
            raise SettingsError("no credentials; set `token_file` or `cert_file`")
        return settings

    def read_token(self) -> str | None:
        """Read the token afresh, so that replacing it needs no restart."""
        if self.token_file is None:
            return None
        try:
            saved = self.token_file.read_bytes()
        except OSError as error:
            raise SettingsError(
                f"cannot read `{self.token_file}` ({error.strerror}); "
                "let the master's user read the `token_file`"
            ) from error
        token = saved.decode(json.detect_encoding(saved), "replace").strip()
        if not _VISIBLE_ASCII.fullmatch(token):
            raise SettingsError(
                f"`{self.token_file}` does not hold a token; "
                "put the token alone on one line"
            )
        return token


def _refuse_unknown_keys(section: Mapping[Any, Any], known: list[str]) -> None:
    for key in section:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            hint = f"did you mean `{close[0]}`?" if close else f"use {', '.join(known)}"
            raise SettingsError(f"unknown setting `{one_line(key)}`; {hint}")


def _wrong(key: str, value: object, expected: str) -> SettingsError:
    return SettingsError(f"`{key}` is `{one_line(value)}`; set it to {expected}")


def _urls(value: object) -> tuple[str, ...]:
    urls = [value] if isinstance(value, str) else value
    if not isinstance(urls, list) or not urls:
        raise SettingsError("`urls` lists no address; list holdfast's replicas there")
    for url in urls:
        # Not quoted: messages reach minions, and this one may hold a password.
        if "@" in str(url):
            raise SettingsError("`urls` holds a user name; use `token_file` instead")
        if not _is_base_url(url):
            raise _wrong("urls", url, "addresses like `https://holdfast.example:8144`")
    return tuple(url.rstrip("/") for url in urls)


def _is_base_url(url: object) -> bool:
    if not isinstance(url, str) or not _VISIBLE_ASCII.fullmatch(url):
        return False
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    has_extras = bool(parts.query or parts.fragment)
    return parts.scheme in {"http", "https"} and has_address and not has_extras


def _path(section: Mapping[Any, Any], key: str) -> Path | None:
    value = section.get(key)
    if value is None:
        return None
    if not isinstance(value, str) or not Path(value).is_absolute():
        raise _wrong(key, value, "an absolute path")
    return Path(value)


def _timeout(value: object) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not 0 < value <= _LONGEST_TIMEOUT
    ):
        raise _wrong("timeout", value, f"a number of seconds, up to {_LONGEST_TIMEOUT}")
    return value


def _forced(value: object) -> ForcedEnvironments:
    try:
        return ForcedEnvironments(value)
    except ValueError as error:
        choices = "`refuse`, `allow_base` or `allow`"
        raise _wrong("forced_environments", value, choices) from error


def _domain_suffix(value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str) or not re.fullmatch(r"(?a)\.?\w[\w.-]*", value):
        raise _wrong("domain_suffix", value, "a domain like `example.com`")
    return value.removeprefix(".")
