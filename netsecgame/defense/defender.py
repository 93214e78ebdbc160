"""A strategy at work on a scenario, with its answers remembered for compiled code."""

from typing import Any

import numpy as np

from netsecgame.defense.monitor import new_monitor
from netsecgame.defense.posts import posts_by_host
from netsecgame.defense.strategies import find_strategy
from netsecgame.primitives.index import ABSENT, insert, new_index
from netsecgame.scenario.model import Scenario

_FIRST_CAPACITY = 1024


class Defender:
    """Sees reports, never the truth. `verdicts` maps each set of reports met so far to an alarm."""

    def __init__(self, scenario: Scenario, strategy: str) -> None:
        self.scenario = scenario
        self.strategy = find_strategy(strategy)
        self.posts = posts_by_host(scenario)
        self.monitor = new_monitor(scenario, self.posts)
        nothing = np.zeros(0, np.int64)
        self._capacity = _FIRST_CAPACITY
        self.verdicts = new_index(nothing, nothing, self._capacity)
        self._verdict_count = 0
        self._sensor_names = list(scenario.spec.sensors)
        self._ranks: dict[int, dict[str, list[int]]] = {}

    def consult_strategy(self) -> None:
        """Supply the verdict that `respond` stopped at."""
        host = self.monitor.changed[self.monitor.clock.changed_count - 1]
        alarm = self.strategy(frozenset(self.reports_on(host)), self.posts[host]) > 0
        self._verdict_count += 1
        if self._verdict_count > self._capacity:
            self._capacity *= 2
            known = self.verdicts[self.verdicts["value"] != ABSENT]
            self.verdicts = new_index(known["key"].copy(), known["value"].copy(), self._capacity)
        insert(self.verdicts, np.array([self.monitor.hosts[host].reports]), np.array([int(alarm)]))

    def reports_on(self, host: int) -> list[str]:
        watched = self.monitor.hosts[host]
        watches = self.monitor.watches[watched["first_watch"] : watched["end_watch"]]
        return [
            self._sensor_names[sensor] for sensor in watches["sensor"][watches["live"]].tolist()
        ]

    def view(self) -> dict[int, dict[str, Any]]:
        """For each host with reports: those, the ranks of the events they bear on, and the alarm."""
        live = self.monitor.live[: self.monitor.clock.live_count]
        return {
            host: {
                "reports": self.reports_on(host),
                "ranks": self._ranks_on(host),
                "alarm": bool(self.monitor.hosts["alarm"][host]),
            }
            for host in sorted(set(self.monitor.watches["host"][live].tolist()))
        }

    def _ranks_on(self, host: int) -> dict[str, list[int]]:
        key = int(self.monitor.hosts["reports"][host])
        if key not in self._ranks:
            reports = self.reports_on(host)
            detected = {event for sensor in reports for event in self.scenario.detects[sensor]}
            ranking = self.posts[host].belief.rank(reports)
            self._ranks[key] = {
                event: [ranking[event].kappa, ranking[event].kappa_not]
                for event in ranking
                if event in detected
            }
        return {event: list(ranks) for event, ranks in self._ranks[key].items()}
