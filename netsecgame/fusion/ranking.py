"""The answer to a set of reports: two ranks and a verdict for every event."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, partial

from netsecgame.fusion.budget import Budget
from netsecgame.fusion.evidence import Evidence
from netsecgame.fusion.explanation import Explanation
from netsecgame.fusion.flips import flip_costs

_NO_ATTACK = 10**9  # the rank of an attack in a model without any


class Verdict(StrEnum):
    """Whether all, some or none of the best explanations hold an event."""

    LIKELY = "likely"
    PLAUSIBLE = "plausible"
    UNLIKELY = "unlikely"


@dataclass(frozen=True)
class EventRank:
    """The surprise if an event did occur (`kappa`) and if it did not. At least one is 0."""

    kappa: int
    kappa_not: int
    _explain: Callable[[bool], Explanation] = field(repr=False, compare=False)

    @property
    def verdict(self) -> Verdict:
        if self.kappa_not > 0:
            return Verdict.LIKELY
        return Verdict.UNLIKELY if self.kappa > 0 else Verdict.PLAUSIBLE

    @cached_property
    def best_for(self) -> Explanation:
        """The best explanation in which the event occurs."""
        return self._explain(True)

    @cached_property
    def best_against(self) -> Explanation:
        """The best explanation in which it does not."""
        return self._explain(False)


class Ranking(Mapping[str, EventRank]):
    """The ranks of all events by name, in the model's order."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._best = evidence.best_world()
        flips = flip_costs(evidence.polynomial(), self._best.events, Budget())
        self._ranks: dict[str, EventRank] = {}
        for event, name in enumerate(evidence.layout.names):
            # An event that no reporting sensor detects just adds its own cost.
            flip = flips.get(event, evidence.costs[event])
            kappa, kappa_not = (0, flip) if event in self._best.events else (flip, 0)
            self._ranks[name] = EventRank(kappa, kappa_not, partial(self._explain, event))

    @cached_property
    def best(self) -> Explanation:
        """An explanation of the lowest rank."""
        return self._evidence.explain(self._best.events)

    @cached_property
    def best_innocent(self) -> Explanation:
        """An explanation of the lowest rank among those without an attack."""
        evidence = self._evidence
        return evidence.explain(evidence.best_world(without=evidence.layout.attacks).events)

    @cached_property
    def attack_margin(self) -> int:
        """How much worse the best attack-free explanation is: above 0, some attack is likely."""
        return self._evidence.attack_margin(self._best)

    @property
    def attack_lead(self) -> int:
        """`attack_margin`, or where that is 0, minus the rank of the likeliest attack."""
        names, attacks = self._evidence.layout.names, self._evidence.layout.attacks
        surprises = (self._ranks[names[attack]].kappa for attack in attacks)
        return self.attack_margin or -min(surprises, default=_NO_ATTACK)

    def __getitem__(self, name: str) -> EventRank:
        return self._ranks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ranks)

    def __len__(self) -> int:
        return len(self._ranks)

    def __repr__(self) -> str:
        return f"Ranking({self._ranks})"

    def _explain(self, event: int, occurs: bool) -> Explanation:
        if occurs == (event in self._best.events):
            return self.best
        return self._evidence.explain(self._evidence.best_events_given(event, occurs))
