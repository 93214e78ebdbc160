"""A figure's mean over seeds, with its 95% interval."""

import functools
import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from netsecgame.primitives.intervals import Estimate


def over_seeds(estimates: Sequence[Estimate]) -> Estimate:
    """Student's interval, cut off at 0.

    Seeds can agree by chance, so it is never narrower than their own intervals are when pooled.
    """
    values, lows, highs = zip(*estimates, strict=True)
    seeds, mean = len(values), fmean(values)
    spread = student_quantile(seeds - 1) * stdev(values) if seeds > 1 else 0
    below, above = max(spread, mean - fmean(lows)), max(spread, fmean(highs) - mean)
    root = math.sqrt(seeds)
    return Estimate(mean, max(mean - below / root, 0.0), mean + above / root)


@functools.cache
def student_quantile(freedom: int) -> float:
    """The t that 95% of |t| lie below. With t = √freedom · tan a, a's density is a power of cos."""
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return round(math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:])), 4)
