"""Minimising over the events for which that takes no search."""

from collections.abc import Set

from netsecgame.fusion.polynomial import Polynomial, Term, Terms

FEW_TERMS = 2
FEW_NEIGHBOURS = 4

_ALWAYS: Term = frozenset()


def eliminate(polynomial: Polynomial, keep: Set[int] = frozenset()) -> None:
    """Remove every easy event outside `keep`."""
    pending = polynomial.linear.keys() - keep
    while pending:
        event = pending.pop()
        terms = polynomial.terms_of[event]
        lowest = highest = polynomial.linear[event]
        for weight in terms.values():
            if weight > 0:
                highest += weight
            else:
                lowest += weight
        neighbours = _ALWAYS.union(*terms)
        if highest <= 0 or lowest >= 0:
            polynomial.fix(event, occurs=highest > 0)
        elif len(terms) <= FEW_TERMS or len(neighbours) - 1 <= FEW_NEIGHBOURS:
            linear, cofactors = polynomial.remove(event)
            polynomial.trail = (event, linear, cofactors, polynomial.trail)
            for term, weight in _negative_part(linear, cofactors).items():
                polynomial.add(term, weight)
        else:
            continue
        pending |= neighbours - keep
        pending.discard(event)


def _negative_part(constant: int, terms: Terms) -> Terms:
    """min(0, constant + terms), multiplied out."""
    lowest = highest = constant
    for weight in terms.values():
        if weight > 0:
            highest += weight
        else:
            lowest += weight
    if lowest >= 0:
        return {}
    if highest <= 0:
        return {_ALWAYS: constant, **terms}

    pivot = min(terms, key=len)
    if_one: Terms = {}
    if_zero: Terms = {}
    for term, weight in terms.items():
        rest = term - pivot
        if_one[rest] = if_one.get(rest, 0) + weight
        if not pivot <= term:
            if_zero[term] = weight
    one = _negative_part(constant + if_one.pop(_ALWAYS), if_one)
    zero = _negative_part(constant, if_zero)

    # zero + pivot * (one - zero)
    total = zero.copy()
    for sign, part in ((1, one), (-1, zero)):
        for term, weight in part.items():
            product = term | pivot
            total[product] = total.get(product, 0) + sign * weight
    return {term: weight for term, weight in total.items() if weight}
