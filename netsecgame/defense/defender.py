"""A strategy at work on a scenario, with its answers remembered for compiled code."""

import functools
from itertools import compress
from typing import Any

import numpy as np

from netsecgame.defense.monitor import new_monitor
from netsecgame.defense.posts import Post, posts_by_host
from netsecgame.defense.strategies import find_strategy
from netsecgame.primitives.index import ABSENT, insert, new_index
from netsecgame.primitives.records import Array
from netsecgame.scenario.model import Scenario

_FIRST_CAPACITY = 2**10
_MAX_VERDICTS = 2**20  # dozens of noisy sensors on one host never stop making new sets of reports


class Defender:
    """Sees reports, never the truth. `verdicts` maps each set of reports met so far to an alarm."""

    def __init__(self, scenario: Scenario, strategy: str, players: int = 1) -> None:
        self.strategy = find_strategy(strategy)
        self.posts = posts_by_host(scenario)
        self.monitor = new_monitor(scenario, self.posts, players)
        self.verdicts: Array
        self._forget_verdicts()
        self._ranks = functools.lru_cache(_FIRST_CAPACITY)(_ranks)

    def consult_strategy(self) -> None:
        """Supply the verdict that `respond` stopped at."""
        host = self.monitor.changed[self.monitor.clock.changed_count - 1]
        alarm = self.strategy(frozenset(self.reports_on(host)), self.posts[host]) > 0
        if self._verdict_count == _MAX_VERDICTS:
            self._forget_verdicts()
        elif self._verdict_count == self._capacity:
            self._capacity *= 2
            known = self.verdicts[self.verdicts["value"] != ABSENT]
            self.verdicts = new_index(known["key"].copy(), known["value"].copy(), self._capacity)
        self._verdict_count += 1
        insert(
            self.verdicts, np.array([self.monitor.hosts["reports"][host]]), np.array([int(alarm)])
        )

    def reports_on(self, host: int) -> tuple[str, ...]:
        first, sensors = self.monitor.hosts["first_watch"][host], self.posts[host].sensors
        return tuple(compress(sensors, self.monitor.watches["live"][first : first + len(sensors)]))

    def view(self) -> dict[int, dict[str, Any]]:
        """For each host with reports: those, the ranks of events they bear on, and the alarm."""
        live = self.monitor.live[: self.monitor.clock["live_count"]]
        view = {}
        for host in sorted(set(self.monitor.watches["host"][live].tolist())):
            reports, alarm = self.reports_on(host), bool(self.monitor.hosts["alarm"][host])
            ranks = dict(self._ranks(self.posts[host], reports))
            view[host] = {"reports": reports, "ranks": ranks, "alarm": alarm}
        return view

    def _forget_verdicts(self) -> None:
        self._verdict_count, self._capacity = 0, _FIRST_CAPACITY
        nothing = np.zeros(0, np.int64)
        self.verdicts = new_index(nothing, nothing, self._capacity)


def _ranks(post: Post, reports: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    detected = {event for sensor in reports for event in post.scenario.detects[sensor]}
    ranking = post.belief.rank(reports).items()
    return {event: (rank.kappa, rank.kappa_not) for event, rank in ranking if event in detected}
