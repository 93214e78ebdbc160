"""A lower bound on a polynomial."""

from netsecgame.fusion.polynomial import Polynomial


def lower_bound(polynomial: Polynomial) -> tuple[int, dict[int, int]]:
    slopes = polynomial.linear.copy()
    constant = polynomial.constant
    terms = polynomial.terms()
    for term, weight in terms.items():
        if weight < 0:
            slopes[max(term, key=slopes.__getitem__)] += weight
    for term in sorted(terms, key=len):
        share = min(terms[term], -max(map(slopes.__getitem__, term)))
        if share > 0:
            constant -= share * (len(term) - 1)
            for event in term:
                slopes[event] += share
    return constant + sum(slope for slope in slopes.values() if slope < 0), slopes
