"""Logs repeat themselves, so work is done once for each distinct text."""

import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

PART = 32_000_000  # bytes
# The ways in which a regular expression can hold a digit and not depend on any but `0x`'s.
_HARMLESS = re.compile(r"0-9|\{\d*,?\d*\}|(?<![\[\w-])0(?:[xX]|\[xX\]|\[Xx\])(?![?*{])")
_LOOKS_AT_NEIGHBOURS = re.compile(r"\\[bBAZz<>]|\$|(?<!\[)\^|\(\?<?[=!]")


class Distinct(NamedTuple):
    texts: pl.Series
    """Each once, in order of first appearance."""
    places: NDArray[np.uint32]
    """For each row, its place in `texts`."""

    @classmethod
    def of(cls, rows: pl.Series) -> Self:
        choices = pl.Enum(rows.unique(maintain_order=True))
        places = rows.cast(choices).to_physical().to_numpy()
        return cls(choices.categories, places.astype(np.uint32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        whole = cls.of(pl.concat([pl.Series(dtype=pl.String), *(part.texts for part in parts)]))
        places, start = [np.empty(0, np.uint32)], 0
        for part in parts:
            places.append(whole.places[start:].take(part.places))
            start += len(part.texts)
        return cls(whole.texts, np.concatenate(places))

    def renamed(self, texts: pl.Series) -> Self:
        """With a new text for each old one. Some may now be the same."""
        new = self.of(texts)
        return new._replace(places=new.places.take(self.places))


def distinct_lines(blocks: Iterator[bytes]) -> Iterator[Distinct]:
    """The lines of `blocks`, in parts whose distinct lines take bounded memory."""
    for first in blocks:
        numbers: dict[bytes, int] = defaultdict(itertools.count().__next__)
        places, size = [], 0
        for block in itertools.chain([first], blocks):
            places.append(np.fromiter(map(numbers.__getitem__, io.BytesIO(block)), np.uint32))
            if (size := size + len(block)) > PART:
                break
        # A last line without its line break may so come twice, until `renamed`.
        texts = pl.Series(list(numbers)).cast(pl.String).str.strip_suffix("\n")
        yield Distinct(texts, np.concatenate(places))


def zero_digits(text: bytes) -> bytes:
    """With a 0 for each digit, few lines are distinct. One before an x stays, for `0x`'s sake."""
    codes = np.frombuffer(text, np.uint8)
    digits = codes - ord("0")
    digits *= digits < 10
    digits[:-1] *= codes[1:] | 0x20 != ord("x")
    return (codes - digits).tobytes()


def digits_are_moot(header: str, masks: Sequence[str], plain: bool) -> bool:
    """Whether every digit ends up hidden and no pattern tells one from another.

    Only then does `zero_digits` leave the masked messages as they would have been.
    """
    tell_apart = (re.search(r"\d|\(\?P=", _HARMLESS.sub("", each)) for each in (header, *masks))
    hide_all = (re.fullmatch(mask, "1") and not _LOOKS_AT_NEIGHBOURS.search(mask) for mask in masks)
    return not any(tell_apart) and (not plain or any(hide_all))
