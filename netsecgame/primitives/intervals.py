"""Figures with their 95% intervals."""

import math
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * number for number in self))


def share(hits: float, total: float) -> Estimate:
    """Wilson's interval, which stays honest at 0 and 1."""
    centre = hits + _Z**2 / 2
    half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
    low, high = (centre - half) / (total + _Z**2), (centre + half) / (total + _Z**2)
    return Estimate(hits / total, low if hits else 0.0, high if hits < total else 1.0)


def count(events: int) -> Estimate:
    """The same for the number of events in a Poisson process."""
    centre, half = events + _Z**2 / 2, _Z * math.sqrt(events + _Z**2 / 4)
    return Estimate(events, centre - half if events else 0.0, centre + half)
