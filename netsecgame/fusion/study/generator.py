"""Drawing settings from a configuration."""

import math
import random
from collections.abc import Iterator
from functools import cache

from netsecgame.fusion.study.configuration import Configuration
from netsecgame.fusion.study.setting import Setting, TrueEvent, TrueSensor
from netsecgame.fusion.study.values import RAREST, Choice


class Generator:
    """Wiring, ranks and probabilities each have a random stream.

    So points that differ in ranks or probabilities alone are compared on the same sensors.
    """

    def __init__(self, configuration: Configuration, seed: int) -> None:
        self._configuration = configuration
        self._probability_of = cache(configuration.probability_of)
        self._wiring, self._ranks, self._chances = (
            random.Random(f"{purpose} {seed}") for purpose in ("wiring", "ranks", "chances")
        )

    def setting(self) -> Setting:
        c = self._configuration
        attacks = c.attacks.draw(self._wiring)
        sizes, detected = zip(*self._sensors_of_attacks(attacks), strict=True)
        slots = [size - len(events) for size, events in zip(sizes, detected, strict=True)]
        uses = dict.fromkeys(range(attacks, attacks + self._count_benign(slots)), 0)
        for events, free in zip(detected, slots, strict=True):
            if free:
                events += self._least_used(uses, free)
        happenings = [self._event(c.attack_kappa, c.attack_probability) for _ in range(attacks)]
        happenings += [self._event(c.benign_kappa) for _ in uses]
        return Setting(attacks, tuple(happenings), tuple(map(self._sensor, detected)))

    def _sensors_of_attacks(self, attacks: int) -> Iterator[tuple[int, list[int]]]:
        """The size and the attacks of each sensor, until no attack needs another."""
        c, stream = self._configuration, self._wiring
        needs = [c.sensors_per_attack.draw(stream) for _ in range(attacks)]
        while wanting := [attack for attack, need in enumerate(needs) if need]:
            size, overlap = c.sensor_size.draw(stream), c.overlap.draw(stream)
            chosen = [wanting.pop(stream.randrange(len(wanting)))]
            while len(chosen) < size and wanting and stream.random() < overlap:
                chosen.append(wanting.pop(stream.randrange(len(wanting))))
            for attack in chosen:
                needs[attack] -= 1
            yield size, chosen

    def _count_benign(self, slots: list[int]) -> int:
        c = self._configuration
        if c.benign_events:
            return c.benign_events.draw(self._wiring)
        return max(math.ceil(sum(slots) / c.sensors_per_benign.draw(self._wiring)), *slots)

    def _least_used(self, uses: dict[int, int], count: int) -> list[int]:
        chosen = sorted(uses, key=lambda event: uses[event] + self._wiring.random())[:count]
        for event in chosen:
            uses[event] += 1
        return chosen

    def _event(self, rank: Choice[int], p: float | None = None) -> TrueEvent:
        kappa = rank.draw(self._ranks)
        return TrueEvent(kappa, self._around(p or self._probability_of(kappa)))

    def _sensor(self, events: list[int]) -> TrueSensor:
        c = self._configuration
        fp, fn = c.fp_kappa.draw(self._ranks), c.fn_kappa.draw(self._ranks)
        true_fp, true_fn = self._probability_of(fp), self._probability_of(fn)
        return TrueSensor(
            tuple(sorted(events)), fp, fn, self._around(true_fp), self._around(true_fn)
        )

    def _around(self, mean: float) -> float:
        if (size := self._configuration.virtual_samples) is None:
            return mean
        drawn = self._chances.betavariate(mean * size, (1 - mean) * size)
        return min(max(drawn, RAREST), 1 - RAREST)
