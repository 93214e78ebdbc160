"""A setting: events and sensors, each with the rank that is believed and the true probability."""

from collections.abc import Sequence
from typing import NamedTuple

from netsecgame.fusion.kappa import kappa_of
from netsecgame.fusion.model import FusionModel
from netsecgame.fusion.schema import Event, Sensor


class TrueEvent(NamedTuple):
    kappa: int
    p: float

    def refitted(self) -> "TrueEvent":
        return TrueEvent(kappa_of(self.p), self.p)


class TrueSensor(NamedTuple):
    detects: tuple[int, ...]
    """Positions in the setting's events, ascending."""
    fp_kappa: int
    fn_kappa: int
    fp: float
    fn: float

    def refitted(self) -> "TrueSensor":
        return TrueSensor(self.detects, kappa_of(self.fp), kappa_of(self.fn), self.fp, self.fn)


class Setting(NamedTuple):
    attacks: int
    """How many of the events, from the first on, are attacks."""
    events: tuple[TrueEvent, ...]
    sensors: tuple[TrueSensor, ...]

    def refitted(self) -> "Setting":
        """With each rank reset to its true probability's order of magnitude."""
        events, sensors = map(TrueEvent.refitted, self.events), self.sensors
        return Setting(self.attacks, tuple(events), tuple(map(TrueSensor.refitted, sensors)))

    def model(self) -> FusionModel:
        """What the defender believes. Events and sensors are named by their positions."""
        events = {str(n): Event(e.kappa, n < self.attacks) for n, e in enumerate(self.events)}
        sensors = {
            str(n): Sensor(s.fp_kappa, s.fn_kappa, tuple(map(str, s.detects)))
            for n, s in enumerate(self.sensors)
        }
        return FusionModel(events, sensors)

    def parts(self) -> list["Setting"]:
        """The groups of events that sensors link. Reports on one say nothing about another.

        Each is put in a standard order, so that parts of the same shape are mostly equal.
        """
        group_of = [{event} for event in range(len(self.events))]
        watchers: list[list[list[bool]]] = [[] for _ in self.events]
        for sensor in self.sensors:
            linked = set[int]().union(*[group_of[event] for event in sensor.detects])
            for event in linked:
                group_of[event] = linked
            for event in sensor.detects:
                watchers[event].append([other < self.attacks for other in sensor.detects])
        looks = [(n >= self.attacks, sorted(seen), n) for n, seen in enumerate(watchers)]
        return [
            self._part(sorted(group, key=looks.__getitem__))
            for first, group in enumerate(group_of[: self.attacks])
            if first == min(group)
        ]

    def _part(self, events: Sequence[int]) -> "Setting":
        position = {event: n for n, event in enumerate(events)}
        sensors = [
            TrueSensor(tuple(sorted([position[event] for event in s.detects])), *s[1:])
            for s in self.sensors
            if s.detects[0] in position
        ]
        attacks = sum([event < self.attacks for event in events])
        return Setting(attacks, tuple([self.events[n] for n in events]), tuple(sorted(sensors)))
