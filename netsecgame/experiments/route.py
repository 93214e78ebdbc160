"""The route that an attacker takes, told through one typical game."""

import itertools
import statistics

from netsecgame.attack.arena import Arena, Purpose, Series
from netsecgame.attack.model import Model, Route, RouteStep
from netsecgame.attack.vocabulary import ACTIONS
from netsecgame.game.moves import Move, Outcome
from netsecgame.game.narration import narrate
from netsecgame.primitives.index import ABSENT

GAMES = 51
MAX_TOLD_STEPS = 1_000


def typical_episode(series: Series) -> int:
    """The win of median length among some games; with no win, the usual ending's."""
    arena = series.arena
    games = [(end, len(arena.trail()[1]), series.episode - 1) for end in series.sample(GAMES)]
    outcomes = [outcome for outcome, _, _ in games]
    shown = Outcome.WON if Outcome.WON in outcomes else statistics.mode(outcomes)
    return statistics.median_high(game for game in games if game[0] == shown)[2]  # type: ignore[type-var]


def route_of(series: Series, episode: int) -> Route:
    series.replay(episode)
    arena = series.arena
    decisions, moves = arena.trail()
    steps, position = [], 0
    for move, repeats in itertools.groupby(moves[:MAX_TOLD_STEPS].tolist()):
        decision, times = decisions[position], len(list(repeats))
        unknown = series.scripted or decision["state"] == ABSENT
        steps.append(
            RouteStep(
                state_id=None if unknown else int(decision["state"]),
                concept="" if series.scripted else ACTIONS[decision["action"]],
                move=narrate(arena.scenario, Move(*move)),
                times=times,
            )
        )
        position += times
    outcome = arena.outcome().name.lower().replace("_", " ")
    return Route(outcome=outcome, length=len(moves), steps=steps)


def typical_route(arena: Arena, model: Model) -> Route:
    series = Series(arena, model, Purpose.EXAMPLE)
    return route_of(series, typical_episode(series))
