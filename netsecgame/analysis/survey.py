"""What the insider works out once, whichever defender it then meets."""

import functools
from typing import NamedTuple

from netsecgame.analysis.bounds import Problem
from netsecgame.analysis.cheapest import cheapest
from netsecgame.analysis.options import problem_of
from netsecgame.analysis.risk import traces_of
from netsecgame.analysis.scouting import Scouting
from netsecgame.attack.script import Opening
from netsecgame.game.moves import Move
from netsecgame.scenario.model import Scenario

MAX_HOSTS_APART = 50  # the moves to choose from grow with its square
_LEAST_EFFORT = 0.1  # openings share one search's work, but each gets this much of it


class Prospect(NamedTuple):
    """One opening. A route is empty where there is none."""

    opening: Opening
    problem: Problem
    scouted: list[Move]
    shortest: list[Move]


class Survey(Scouting):
    def __init__(self, scenario: Scenario, seed: int, by_name: bool = False) -> None:
        """`by_name` is for a strategy that is told hosts' names, and may treat alike ones apart."""
        super().__init__(scenario, seed, every_start=by_name)
        self.apart = by_name and len(scenario.hosts) <= MAX_HOSTS_APART
        self.effort = max(1 / len(self.openings), _LEAST_EFFORT)
        self.traces = functools.cache(functools.partial(traces_of, self.match))
        self.prospects = []
        for opening, scouted in zip(self.openings, self.routes, strict=True):
            problem = problem_of(self.match, opening, self.apart)
            costs = [1] * len(problem.steps)
            shortest = cheapest(problem, costs, scenario.spec.max_steps, self.effort)
            self.prospects.append(Prospect(opening, problem, scouted, shortest or []))
