"""Attackers that follow fixed routes, one for each way in which an episode can open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsecgame.game.moves import MOVE, Move, Verb
from netsecgame.game.state import FACT
from netsecgame.jit import inline
from netsecgame.primitives.randomness import uniform
from netsecgame.primitives.records import Array, Record
from netsecgame.scenario.model import Fact

WAIT = Move(Verb.Wait.value)


class Opening(NamedTuple):
    """A start and a goal with nothing random left in them."""

    share: float  # of all episodes
    start: tuple[Fact, ...]
    goal: tuple[Fact, ...]


class Script(NamedTuple):
    shares: Array  # [opening] summed up to and with it
    starts: Array  # [opening, fact] FACT; a short start repeats itself
    goals: Array  # [opening, fact] FACT
    moves: Array  # [opening, step] MOVE; each ends with a wait, which is played from then on


def new_script(openings: Sequence[Opening] = (), routes: Sequence[Sequence[Move]] = ()) -> Script:
    """With no opening, the attacker is not scripted."""

    def table(rows: Sequence[Array], dtype: np.dtype) -> Array:
        width = max(map(len, rows), default=0)
        return np.array([np.resize(row, width) for row in rows], dtype).reshape(len(rows), width)

    length = 1 + max(map(len, routes), default=0)
    padded = [np.array([*route, *[WAIT] * (length - len(route))], MOVE) for route in routes]
    shares = np.cumsum([opening.share for opening in openings], dtype=float)
    return Script(
        shares=shares / shares[-1:],
        starts=table([np.array(list(opening.start), FACT) for opening in openings], FACT),
        goals=table([np.array(list(opening.goal), FACT) for opening in openings], FACT),
        moves=table(padded, MOVE),
    )


@inline
def draw_opening(script: Script, stream: Record) -> int:
    point, opening = uniform(stream), 0
    while script.shares[opening] <= point:
        opening += 1
    return opening


@inline
def next_move(script: Script, opening: int, step: int) -> Move:
    move = script.moves[opening, min(step, script.moves.shape[1] - 1)]
    return Move(
        move.verb, move.source, move.target, move.subject, move.first_address, move.last_address
    )
