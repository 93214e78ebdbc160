"""The rank of a world, as a polynomial in which a variable is 1 if its event is *absent*.

An event of cost c adds c * (1 - a). A reporting sensor that detects two events adds
fp_kappa * a * b, since it is a false positive only if both are absent. The form is worth having
because minimising over one variable leaves a polynomial in the others.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

Term = frozenset[int]
"""A product of variables: 1 if all these events are absent, else 0."""
Terms = dict[Term, int]
"""A sum of products, each with its weight."""
Trail = tuple[int, int, Terms, "Trail"] | None
"""Removed events, latest first, as (event, weight, terms, the earlier trail).

The event occurs if its absence would raise the rank: if weight + terms is above 0. An event that
is not listed is absent. Copies of a polynomial share their trail, so it is a linked list.
"""


@dataclass(slots=True)
class Polynomial:
    """constant + the weight in `linear` of each absent event + the terms that are 1."""

    constant: int
    linear: dict[int, int]
    terms_of: dict[int, Terms]
    """The terms of two or more events. Each is listed under every event in it."""
    trail: Trail = None

    @classmethod
    def of_cover(cls, costs: Sequence[int], sensors: Sequence[tuple[Term, int]]) -> Self:
        """Pay for each event that occurs, and for each sensor none of whose events does."""
        linear = {event: -costs[event] for term, _ in sensors for event in term}
        polynomial = cls(-sum(linear.values()), linear, {event: {} for event in linear})
        for term, weight in sensors:
            polynomial.add(term, weight)
        return polynomial

    def copy(self) -> "Polynomial":
        terms_of = {event: terms.copy() for event, terms in self.terms_of.items()}
        return Polynomial(self.constant, self.linear.copy(), terms_of, self.trail)

    def add(self, term: Term, weight: int) -> None:
        if len(term) > 1:
            for event in term:
                terms = self.terms_of[event]
                if total := terms.get(term, 0) + weight:
                    terms[term] = total
                else:
                    terms.pop(term, None)
        elif term:
            (event,) = term
            self.linear[event] += weight
        else:
            self.constant += weight

    def remove(self, event: int) -> tuple[int, Terms]:
        """Take out all that depends on `event`. Returns what its absence would add to the rest."""
        only = {event}
        cofactors = {}
        for term, weight in self.terms_of.pop(event).items():
            others = term - only
            cofactors[others] = weight
            for other in others:
                del self.terms_of[other][term]
        return self.linear.pop(event), cofactors

    def fix(self, event: int, occurs: bool) -> None:
        """Keep only the worlds with, or without, `event`."""
        linear, cofactors = self.remove(event)
        if occurs:
            self.trail = (event, 1, {}, self.trail)
        else:
            self.constant += linear
            for term, weight in cofactors.items():
                self.add(term, weight)

    def fix_all(self, occurs: Mapping[int, bool]) -> None:
        """Fix many events. A wide term is rewritten once, not once for each of its events."""
        touched: Terms = {}
        for event in occurs:
            touched.update(self.terms_of[event])
        for term, weight in touched.items():
            self.add(term, -weight)
            if not any(map(occurs.get, term)):
                self.add(term.difference(occurs), weight)
        for event, choice in occurs.items():
            self.fix(event, choice)

    def terms(self) -> Terms:
        merged: Terms = {}
        for terms in self.terms_of.values():
            merged.update(terms)
        return merged

    def size(self) -> int:
        """The summed length of all terms."""
        return sum(map(len, self.terms_of.values()))

    def rank_of(self, world: set[int]) -> int:
        linear = sum(weight for event, weight in self.linear.items() if event not in world)
        return self.constant + linear + _value_of(self.terms(), world)

    def world(self) -> set[int]:
        """The events that occur, once all have been removed. That world ranks `constant`."""
        world: set[int] = set()
        trail = self.trail
        while trail:
            event, linear, cofactors, trail = trail
            if linear + _value_of(cofactors, world) > 0:
                world.add(event)
        return world

    def components(self, starts: Iterable[int]) -> list[list[int]]:
        """The groups of linked events that hold one of `starts`, each in breadth-first order."""
        seen_events: set[int] = set()
        seen_terms: set[Term] = set()
        groups = []
        for start in starts:
            if start in seen_events:
                continue
            seen_events.add(start)
            group = [start]
            for event in group:
                for term in self.terms_of[event]:
                    if term not in seen_terms:
                        seen_terms.add(term)
                        group += term - seen_events
                        seen_events |= term
            groups.append(group)
        return groups

    def part(self, component: list[int]) -> "Polynomial":
        """A copy of what depends on one component."""
        linear = {event: self.linear[event] for event in component}
        return Polynomial(0, linear, {event: self.terms_of[event].copy() for event in component})


def _value_of(terms: Terms, world: set[int]) -> int:
    return sum([weight for term, weight in terms.items() if world.isdisjoint(term)])
