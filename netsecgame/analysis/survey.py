"""What attackers who know the network work out once, whichever defender they then meet."""

import functools
from typing import NamedTuple

from netsecgame.analysis.bounds import Problem
from netsecgame.analysis.cheapest import cheapest
from netsecgame.analysis.openings import openings, seat
from netsecgame.analysis.options import problem_of
from netsecgame.analysis.reachability import examine
from netsecgame.analysis.risk import traces_of
from netsecgame.attack.script import Opening, Script, new_script
from netsecgame.game.match import Match
from netsecgame.game.moves import Move
from netsecgame.game_components import AgentRole
from netsecgame.scenario.model import Scenario


class Prospect(NamedTuple):
    """One opening. A route is empty where there is none."""

    opening: Opening
    problem: Problem
    scouted: list[Move]  # the route of `nsg scenario check`, which scans before it aims
    shortest: list[Move]
    obstacle: str  # why the learner cannot win, even with no defender


class Survey:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        match = Match(scenario, "none", [AgentRole.Attacker])
        match.players[0].seat.max_steps = 0
        self.traces = functools.cache(functools.partial(traces_of, match))
        self.prospects = []
        for opening in openings(match, seed):
            seat(match, opening)
            problem = problem_of(match, opening)
            shortest = cheapest(problem, [1] * len(problem.steps), scenario.spec.max_steps)
            found = examine(match, [seed])
            self.prospects.append(
                Prospect(opening, problem, found.route or [], shortest or [], found.obstacle)
            )

    def obstacles(self) -> list[str]:
        return [prospect.obstacle for prospect in self.prospects if prospect.obstacle]

    def script(self, routes: list[list[Move]]) -> Script:
        """One that plays each prospect by its route."""
        return new_script([prospect.opening for prospect in self.prospects], routes)

    def scripted(self) -> Script:
        return self.script([prospect.scouted for prospect in self.prospects])
