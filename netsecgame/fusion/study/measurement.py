"""Measuring every rule on one configuration, exactly or by sampling."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netsecgame.fusion.study.configuration import Configuration
from netsecgame.fusion.study.exact import THRESHOLDS, expect
from netsecgame.fusion.study.generator import Generator
from netsecgame.fusion.study.rules import RULES
from netsecgame.fusion.study.sampled import Sampler
from netsecgame.fusion.study.scores import Score, pool

Progress = Callable[[int], None]
"""Called often, with the number of settings that are done."""

_SAMPLES_AT_ONCE = 200


class Accuracy(NamedTuple):
    precision: Score | None
    recall: Score | None

    @property
    def f1(self) -> float | None:
        if self.recall is None or (self.precision is None and self.recall.estimate.value):
            return None
        recall = self.recall.estimate.value
        precision = self.precision.estimate.value if self.precision else 0
        return 2 * precision * recall / (precision + recall) if recall else 0.0


class Measurement(NamedTuple):
    rules: dict[str, Accuracy]
    exact: bool
    best_f1: float | None = None
    """Of the best single threshold on the exact posterior: the ceiling for any rule."""


def measure_exactly(
    configuration: Configuration, settings: int, seed: int, progress: Progress
) -> Measurement:
    """Raises `TooLargeError` at the first setting that is."""
    generator = Generator(configuration, seed)
    hits, flagged = np.empty((2, len(RULES), settings))
    attacks, by_posterior = np.empty(settings), np.zeros((2, THRESHOLDS))
    for number in range(settings):
        progress(number)
        expected = expect(generator.setting())
        hits[:, number], flagged[:, number] = expected.by_rule
        attacks[number] = expected.attacks
        by_posterior += expected.by_posterior
    rules = {
        rule: Accuracy(pool(hits[n], flagged[n]), pool(hits[n], attacks))
        for n, rule in enumerate(RULES)
    }
    hits_above, flagged_above = by_posterior[:, ::-1].cumsum(axis=1)
    return Measurement(rules, True, float((2 * hits_above / (flagged_above + attacks.sum())).max()))


def measure_by_sampling(
    configuration: Configuration,
    settings: int,
    seed: int,
    progress: Progress,
    runs: int,
    locations: int,
) -> Measurement:
    generator, stream = Generator(configuration, seed), np.random.default_rng(seed)
    counts, attack_chances = np.zeros((2, 2, len(RULES), settings)), np.empty(settings)
    batch = max(_SAMPLES_AT_ONCE // locations, 1)
    for number in range(settings):
        sampler = Sampler(generator.setting(), locations, stream)
        attack_chances[number] = sampler.attack_chance
        for done in range(0, runs, batch):
            progress(number)
            counts[..., number] += sampler.count(min(batch, runs - done))
    (hits, flagged), (found, attacks) = counts
    # Each setting had as many runs with an attack, but in life they come by these chances.
    rules = {
        rule: Accuracy(
            pool(hits[n], flagged[n], np.ones(settings)), pool(found[n], attacks[n], attack_chances)
        )
        for n, rule in enumerate(RULES)
    }
    return Measurement(rules, False)
