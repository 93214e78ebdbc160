"""The insider knows the network and the defender, and takes the route likeliest to go unseen.

With a window of 1, steps are caught independently, so that route and its win rate are exact. With a
longer one, it is the best route for moves made alone, and the waits are chosen by rehearsal.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from netsecgame.analysis.cheapest import cheapest
from netsecgame.analysis.risk import Risks
from netsecgame.analysis.survey import Prospect, Survey
from netsecgame.attack.arena import Arena, Purpose, Series
from netsecgame.attack.model import Model
from netsecgame.attack.script import WAIT, Script, new_script
from netsecgame.game import threshold
from netsecgame.game.moves import Move, Outcome

_REHEARSALS = 4_000  # of each schedule, shared out among the openings
_MIN_REHEARSALS = 200


class Plan(NamedTuple):
    script: Script
    predicted_win_rate: float | None  # in percent, where it is exact


class Insider:
    def __init__(
        self, survey: Survey, arena: Arena, blank: Model, heed: Callable[[], None]
    ) -> None:
        """Rehearsals take their seed from the `blank` model, and call `heed` often."""
        self._survey, self._arena, self._blank, self._heed = survey, arena, blank, heed
        self._risks = Risks(arena.defender, blank.settings.seed)
        self._spec = arena.scenario.spec

    def plan(self) -> Plan:
        prospects = self._survey.prospects
        candidates = [self._routes(prospect) for prospect in prospects]
        audited = self._arena.scene.player.seat["audited"]
        if self._spec.window > 1 or audited or not self._risks.exact:
            routes = list(map(self._best_rehearsed, prospects, candidates))
            return Plan(self._survey.script(routes), None)
        routes = [max(each, key=self._unseen, default=[]) for each in candidates]
        chance = sum(
            prospect.opening.share * self._unseen(route)
            for prospect, route in zip(prospects, routes, strict=True)
            if route
        )
        return Plan(self._survey.script(routes), 100 * chance)

    def _routes(self, prospect: Prospect) -> list[list[Move]]:
        """The quietest first. The others matter where it leaves no time to wait."""
        self._heed()
        traces, limit = self._survey.traces, self._spec.max_steps
        costs = [self._risks.cost(traces(step.move)) for step in prospect.problem.steps]
        found = (cheapest(prospect.problem, costs, limit), prospect.shortest, prospect.scouted)
        routes = dict.fromkeys(tuple(route) for route in found if route and len(route) <= limit)
        return list(map(list, routes))

    def _unseen(self, route: list[Move]) -> float:
        return math.exp(-sum(self._risks.cost(self._survey.traces(move)) for move in route))

    def _best_rehearsed(self, prospect: Prospect, routes: list[list[Move]]) -> list[Move]:
        games = max(_MIN_REHEARSALS, round(_REHEARSALS * prospect.opening.share))
        best: list[Move] = []
        record = -math.inf

        def rehearse(schedule: list[Move]) -> None:
            """Earlier schedules are the likelier best, so a later one must win beyond chance."""
            nonlocal best, record
            if record < games:
                script = new_script([prospect.opening], [schedule])
                series = Series(self._arena, self._blank, Purpose.REHEARSAL, script)
                wins = series.finish(games, self._heed).counts[Outcome.WON]
                if wins > record + 2 * math.sqrt(2 * wins * (1 - wins / games)):
                    best, record = schedule, wins

        schedules = itertools.chain(*map(self._schedules, routes))
        for moves in dict.fromkeys(map(tuple, schedules)):
            if len(moves) <= self._spec.max_steps:
                rehearse(list(moves))
        for schedule in list(_with_a_pause_less(best)):
            rehearse(schedule)
        return best

    def _schedules(self, route: list[Move]) -> Iterator[list[Move]]:
        window = self._spec.window
        for gap in (window, window * 2 // 3, window // 3, 1):
            yield self._spaced(route, gap)
        # The threshold rule, and a strategy with memory, also connect moves on different hosts.
        if (
            self._arena.scene.player.seat["audited"]
            or self._arena.defender.monitor.clock["stepped"]
        ):
            widest = (self._spec.max_steps - 1) // max(len(route) - 1, 1)
            for gap in (window, threshold.WINDOW, widest):
                yield [step for move in route for step in (*[WAIT] * (gap - 1), move)][gap - 1 :]

    def _spaced(self, route: list[Move], gap: int) -> list[Move]:
        """With just the waits that keep the events on each host `gap` steps apart."""
        schedule: list[Move] = []
        free_at: dict[int, int] = {}
        for move in route:
            hosts = self._survey.traces(move)
            due = max((free_at.get(host, 0) for host in hosts), default=0)
            schedule += [WAIT] * (due - len(schedule))
            free_at |= dict.fromkeys(hosts, len(schedule) + gap)
            schedule.append(move)
        return schedule


def _with_a_pause_less(schedule: list[Move]) -> Iterator[list[Move]]:
    runs = [list(run) for _, run in itertools.groupby(schedule)]
    for position, run in enumerate(runs):
        if run[0] == WAIT:
            yield list(itertools.chain(*runs[:position], *runs[position + 1 :]))
