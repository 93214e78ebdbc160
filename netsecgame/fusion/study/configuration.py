"""The parameters from which settings are drawn. Each is a flag of `nsg study`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Annotated, Any, NamedTuple, Self

from netsecgame.errors import InputError
from netsecgame.fusion.study.values import (
    Choice,
    between,
    choice,
    falling_probabilities,
    probability,
)

_RANK = choice(int, 0, 20)


class Parameter(NamedTuple):
    default: str | None
    read: Callable[[str], object]
    meaning: str


@dataclass(frozen=True)
class Configuration:
    attacks: Annotated[Choice[int], Parameter("4", choice(int, 1, 50), "types of attack")]
    sensors_per_attack: Annotated[
        Choice[int], Parameter("3", choice(int, 1, 10), "sensors that detect each attack")
    ]
    sensor_size: Annotated[
        Choice[int], Parameter("1:.8 2:.2", choice(int, 1, 10), "events that a sensor detects")
    ]
    overlap: Annotated[
        Choice[float],
        Parameter("0.2", choice(float, 0, 1), "chance that a sensor takes one more attack"),
    ]
    sensors_per_benign: Annotated[
        Choice[int], Parameter("3", choice(int, 1, 500), "sensors that detect each benign event")
    ]
    benign_events: Annotated[
        Choice[int] | None,
        Parameter(None, choice(int, 0, 500), "their number, in place of --sensors_per_benign"),
    ]
    attack_kappa: Annotated[Choice[int], Parameter("2", _RANK, "rank of an attack")]
    benign_kappa: Annotated[Choice[int], Parameter("1", _RANK, "rank of a benign event")]
    fp_kappa: Annotated[Choice[int], Parameter("1", _RANK, "rank of a false positive")]
    fn_kappa: Annotated[Choice[int], Parameter("2", _RANK, "rank of a miss")]
    p0: Annotated[float, Parameter("0.5", probability, "true probability of rank 0")]
    probabilities: Annotated[
        tuple[float, ...],
        Parameter("0.01/0.001", falling_probabilities, "true probabilities of ranks 1, 2, ..."),
    ]
    attack_probability: Annotated[
        float | None,
        Parameter(None, probability, "true probability of an attack, whatever its rank"),
    ]
    virtual_samples: Annotated[
        float | None,
        Parameter(None, between(float, 0.01, 1e12), "draw probabilities from betas of this size"),
    ]

    @classmethod
    def read(cls, given: Mapping[str, str]) -> Self:
        """From the text of some parameters. The others take their defaults."""
        if {"sensors_per_benign", "benign_events"} <= given.keys():
            raise InputError("--benign_events: it follows from --sensors_per_benign; give only one")
        configuration = cls(**{name: _read(name, given) for name in PARAMETERS})
        if (first := configuration.probabilities[0]) > configuration.p0:
            raise InputError(
                f"--probabilities: rank 1 ({first:g}) is more probable than rank 0 "
                f"({configuration.p0:g}); lower it, or raise --p0"
            )
        return configuration

    def probability_of(self, kappa: int) -> float:
        """Ranks past the last one given go on falling by the last ratio."""
        levels = (self.p0, *self.probabilities)
        if kappa < len(levels):
            return levels[kappa]
        return levels[-1] * (levels[-1] / levels[-2]) ** (kappa - len(levels) + 1)

    def incoherences(self) -> Iterator[str]:
        """The orderings of ranks that a sensible model respects, and this one can break."""
        attack, fp = self.attack_kappa.values, self.fp_kappa.values
        if max(fp) >= min(attack):
            yield "one false positive is no less surprising than an attack"
        if max(self.benign_kappa.values) >= min(attack):
            yield "a benign event is no less surprising than an attack"
        if max(attack) >= min(fp) * min(self.sensors_per_attack.values):
            yield "an attack is no less surprising than false positives from all its sensors"


PARAMETERS: dict[str, Parameter] = {
    name: hint.__metadata__[0] for name, hint in Configuration.__annotations__.items()
}


def _read(name: str, given: Mapping[str, str]) -> Any:
    text = given.get(name, PARAMETERS[name].default)
    try:
        return None if text is None else PARAMETERS[name].read(text)
    except ValueError as error:
        raise InputError(f"--{name} should be {error}, not {brief(text)}") from None
