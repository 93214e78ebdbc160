"""Zone by zone: what the `kappa` defender can never see, and where its ranks are out of order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netsecgame.analysis.flaws import BLIND, Diagnosis, Flaw, Kind, listed
from netsecgame.analysis.sites import defended_hosts, event_sites
from netsecgame.defense.posts import Post, posts_by_host
from netsecgame.scenario.model import Scenario


@dataclass(frozen=True)
class Weakness:
    """One row of a table. Hosts of a zone share it if their flaw has the same reason."""

    zone: str
    where: str  # the hosts in a few words
    hosts: tuple[str, ...]
    event: str  # empty where the flaw is of the whole host
    kind: Kind
    why: str
    cure: str

    @property
    def blind(self) -> bool:
        """Whether the event can happen there, and yet can never raise the alarm by itself."""
        return self.kind in BLIND

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"blind": self.blind}


def find_blind_spots(scenario: Scenario) -> list[Weakness]:
    """By zone; in each, flaws of whole hosts, then blind spots, then ranks out of order."""
    found: dict[tuple[int, str, Flaw], list[int]] = defaultdict(list)
    for event, flaw, hosts in _flaws(scenario):
        for host in hosts:
            found[scenario.hosts[host].zone, event, flaw].append(host)
    events = {name: number for number, name in enumerate(["", *scenario.spec.events])}

    def place(key: tuple[int, str, Flaw]) -> tuple[int, bool, bool, int]:
        zone, event, flaw = key
        return zone, bool(event), flaw.kind not in BLIND, events[event]

    naming = _Naming(scenario)
    weaknesses = []
    for zone, event, flaw in sorted(found, key=place):
        where, labels = naming.of(found[zone, event, flaw])
        weaknesses.append(Weakness(scenario.zones[zone].name, where, labels, event, *flaw))
    return weaknesses


def group_by_zones(weaknesses: list[Weakness]) -> dict[tuple[tuple[str, ...], ...], list[str]]:
    """Events with the same flaw share a line, and zones with the same lines share them."""
    events: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for weakness in weaknesses:
        events[weakness.zone][weakness.where, weakness.why, weakness.cure].append(weakness.event)
    zones = defaultdict(list)
    for zone, flaws in events.items():
        zones[tuple((listed(names), *flaw) for flaw, names in flaws.items())].append(zone)
    return zones


def _flaws(scenario: Scenario) -> Iterator[tuple[str, Flaw, Sequence[int]]]:
    """Each with its event and its hosts. Hosts that share a post are diagnosed once."""
    sites = {event: set(hosts) for event, hosts in event_sites(scenario).items()}
    posts = posts_by_host(scenario)
    hosts_by_post: dict[Post, list[int]] = defaultdict(list)
    for host in np.flatnonzero(defended_hosts(scenario)).tolist():
        hosts_by_post[posts[host]].append(host)
    for post, hosts in hosts_by_post.items():
        diagnosis = Diagnosis(post.belief)
        for flaw in diagnosis.of_host():
            yield "", flaw, hosts
        for event, possible in sites.items():
            if exposed := [host for host in hosts if host in possible]:
                for flaw in diagnosis.blindness(event):
                    yield event, flaw, exposed
            # The defender also weighs attacks that cannot happen, so their ranks matter too.
            for flaw in diagnosis.eagerness(event):
                yield event, flaw, hosts


class _Naming:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._zones: dict[int, set[int]] = defaultdict(set)
        for index, host in enumerate(scenario.hosts):
            self._zones[host.zone].add(index)
        self._entries = {
            f"{name}_{number + 1}": name
            for name, entry in scenario.spec.hosts.items()
            for number in range(entry.count or 0)
        }

    def of(self, hosts: Sequence[int]) -> tuple[str, tuple[str, ...]]:
        """Hosts of one zone, in a few words and one by one."""
        labels = self._labels(hosts)
        others = self._labels(self._zones[self._scenario.hosts[hosts[0]].zone].difference(hosts))
        if len(labels) > 1 and not others:
            return f"all {len(labels):,} hosts", labels
        named, spared = self._grouped(labels), self._grouped(others)
        if len(named) > max(2, len(spared)):
            return f"all but {listed(spared)}", labels
        return listed(named), labels

    def _labels(self, hosts: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._scenario.labels[host] for host in sorted(hosts))

    def _grouped(self, labels: Iterable[str]) -> list[str]:
        """All the hosts of an entry with a `count` go by one name, as in `desk x4`."""
        by_entry = defaultdict(list)
        for label in labels:
            by_entry[self._entries.get(label, label)].append(label)
        names = []
        for entry, found in by_entry.items():
            whole = 1 < len(found) == self._scenario.spec.hosts[entry].count
            names += [f"{entry} x{len(found)}"] if whole else found
        return names
