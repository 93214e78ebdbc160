"""What is wrong with the ranks and sensors of one host, for the `kappa` defender."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from netsecgame.fusion import Explanation, FusionModel, Sensor

_NAMES_SHOWN = 4


class Kind(StrEnum):
    NO_SENSOR = "no_sensor"
    TOO_FEW_SENSORS = "too_few_sensors"
    BENIGN = "benign"
    MISTAKEN = "mistaken"
    FALSE_POSITIVE_RANK = "false_positive_rank"
    BENIGN_RANK = "benign_rank"
    SAME_AS_NONE = "same_as_none"
    SAME_AS_ANY = "same_as_any"


BLIND = (Kind.NO_SENSOR, Kind.TOO_FEW_SENSORS, Kind.BENIGN)


class Flaw(NamedTuple):
    kind: Kind
    why: str
    cure: str


class Diagnosis:
    """An attack can raise the alarm exactly when, for some attack `other` (itself, as a rule), the
    sensors that see both cannot be explained innocently at the rank of `other` or less.

    If they cannot, their reports alarm. Conversely, take any reports that alarm, and drop those
    that their best explanation leaves to benign events or false positives. The innocent rank of the
    rest exceeds the sum of that explanation's attacks, and is at most the sum of the innocent ranks
    of each attack's share. So one share exceeds its attack, and more reports never rank lower.
    """

    def __init__(self, belief: FusionModel) -> None:
        self._belief = belief
        self._seen_by: dict[str, list[str]] = {name: [] for name in belief.events}
        for name, sensor in belief.sensors.items():
            for event in sensor.detects:
                self._seen_by[event].append(name)
        self._attacks = {name: event.kappa for name, event in belief.events.items() if event.attack}
        innocent = _without_attacks(belief)
        self._excuse = cache(lambda reports: innocent.rank(reports).best)

    def of_host(self) -> Iterator[Flaw]:
        """Whether fusion adds nothing here to a simpler defender."""
        sensors = self._belief.sensors
        if not sensors:
            yield Flaw(Kind.SAME_AS_NONE, "never alarms: no sensor watches", "add sensors")
        elif not any(self._alarms_as(attack, attack) for attack in self._attacks):
            yield Flaw(
                Kind.SAME_AS_NONE,
                "never alarms, like `none`: all reports have an innocent explanation as good",
                "add sensors, or lower the attacks' ranks",
            )
        elif all(self._belief.attack_margin([sensor]) > 0 for sensor in sensors):
            yield Flaw(
                Kind.SAME_AS_ANY,
                "every single report alarms, like `any`",
                "rank the attacks above single false positives",
            )

    def blindness(self, attack: str) -> Iterator[Flaw]:
        """Why the attack's own reports never make it likely, if they do not."""
        if not self._alarms_as(attack, attack):
            flaw = self._why_unlikely(attack)
            other = next((other for other in self._attacks if self._alarms_as(attack, other)), None)
            if other is not None:
                why = f"alarms only when taken for {other}; {flaw.why}"
                flaw = Flaw(Kind.MISTAKEN, why, flaw.cure)
            yield flaw

    def eagerness(self, attack: str) -> Iterator[Flaw]:
        """What should be less surprising than the attack, and is not."""
        yield from self._false_positives_as_surprising(attack)
        yield from self._benign_events_as_surprising(attack)

    def _alarms_as(self, attack: str, other: str) -> bool:
        shared = frozenset(self._seen_by[attack]).intersection(self._seen_by[other])
        rank = self._attacks[other]
        return sum(self._fp_ranks(shared)) > rank and self._excuse(shared).rank > rank

    def _why_unlikely(self, attack: str) -> Flaw:
        sensors, rank = self._seen_by[attack], self._attacks[attack]
        excuse = self._excuse(frozenset(sensors))
        cure = f"add a sensor of fp rank {rank - excuse.rank + 1}"
        if not sensors:
            return Flaw(Kind.NO_SENSOR, "no sensor sees it", cure)
        if sum(fp_ranks := self._fp_ranks(sensors)) <= rank:
            total = (
                " + ".join(map(str, fp_ranks)) if len(sensors) <= _NAMES_SHOWN else sum(fp_ranks)
            )
            why = f"rank {rank} is not below fp rank {total} of {listed(sensors)}"
            return Flaw(Kind.TOO_FEW_SENSORS, f"too few sensors: {why}", cure)
        why = f"passes for {_worded(excuse)}: rank {rank} is not below {excuse.rank}"
        return Flaw(Kind.BENIGN, why, cure)

    def _false_positives_as_surprising(self, attack: str) -> Iterator[Flaw]:
        rank, sensors = self._attacks[attack], self._belief.sensors
        if trusted := [name for name in self._seen_by[attack] if sensors[name].fp_kappa >= rank]:
            ranked = [f"{name} ({sensors[name].fp_kappa})" for name in trusted]
            yield Flaw(
                Kind.FALSE_POSITIVE_RANK,
                f"rank {rank} is not above one false positive of {listed(ranked)}",
                f"raise its rank to {max(self._fp_ranks(trusted)) + 1}, or lower theirs",
            )

    def _benign_events_as_surprising(self, attack: str) -> Iterator[Flaw]:
        """Only those that share a sensor with the attack ever compete with it."""
        rank, events = self._attacks[attack], self._belief.events
        rare = {
            name: events[name].kappa
            for sensor in self._seen_by[attack]
            for name in self._belief.sensors[sensor].detects
            if not events[name].attack and events[name].kappa >= rank
        }
        if rare:
            ranked = [f"{name} ({kappa})" for name, kappa in rare.items()]
            yield Flaw(
                Kind.BENIGN_RANK,
                f"rank {rank} is not above the benign {listed(ranked)}",
                f"raise its rank to {max(rare.values()) + 1}, or lower theirs",
            )

    def _fp_ranks(self, sensors: Iterable[str]) -> list[int]:
        return [self._belief.sensors[name].fp_kappa for name in sensors]


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _worded(excuse: Explanation) -> str:
    noise = f" with noise from {listed(excuse.false_positives)}" if excuse.false_positives else ""
    return f"{listed(excuse.events)}{noise}"


def _without_attacks(belief: FusionModel) -> FusionModel:
    benign = {name: event for name, event in belief.events.items() if not event.attack}
    sensors = {
        name: Sensor(s.fp_kappa, s.fn_kappa, tuple(event for event in s.detects if event in benign))
        for name, s in belief.sensors.items()
    }
    return FusionModel(benign, sensors)
