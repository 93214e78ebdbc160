"""A scenario once it is checked: every name has become an index into one of its tables."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from netsecgame.game_components import IP, AgentRole, Data, Network, Service
from netsecgame.scenario.schema import ScenarioSpec

NONE = -1
RANDOM = -2  # drawn anew for each episode
ALL_ATTACKERS = -3  # in a goal's blocks: every host that an attacker controls

HostSet = NDArray[np.intp]  # ascending indices into `Scenario.hosts`


@dataclass(frozen=True, slots=True)
class Zone:
    """A network. One that players merely believe in has no name."""

    name: str
    network: Network
    neighbours: tuple[int, ...] = ()  # guessed by whoever starts here


@dataclass(frozen=True, slots=True)
class Host:
    """One address. A router has several, which share a `machine` and so its data and log."""

    name: str
    ip: IP
    zone: int  # NONE for an address that an unchecked start or goal made up
    machine: int
    services: tuple[int, ...] = ()
    items: tuple[int, ...] = ()


class Rule(NamedTuple):
    name: str
    sources: HostSet
    targets: HostSet
    allowed: bool


class FactKind(IntEnum):
    NETWORK = 0
    HOST = 1
    CONTROL = 2
    SERVICE = 3
    DATA = 4
    BLOCK = 5


class Fact(NamedTuple):
    """Something that a player knows at the start, or must know to win."""

    kind: FactKind
    host: int = NONE
    subject: int = NONE  # a zone, service, item or blocked host; NONE asks for any


class Placement(NamedTuple):
    """One sensor of the catalogue, on the hosts that one name stands for."""

    sensor: str
    place: str

    def __str__(self) -> str:
        return f"{self.sensor} on {self.place}"


class Task(NamedTuple):
    start: tuple[Fact, ...]
    goal: tuple[Fact, ...] | None  # None is never met
    max_steps: int  # 0 is no limit


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    spec: ScenarioSpec
    zones: tuple[Zone, ...]  # by address
    hosts: tuple[Host, ...]  # by address, made-up ones last
    services: tuple[Service, ...]
    items: tuple[Data, ...]  # the logfile first
    rules: tuple[Rule, ...]  # later ones overrule earlier ones
    random_start: tuple[int, ...]
    tasks: dict[AgentRole, Task]
    coverage: dict[str, HostSet]  # by sensor
    detects: dict[str, tuple[str, ...]]  # by sensor
    benign_hosts: dict[str, HostSet]  # by benign event
    # Checked only on demand, so that an inherited catalogue never stands in the way of playing.
    placements: Callable[[], list[Placement]]

    @cached_property
    def labels(self) -> list[str]:
        """By host: its name, and its address too if its machine has several."""
        counts = Counter(host.name for host in self.hosts)
        return [h.name if counts[h.name] == 1 else f"{h.name}@{h.ip}" for h in self.hosts]

    def as_dict(self) -> dict[str, Any]:
        """The whole scenario, with what it inherits and every default written out."""
        return self.spec.model_dump(mode="json", exclude_none=True)

    def as_yaml(self) -> str:
        return yaml.dump(
            self.as_dict(),
            Dumper=yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
            width=100,
        )

    def __deepcopy__(self, _memo: object) -> "Scenario":
        return self  # It never changes.

    def __repr__(self) -> str:
        return f"<Scenario {self.name}: {len(self.hosts)} addresses>"
