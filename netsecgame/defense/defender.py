"""A strategy at work on a scenario, with its answers remembered for compiled code."""

import functools
from itertools import compress
from typing import Any

import numpy as np

from netsecgame.defense import sensors
from netsecgame.defense.monitor import new_monitor
from netsecgame.defense.names import DefenderSource, find_strategy
from netsecgame.defense.own import OwnObject
from netsecgame.defense.posts import Post, posts_by_host
from netsecgame.defense.strategies import Kappa, Reports
from netsecgame.errors import InputError, suggest
from netsecgame.primitives.index import ABSENT, insert, new_index
from netsecgame.primitives.records import Array, where
from netsecgame.scenario.model import Scenario

_FIRST_CAPACITY = 2**10
_MAX_VERDICTS = 2**20  # dozens of noisy sensors on one host never stop making new sets of reports


class Defender:
    """Sees reports, never the truth. `verdicts` maps each set of reports met so far to an alarm."""

    def __init__(self, scenario: Scenario, strategy: DefenderSource, players: int = 1) -> None:
        self.strategy = find_strategy(strategy)
        self.posts = posts_by_host(scenario)
        self.monitor = new_monitor(scenario, self.posts, players)
        self.verdicts: Array
        self._forget_verdicts()
        self._ranks = functools.lru_cache(_FIRST_CAPACITY)(self._rank_events)
        self._explanations = functools.lru_cache(_FIRST_CAPACITY)(self.strategy.explain)
        self._stepper = None
        if isinstance(self.strategy, OwnObject):
            self._stepper = _Stepper(self.strategy, self, scenario)
            self.monitor.clock.stepped = True
        else:
            # The most watched post comes first: it shows soonest what a strategy cannot do.
            posts = sorted(dict.fromkeys(self.posts), key=lambda post: -len(post.sensors))
            alarms = {post: self.strategy.score(frozenset(), post) > 0 for post in posts}
            self.monitor.hosts["alarm_unprompted"] = [alarms[post] for post in self.posts]

    def consult_strategy(self) -> None:
        """Supply what `respond` stopped for."""
        if self._stepper:
            self._stepper.step()
            return
        host = self.monitor.changed[self.monitor.clock["changed_count"] - 1]
        alarm = self.strategy.score(frozenset(self.reports_on(host)), self.posts[host]) > 0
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
        """For each host with reports or an alarm: those, and the ranks of events they bear on."""
        live = self.monitor.live[: self.monitor.clock["live_count"]]
        alarms = set(where(self.monitor.hosts["alarm"]))
        view = {}
        for host in sorted(alarms.union(self.monitor.watches["host"][live].tolist())):
            reports = self.reports_on(host)
            ranks = dict(self._ranks(self.posts[host], reports))
            view[host] = {"reports": reports, "ranks": ranks, "alarm": host in alarms}
        return view

    def explain(self, host: int) -> str:
        """Why the alarm does or does not sound there now."""
        return self._explanations(frozenset(self.reports_on(host)), self.posts[host])

    def _forget_verdicts(self) -> None:
        self._verdict_count, self._capacity = 0, _FIRST_CAPACITY
        nothing = np.zeros(0, np.int64)
        self.verdicts = new_index(nothing, nothing, self._capacity)

    def _rank_events(self, post: Post, reports: tuple[str, ...]) -> dict[str, tuple[int, int]]:
        detected = {event for sensor in reports for event in post.scenario.detects[sensor]}
        silence = isinstance(self.strategy, Kappa) and self.strategy.silence
        ranking = post.belief.rank(reports, silence).items()
        return {event: (rank.kappa, rank.kappa_not) for event, rank in ranking if event in detected}


class _Stepper:
    """Shows the user's object each step's reports, and passes its alarms on to the monitor."""

    def __init__(self, strategy: OwnObject, defender: Defender, scenario: Scenario) -> None:
        self.strategy, self.monitor = strategy, defender.monitor
        self.hosts = {label: host for host, label in enumerate(scenario.labels)}
        self.watches = [
            (label, frozenset([sensor]))
            for label, post in zip(scenario.labels, defender.posts, strict=True)
            for sensor in post.sensors
        ]
        self.alarmed: set[int] = set()

    def step(self) -> None:
        monitor, clock = self.monitor, self.monitor.clock
        now = clock["now"]
        live = monitor.live[: clock["live_count"]]
        if first := now == clock["began_at"]:
            self.strategy.reset()
            self.alarmed = set()
        views = [self._by_host(live)]
        if self.strategy.wants_fresh:
            views.append(self._by_host(live[first | (monitor.watches["reported_at"][live] == now)]))
        alarmed = set(map(self._host, self.strategy.step(*views)))
        for host in alarmed ^ self.alarmed:
            sensors.call(monitor, host, host in alarmed)
        self.alarmed = alarmed
        clock["awaits_step"] = False

    def _by_host(self, watches: Array) -> dict[str, Reports]:
        reports: dict[str, Reports] = {}
        for watch in sorted(watches.tolist()):
            label, sensor = self.watches[watch]
            reports[label] = reports[label] | sensor if label in reports else sensor
        return reports

    def _host(self, label: object) -> int:
        if not isinstance(label, str) or label not in self.hosts:
            cure = suggest(str(label), self.hosts)
            raise InputError(f"{self.strategy.name}: alarms on the unknown host {label!r}; {cure}")
        return self.hosts[label]
