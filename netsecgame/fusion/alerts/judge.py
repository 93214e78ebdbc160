"""Asks the kappa ranking about a set of reports, once for each distinct set."""

import functools
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from netsecgame.fusion import Event, FusionModel, Sensor, Verdict
from netsecgame.fusion.alerts.schema import AlertModel


class Finding(NamedTuple):
    margin: int
    attacks: str
    """Those in every best explanation, or else the ones that the sensors cannot tell apart."""
    explanation: str
    without_attack: str
    sensors: str
    echoes: str | None
    """The sensors that reported, but were not counted."""


def echoes_among(reports: Set[str], originals: Mapping[str, Sequence[str]]) -> set[str]:
    """The sensors that only repeat another of the `reports`."""
    return {name for name in reports if not reports.isdisjoint(originals.get(name, ()))}


class Judge:
    def __init__(self, model: AlertModel) -> None:
        self._silence = model.silence
        self._originals = {name: sensor.echoes for name, sensor in model.sensors.items()}
        self._fusion = FusionModel(
            {name: Event(event.kappa, event.attack) for name, event in model.events.items()},
            {
                # An echo that is left out has not missed anything.
                name: Sensor(
                    spec.fp_kappa, 0 if spec.echoes else spec.fn_kappa, tuple(spec.detects)
                )
                for name, spec in model.sensors.items()
                if spec.detects
            },
        )
        self._margin = functools.cache(self._fusion.attack_margin)
        self.finding = functools.cache(self._finding)

    def margin(self, reports: Set[str]) -> int:
        return self._margin(self._counted(reports), self._silence)

    def _counted(self, reports: Set[str]) -> frozenset[str]:
        telling = frozenset(name for name in reports if name in self._fusion.sensors)
        return telling - echoes_among(reports, self._originals)

    def _finding(self, reports: frozenset[str]) -> Finding:
        counted = self._counted(reports)
        ranking = self._fusion.rank(counted, self._silence)
        verdicts = {
            name: ranking[name].verdict
            for name, event in self._fusion.events.items()
            if event.attack
        }
        likely = [name for name, verdict in verdicts.items() if verdict == Verdict.LIKELY]
        plausible = [name for name, verdict in verdicts.items() if verdict == Verdict.PLAUSIBLE]
        return Finding(
            ranking.attack_margin,
            " and ".join(likely) or " or ".join(plausible),
            str(ranking.best),
            str(ranking.best_innocent),
            ", ".join(sorted(counted)),
            ", ".join(sorted(echoes_among(reports, self._originals))) or None,
        )
