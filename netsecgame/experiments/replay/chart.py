"""What an episode's network map shows. In a large network, bystanders are only counted."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from netsecgame.experiments.replay.records import Recording, Step, Zone
from netsecgame.game_components import ActionType, Network

MAX_HOSTS = 40
MAX_ZONES = 12
_ADVANCES = (str(ActionType.ExploitService), str(ActionType.ExfiltrateData))


@dataclass
class Area:
    """A zone, or all those that do not fit."""

    name: str
    network: str
    hosts: dict[str, str]  # those that are drawn, from address to name
    others: int


Chart = list[Area]


@dataclass
class Marks:
    """The map in one step. An arrow's end is an address, or the number of an area."""

    hosts: dict[str, list[str]]  # by mark, the drawn hosts that have it
    others: dict[str, dict[int, int]]  # by mark and area, how many of the others have it
    source: str | int | None
    target: str | int | None
    scanned: list[int]  # areas
    advances: bool  # the move is an exploit or a copy, whose arrow stays as a trail


class Charter:
    def __init__(self, recording: Recording) -> None:
        zones = recording.setting.zones
        zone_of = {address: number for number, zone in enumerate(zones) for address in zone.hosts}
        involved = list(dict.fromkeys(_by_importance(recording.steps)))
        self._drawn = set(zone_of if len(zone_of) <= MAX_HOSTS else involved[:MAX_HOSTS])
        candidates = dict.fromkeys([*map(zone_of.__getitem__, involved), *range(len(zones))])
        kept = sorted(itertools.islice(candidates, MAX_ZONES))
        self._drawn.update(*(zones[n].hosts for n in kept if len(zones[n].hosts) == 1))
        self.chart = [self._area(zones[number]) for number in kept]
        if rest := [zone for number, zone in enumerate(zones) if number not in kept]:
            hosts = {address: name for zone in rest for address, name in zone.hosts.items()}
            name = f"{len(rest):,} more zone{'s' * (len(rest) > 1)}"
            self.chart.append(self._area(Zone(name=name, network="", hosts=hosts)))
        self._areas = [kept.index(n) if n in kept else len(kept) for n in range(len(zones))]
        self._area_of = {a: self._areas[n] for a, n in zone_of.items() if a not in self._drawn}
        self._bounds = [_bounds(zone.network) for zone in zones]

    def marks(self, step: Step) -> Marks:
        marked: dict[str, Iterable[str]] = {
            "known": step.state.known_hosts,
            "controlled": step.state.controlled_hosts,
            "data": step.goal_data,
            "reporting": [host for host, seen in step.defender.items() if seen.reports],
            "fresh": [host for host, seen in step.defender.items() if seen.new],
            "alarmed": [host for host, seen in step.defender.items() if seen.alarm],
        }
        return Marks(
            hosts={mark: sorted(self._drawn.intersection(hosts)) for mark, hosts in marked.items()},
            others={mark: self._count(hosts) for mark, hosts in marked.items()},
            source=self._place(step.source) if step.source else None,
            target=self._place(step.target) if step.target else None,
            scanned=self._scanned(step) if step.source and step.network else [],
            advances=step.action_type in _ADVANCES,
        )

    def _area(self, zone: Zone) -> Area:
        hosts = {address: name for address, name in zone.hosts.items() if address in self._drawn}
        return Area(zone.name, zone.network, hosts, len(zone.hosts) - len(hosts))

    def _count(self, hosts: Iterable[str]) -> dict[int, int]:
        counts = Counter(map(self._area_of.get, hosts))
        return {area: counts[area] for area in range(len(self.chart)) if area in counts}

    def _place(self, address: str) -> str | int:
        return self._area_of.get(address, address)

    def _scanned(self, step: Step) -> list[int]:
        first, last = _bounds(f"{step.network}/{step.mask}")
        zones = zip(self._areas, self._bounds, strict=True)
        return sorted({area for area, (low, high) in zones if max(low, first) <= min(high, last)})


def _by_importance(steps: list[Step]) -> Iterator[str]:
    yield from (host for host, seen in steps[-1].defender.items() if seen.alarm and seen.attacked)
    yield from steps[-1].goal_data[: MAX_HOSTS // 4]
    for step in sorted(steps, key=lambda step: step.action_type not in _ADVANCES):
        yield from filter(None, (step.source, step.target))
    yield from sorted(steps[-1].state.controlled_hosts)


def _bounds(network: str) -> tuple[int, int]:
    """The first and the last address; what is no network has none between them."""
    address, _, mask = network.partition("/")
    with contextlib.suppress(ValueError):
        return Network(address, int(mask)).bounds()
    return 1, 0
