"""Reading a parameter's text. Each reader raises ValueError with what it expects."""

import math
import random
from collections.abc import Callable
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

Number = TypeVar("Number", int, float)

RAREST = 1e-12
"""No probability that is given or drawn lies nearer than this to 0 or 1."""


class Choice(NamedTuple, Generic[Number]):
    """A constant, or a random variable with a few values."""

    values: tuple[Number, ...]
    chances: tuple[float, ...]

    def draw(self, stream: random.Random) -> Number:
        if len(self.values) == 1:
            return self.values[0]
        return stream.choices(self.values, self.chances)[0]


def between(kind: type[Number], low: float, high: float) -> Callable[[str], Number]:
    def read(text: str) -> Number:
        try:
            if low <= (number := kind(text)) <= high:
                return number
        except ValueError:
            pass
        noun = "whole number" if kind is int else "number"
        raise ValueError(f"a {noun} from {low:.12g} to {high:.12g}")

    return read


probability = between(float, RAREST, 1 - RAREST)


def choice(kind: type[Number], low: float, high: float) -> Callable[[str], Choice[Number]]:
    """Reads `3`, or values with their chances, as in `1:.8 2:.2`."""
    read_value: Callable[[str], Number] = between(kind, low, high)

    def read(text: str) -> Choice[Number]:
        if ":" not in text:
            return Choice((read_value(text),), (1.0,))
        pairs = [word.partition(":") for word in text.split()]
        values = tuple(read_value(value) for value, _, _ in pairs)
        try:
            chances = tuple(between(float, RAREST, 1)(chance) for _, _, chance in pairs)
        except ValueError:
            chances = ()
        if not math.isclose(sum(chances), 1, abs_tol=0.011):  # Thirds may be written .33.
            raise ValueError("values whose chances add up to 1, as in '1:.8 2:.2'")
        return Choice(values, chances)

    return read


def falling_probabilities(text: str) -> tuple[float, ...]:
    try:
        levels = tuple(map(probability, text.split("/")))
    except ValueError as error:
        raise ValueError(f"P1/P2, each {error}") from None
    if any(later > earlier for earlier, later in pairwise(levels)):
        raise ValueError("probabilities that fall as the rank rises, as in 0.01/0.001")
    return levels
