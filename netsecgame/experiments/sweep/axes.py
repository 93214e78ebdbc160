"""From flags or keyword arguments to the list of values along each axis of a grid."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from netsecgame.attack.settings import Settings
from netsecgame.errors import InputError, suggest
from netsecgame.scenario.loading import DEFAULT_SCENARIO

MAX_CELLS = 10_000
DEFAULT_SEEDS = 5
FACTORS = ("fn_factor", "fp_factor")
# A cell keeps no model, and plays to the end so that the curves of all seeds line up.
_NOT_OF_THE_LEARNER = (
    *("defender", "seed", "early_stop_threshold", "store_models_every"),
    *("experiment_name", "experiment_id"),
)
LEARNER = tuple(name for name in Settings.model_fields if name not in _NOT_OF_THE_LEARNER)
AXES = ("scenario", "defender", *FACTORS, *LEARNER, "seed")

_PLURALS = {"scenarios": "scenario", "defenders": "defender", "seeds": "seed"}
_DEFAULTS = {
    "scenario": DEFAULT_SCENARIO,
    "defender": Settings().defender,
    **dict.fromkeys(FACTORS, 1),
    "objective": "win",
    "seed": range(DEFAULT_SEEDS),
}


def read_axes(given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """In the order of AXES. Only the size of the grid is checked, so that this is always quick."""
    axes = {name: _values(name, default) for name, default in _DEFAULTS.items()}
    for flag, value in given.items():
        name = _PLURALS.get(flag, flag)
        if name not in AXES:
            raise InputError(f"a sweep has no setting {flag!r}; {suggest(flag, AXES)}")
        if name != flag and name in given:
            raise InputError(f"--{name} and --{flag} are both given; drop one")
        axes[name] = _values(flag, value)
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise InputError(
            f"the grid has more than {MAX_CELLS:,} cells; shorten a list, or run it in parts"
        )
    return {name: axes[name] for name in AXES if name in axes}


def _values(flag: str, given: Any) -> list[Any]:
    if flag == "seeds" and (isinstance(given, Integral) or re.fullmatch(r"\d{1,19}", str(given))):
        given = range(int(given))
    if isinstance(given, str):
        given = [word.strip() for word in given.split(",") if word.strip()]
    elif isinstance(given, Mapping) or not isinstance(given, Iterable):
        given = [given]
    if flag in ("seed", "seeds"):
        given = _seeds(flag, given)
    if values := list(itertools.islice(given, MAX_CELLS + 1)):
        return values
    raise InputError(f"--{flag} comes to no values; give at least one")


def _seeds(flag: str, words: Iterable[object]) -> Iterator[int]:
    for word in words:
        span = re.fullmatch(r"(\d{1,19})(?:-(\d{1,19}))?", str(word))
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (1, 0)
        if not first <= last < 2**63:
            raise InputError(f"--{flag}: {word!r} is no seed; write them as in 4, 0-9 or 1,5,7")
        yield from range(first, last + 1)
