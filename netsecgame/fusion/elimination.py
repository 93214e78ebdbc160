"""Minimising over the events for which that takes no search.

Write a polynomial as rest + a * effect, where a is one event's variable. Its minimum over a is
rest + min(0, effect). That holds in every world of the other events, so their ranks stay exact.
"""

from collections.abc import Set
from itertools import pairwise

from netsecgame.fusion.budget import STORING, Budget
from netsecgame.fusion.polynomial import Polynomial, Term, Terms

NARROW = 5
"""The most neighbours of an event that is multiplied out. That can make 2 ** NARROW terms."""

_VISIT = 30
"""The steps charged for looking at an event, on top of reading its terms."""

_ONE: Term = frozenset()


def eliminate(polynomial: Polynomial, budget: Budget, keep: Set[int] = frozenset()) -> None:
    """Minimise over as many events outside `keep` as is cheap."""
    _sweep(polynomial, budget, keep, width=0)
    # Multiplying out makes negative terms, which blunt the search's bound. So it is done only
    # where it promises to leave nothing to search.
    if len(polynomial.linear) > len(keep) and _is_narrow(polynomial):
        for width in range(2, NARROW + 1):
            _sweep(polynomial, budget, keep, width)


def _sweep(polynomial: Polynomial, budget: Budget, keep: Set[int], width: int) -> None:
    """Remove events whose choice is clear, whose terms nest, or with at most `width` neighbours."""
    pending = polynomial.linear.keys() - keep
    while pending:
        event = pending.pop()
        terms = polynomial.terms_of[event]
        budget.spend(_VISIT + _size(terms))
        lowest, highest = _extremes(polynomial.linear[event], terms)
        linked = _ONE.union(*terms)
        if highest <= 0 or lowest >= 0:
            polynomial.fix(event, occurs=highest > 0)
        elif len(linked) <= width + 1 or (linked in terms and _are_nested(terms)):
            _multiply_out(polynomial, event, budget)
        else:
            continue
        pending |= linked - keep
        pending.discard(event)


def _multiply_out(polynomial: Polynomial, event: int, budget: Budget) -> None:
    linear, cofactors = polynomial.remove(event)
    budget.spend(STORING * _size(cofactors))
    polynomial.trail = (event, linear, cofactors, polynomial.trail)
    for term, weight in _negative_part(linear, cofactors, budget).items():
        polynomial.add(term, weight)


def _size(terms: Terms) -> int:
    return sum(map(len, terms))


def _extremes(constant: int, terms: Terms) -> tuple[int, int]:
    """Bounds on constant + terms, over all worlds."""
    lowest = highest = constant
    for weight in terms.values():
        if weight > 0:
            highest += weight
        else:
            lowest += weight
    return lowest, highest


def _are_nested(terms: Terms) -> bool:
    """Whether each term holds the one before. Multiplying those out makes no new ones."""
    return all(inner < outer for inner, outer in pairwise(sorted(terms, key=len)))


def _is_narrow(polynomial: Polynomial) -> bool:
    """A dry run: could every event be removed at a time when it has at most NARROW neighbours?"""
    if any(len(term) > NARROW + 1 for term in polynomial.terms()):
        return False
    linked = {event: {event}.union(*terms) for event, terms in polynomial.terms_of.items()}
    for width in range(2, NARROW + 1):
        pending = set(linked)
        while pending:
            event = pending.pop()
            if len(linked[event]) <= width + 1:
                neighbours = linked.pop(event) - {event}
                for neighbour in neighbours:
                    linked[neighbour] |= neighbours
                    linked[neighbour].remove(event)
                pending |= neighbours
    return not linked


def _negative_part(constant: int, terms: Terms, budget: Budget) -> Terms:
    """min(0, constant + terms), multiplied out."""
    total: Terms = {}
    # Each case stands for: factor * min(0, constant + terms), with `factor` a sum of terms.
    cases = [({_ONE: 1}, constant, terms)]
    while cases:
        factor, constant, terms = cases.pop()
        lowest, highest = _extremes(constant, terms)
        if highest <= 0:
            _add_product(total, factor, _ONE, constant)
            for term, weight in terms.items():
                _add_product(total, factor, term, weight)
        elif lowest < 0:
            # The sign is open, so split on whether one term is 1 or 0.
            budget.spend(_VISIT + _size(terms))
            pivot = min(terms, key=len)
            if_one: Terms = {}
            for term, weight in terms.items():
                if_one[term - pivot] = if_one.get(term - pivot, 0) + weight
            if_zero = {term: weight for term, weight in terms.items() if not pivot <= term}
            cases.append((_add_product({}, factor, pivot, 1), constant + if_one.pop(_ONE), if_one))
            cases.append((_add_product(factor.copy(), factor, pivot, -1), constant, if_zero))
    return {term: weight for term, weight in total.items() if weight}


def _add_product(total: Terms, factor: Terms, term: Term, weight: int) -> Terms:
    """Add factor * term * weight to `total`, and return that."""
    for other, other_weight in factor.items():
        total[term | other] = total.get(term | other, 0) + weight * other_weight
    return total
