"""The named experiments: each varies one parameter over some points."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from netsecgame.errors import InputError, suggest
from netsecgame.fusion.study.configuration import PARAMETERS, Configuration

ALL, CUSTOM = "all", "custom"
MAX_POINTS = 100
_CLOSING_IN = ("0.01/0.0001", "0.01/0.001", "0.05/0.01", "0.1/0.03", "0.2/0.1", "0.3/0.2")


class Experiment(NamedTuple):
    name: str
    title: str
    varied: str
    points: tuple[str, ...]
    fixed: Mapping[str, str] = {}

    def configuration(self, point: str) -> Configuration:
        return Configuration.read({**self.fixed, self.varied: point})

    def constants(self) -> dict[str, str]:
        """Every parameter that is in force and is not varied."""
        values = {name: each.default for name, each in PARAMETERS.items() if each.default}
        if "benign_events" in (self.varied, *self.fixed):
            del values["sensors_per_benign"]
        return {name: v for name, v in (values | dict(self.fixed)).items() if name != self.varied}

    def with_changes(self, changes: Mapping[str, tuple[str, ...]]) -> "Experiment":
        """Values of the varied parameter replace the points. Any other takes a single value."""
        fixed = dict(self.fixed)
        for name, values in changes.items():
            if name == self.varied:
                continue
            if len(values) > 1:
                raise InputError(
                    f"--{name}: {self.name} varies --{self.varied} alone; give one value, "
                    f"or make this the only list of `nsg study {CUSTOM}`"
                )
            fixed[name] = values[0]
        return self._replace(points=changes.get(self.varied, self.points), fixed=fixed)


EXPERIMENTS = {
    experiment.name: experiment
    for experiment in (
        Experiment(
            "prob3", "Varying probabilities, three sensors an attack", "probabilities", _CLOSING_IN
        ),
        Experiment(
            "prob2",
            "Varying probabilities, two sensors an attack",
            "probabilities",
            _CLOSING_IN,
            {"sensors_per_attack": "2", "attack_kappa": "3", "benign_kappa": "2", "fp_kappa": "2"},
        ),
        Experiment(
            "beta",
            "Beta-distributed probabilities",
            "virtual_samples",
            ("10000", "1000", "100", "10"),
        ),
        Experiment(
            "imprec",
            "Sensor imprecision",
            "sensor_size",
            ("1:.8 2:.2", "1:.5 2:.5", "2", "3", "4"),
            {"overlap": "0.9"},
        ),
        Experiment(
            "base", "Base rate", "attack_probability", ("0.0001", "1e-05", "1e-06", "1e-07")
        ),
        Experiment(
            "base4",
            "Base rate, four sensors an attack",
            "attack_probability",
            ("1e-05", "1e-06", "1e-07"),
            {"sensors_per_attack": "4", "attack_kappa": "3"},
        ),
    )
}


def choose_experiments(names: str, parameters: Mapping[str, object]) -> list[Experiment]:
    """The experiments of these comma-separated names, with the user's parameters, all checked."""
    changes = {name: _values(name, v) for name, v in parameters.items() if v is not None}
    known = EXPERIMENTS | {CUSTOM: _custom(changes)}
    chosen = {}
    for name in map(str.strip, names.split(",")):
        if name != ALL and name not in known:
            raise InputError(f"unknown experiment {name!r}; {suggest(name, [*known, ALL])}")
        for each in EXPERIMENTS if name == ALL else [name]:
            chosen[each] = known[each].with_changes(changes)
    for experiment in chosen.values():
        for point in experiment.points:
            experiment.configuration(point)
    return list(chosen.values())


def _custom(changes: Mapping[str, tuple[str, ...]]) -> Experiment:
    """The default configuration, varied in whichever parameter has the most values."""
    varied = max(changes, key=lambda name: len(changes[name]), default="probabilities")
    return Experiment(CUSTOM, "Your own experiment", varied, (str(PARAMETERS[varied].default),))


def _values(name: str, given: object) -> tuple[str, ...]:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else None
    words = str(given).split(",") if listed is None else map(str, listed)
    values = tuple(dict.fromkeys(" ".join(word.split()) for word in words))
    if not 1 <= len(values) <= MAX_POINTS:
        raise InputError(f"--{name}: {len(values):,} values; give from 1 to {MAX_POINTS}")
    return values
