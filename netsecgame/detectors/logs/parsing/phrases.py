"""A masked message as words, and the punctuation and spaces around them."""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

ANY = "<*>"
Words = tuple[str | None, ...]  # In a template, None stands where the words vary.

_GAP = re.compile(r"""((?:[\s=|,;:()\[\]{}"'`!?]|<(?!\*>)|(?<!<\*)>|\.{2,}|\.(?![\w<]))+)""")


class Phrase(NamedTuple):
    """`gaps` has one more than `words`: what stands before each, and after the last."""

    gaps: tuple[str, ...]
    words: Words

    def __str__(self) -> str:
        words = [word or ANY for word in self.words]
        return "".join(map(operator.add, self.gaps, [*words, ""]))


def split_at_spaces(text: str) -> Phrase:
    words = tuple(text.split())
    return Phrase(_spaces(len(words)), words)


@lru_cache
def _spaces(words: int) -> tuple[str, ...]:
    return ("", *[" "] * (words - 1), "") if words else ("",)


def split_at_punctuation(text: str) -> Phrase:
    # With a space at each end, the pieces are: nothing, gap, word, ..., gap, nothing.
    pieces = _GAP.split(f" {text} ")[1:-1]
    pieces[0] = pieces[0].lstrip()
    pieces[-1] = pieces[-1].rstrip()
    return Phrase(tuple(pieces[::2]), tuple(pieces[1::2]))
