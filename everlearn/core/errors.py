"""One family of errors. Each message is written for the user, and each class knows its HTTP status."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class EverlearnError(Exception):
    """The base of every error that Everlearn raises for its user."""

    status = 500

    def __init__(self, detail: str, **members: Any) -> None:
        super().__init__(detail)
        self.members = members  # further fields of the problem reply


class Unauthorized(EverlearnError):
    status = 401


class Forbidden(EverlearnError):
    status = 403


class NotFound(EverlearnError):
    status = 404


class Conflict(EverlearnError):
    status = 409


class TooLarge(EverlearnError):
    status = 413


class InvalidInput(EverlearnError):
    status = 422


class Overloaded(EverlearnError):
    status = 429


class Unavailable(EverlearnError):
    """The database, the artifact store or a backbone can't be used right now."""

    status = 503


class Outage(Unavailable):
    """A fault that should pass by itself, so that work waits for it and does not fail."""


class DatabaseUnavailable(Outage):
    """SQL does not answer."""


class DamagedArtifact(Unavailable):
    """A version's file is not as it was stored."""


class TimedOut(EverlearnError):
    status = 504


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Words the message for a misspelt name, with the nearest real one."""
    choices = list(known)
    nearest = get_close_matches(name[:100].lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {what} {excerpt(name)}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {excerpt(name)}" + (f"; known: {', '.join(choices[:20])}" if choices else "")


def safe_message(error: Exception) -> str:
    """Describes an error with no user's text: by its message if it is ours, or else by its class."""
    return str(error) if isinstance(error, EverlearnError) else type(error).__name__


def excerpt(text: str, length: int = 60) -> str:
    """Quotes a user's text and cuts it short, so that it is safe in a message or a log."""
    return repr(text if len(text) <= length else text[:length] + "…")


def excerpts(texts: Sequence[str], most: int) -> str:
    """Quotes the first few texts, and counts the rest."""
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(map(excerpt, texts[:most])) + rest
