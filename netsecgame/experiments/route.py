"""The route that a table has learned, told through one typical game."""

import itertools
import statistics
from typing import NamedTuple

from netsecgame.attack.arena import Arena, Purpose, Series
from netsecgame.attack.model import Model, Route, RouteStep
from netsecgame.attack.vocabulary import ACTIONS
from netsecgame.game.moves import Move, Outcome
from netsecgame.game.narration import narrate
from netsecgame.primitives.index import ABSENT

GAMES = 51
MAX_TOLD_STEPS = 1_000


class _Game(NamedTuple):
    length: int
    outcome: Outcome
    states: list[int]
    choices: list[tuple[int, list[int]]]  # the concept action and the move that it became


def typical_route(arena: Arena, model: Model) -> Route:
    """The win of median length among some greedy games; with no win, the usual ending's."""
    games = [_game(arena) for _ in Series(arena, model, Purpose.EXAMPLE).sample(GAMES)]
    outcomes = [game.outcome for game in games]
    shown = Outcome.WON if Outcome.WON in outcomes else statistics.mode(outcomes)
    alike = sorted(game for game in games if game.outcome == shown)
    game = alike[len(alike) // 2]
    steps, position = [], 0
    for (action, move), repeats in itertools.groupby(game.choices):
        state, times = game.states[position], len(list(repeats))
        words = {"concept": ACTIONS[action], "move": narrate(arena.scenario, Move(*move))}
        steps.append(RouteStep(state_id=None if state == ABSENT else state, times=times, **words))
        position += times
    return Route(outcome=shown.name.lower().replace("_", " "), length=game.length, steps=steps)


def _game(arena: Arena) -> _Game:
    decisions, moves = arena.trail()
    told = decisions[:MAX_TOLD_STEPS]
    choices = list(zip(told["action"].tolist(), moves[: len(told)].tolist(), strict=True))
    return _Game(len(moves), arena.outcome(), told["state"].tolist(), choices)
