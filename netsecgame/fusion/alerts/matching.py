"""Which of a model's sensors an alert belongs to. It is never more than one."""

import fnmatch
import re
import unicodedata
from collections.abc import Mapping

from netsecgame.fusion.alerts.schema import SensorSpec


class Matcher:
    """Signatures come before patterns, and those before classes; then the file's order decides."""

    def __init__(self, sensors: Mapping[str, SensorSpec]) -> None:
        self._names = list(sensors)
        self._signatures: dict[str, int] = {}
        self._patterns: list[tuple[re.Pattern[str], int]] = []
        self._classes: dict[str, int] = {}
        for number, (name, sensor) in enumerate(sensors.items()):
            by_name = not (sensor.signatures or sensor.patterns or sensor.classes)
            for signature in [name] if by_name else sensor.signatures:
                self._signatures.setdefault(_compared(signature), number)
            for pattern in sensor.patterns:
                wildcards = fnmatch.translate(_compared(pattern).replace("[", "[[]"))
                self._patterns.append((re.compile(wildcards), number))
            for category in sensor.classes:
                self._classes.setdefault(_compared(category), number)

    def sensor(self, signature: str, rule: str | None, category: str | None) -> str | None:
        signature, category = _compared(signature), _compared(category or "")
        ids = (rule or "", (rule or "").removeprefix("1:"))  # 1 is the generator of plain rules
        found = (
            [self._signatures[key] for key in (signature, *ids) if key in self._signatures]
            or [number for pattern, number in self._patterns if pattern.match(signature)]
            or [self._classes[k] for k in (category, *category.split(",")) if k in self._classes]
        )
        return self._names[min(found)] if found else None


def _compared(text: str) -> str:
    """A signature that was pasted from a page may have other spaces than the alert."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
