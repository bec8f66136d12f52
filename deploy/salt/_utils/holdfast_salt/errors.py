"""Failures, told apart by what a caller may do next."""

_LONGEST_QUOTE = 600


class HoldfastError(Exception):
    """A failure whose message is one line, fit to show to an operator."""


class SettingsError(HoldfastError):
    """The master's settings, or a file that they name, are wrong."""


class UnavailableError(HoldfastError):
    """No replica answered. Only this failure allows the last answer."""


class RefusedError(HoldfastError):
    """holdfast answered with a 4xx status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"the request was refused with status {status}: {reason}")
        self.status = status


def one_line(value: object) -> str:
    """Make someone else's text safe for a log line or a terminal."""
    text = str(value)
    shown = "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode()
        for char in text[:_LONGEST_QUOTE]
    )
    return shown + "..." if len(text) > _LONGEST_QUOTE else shown
