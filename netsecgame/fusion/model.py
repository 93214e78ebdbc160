"""What a defender believes about its events and sensors."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from netsecgame.fusion.evidence import Evidence, Layout
from netsecgame.fusion.ranking import Ranking
from netsecgame.fusion.schema import Event, Sensor, read_model


class FusionModel:
    """Events and sensors with their ranks. Make one with `from_dict`, which checks them."""

    def __init__(self, events: Mapping[str, Event], sensors: Mapping[str, Sensor]) -> None:
        self.events = events
        self.sensors = sensors
        self._layout = Layout(events, sensors)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read a model of this shape; other top-level keys are ignored.

        {"events": {name: {"kappa": int, "attack": bool}},
         "sensors": {name: {"fp_kappa": int, "fn_kappa": int, "detects": [event names]}}}
        """
        return cls(*read_model(data))

    def rank(self, reports: Iterable[str], silence: bool = False) -> Ranking:
        """Rank every event, given the names of the sensors that report.

        With `silence`, a sensor that does not report counts against the events that it detects.
        """
        return Ranking(Evidence(self._layout, reports, silence))

    def attack_margin(self, reports: Iterable[str], silence: bool = False) -> int:
        """`rank(...).attack_margin`, without ranking the events: above 0, some attack is likely."""
        evidence = Evidence(self._layout, reports, silence)
        return evidence.attack_margin(evidence.best_world())
