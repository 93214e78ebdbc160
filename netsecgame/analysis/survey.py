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


class Prospect(NamedTuple):
    """One opening. A route is empty where there is none."""

    opening: Opening
    problem: Problem
    scouted: list[Move]
    shortest: list[Move]


class Survey(Scouting):
    def __init__(self, scenario: Scenario, seed: int) -> None:
        super().__init__(scenario, seed)
        self.traces = functools.cache(functools.partial(traces_of, self.match))
        self.prospects = []
        for opening, scouted in zip(self.openings, self.routes, strict=True):
            problem = problem_of(self.match, opening)
            shortest = cheapest(problem, [1] * len(problem.steps), scenario.spec.max_steps)
            self.prospects.append(Prospect(opening, problem, scouted, shortest or []))
