"""The errors that users are meant to see."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any


class InputError(ValueError):
    """Bad input. The message is one line: where, what is wrong, and how to put it right."""

    def __str__(self) -> str:
        """The middle of a message that quotes a huge value is left out."""
        message = super().__str__()
        return message if len(message) <= 2_000 else f"{message[:400]}...{message[-400:]}"


class StoppedError(Exception):
    """The work was asked to stop, and has no result."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: its nearest spelling, or the choices."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    choices = list(by_folded.values())
    if not choices:
        return "none is defined"
    return f"choose from {', '.join(choices[:12])}{', ...' if len(choices) > 12 else ''}"


def complaint(error: Mapping[str, Any]) -> str:
    """What one of pydantic's errors asks of a value, as in `should be a valid integer`."""
    return error["msg"].removeprefix("Input ").removeprefix("String ").split(", unable")[0]


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot steer a terminal."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )
