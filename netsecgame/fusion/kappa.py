"""From probabilities to ranks."""

import math

from netsecgame.errors import InputError

IMPOSSIBLE = 99
"""The rank of probability 0. It is finite, so that any reports still have a best explanation."""


def kappa_of(p: float) -> int:
    """The nearest order of magnitude of probability `p`: 0.01 has rank 2. At most IMPOSSIBLE."""
    if not 0 <= p <= 1:
        raise InputError(f"a probability must be between 0 and 1, not {p}")
    if p == 0:
        return IMPOSSIBLE
    return min(math.floor(0.5 - math.log10(p)), IMPOSSIBLE)
