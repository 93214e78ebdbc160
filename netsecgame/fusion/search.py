"""Finding a best world: elimination, then branch and bound on whatever that leaves."""

from typing import NamedTuple

from netsecgame.fusion.budget import STORING, Budget
from netsecgame.fusion.elimination import eliminate
from netsecgame.fusion.polynomial import Polynomial

_BRANCHING = 10_000
"""The steps charged for a branching of any size, for its many small NumPy calls."""


class World(NamedTuple):
    rank: int
    events: set[int]


def best_world(polynomial: Polynomial, budget: Budget, known: World | None = None) -> World:
    """A world of the lowest rank: the `known` one unless another is better. Uses up its input."""
    best = known
    stack = [polynomial]
    while stack:
        node = stack.pop()
        eliminate(node, budget)
        if node.linear:
            budget.spend(_BRANCHING + STORING * node.size())
            _settle_all_but_largest_component(node, budget)
            # The constant is the rank if all remaining events occur, so that much is attainable.
            stack += _branches(node, at_most=best.rank - 1 if best else node.constant)
        elif best is None or node.constant < best.rank:
            best = World(node.constant, node.world())
    assert best is not None
    return best


def _settle_all_but_largest_component(node: Polynomial, budget: Budget) -> None:
    """Each has at most half of the events, so the recursion is never deep."""
    for component in sorted(node.components(node.linear), key=len)[:-1]:
        world = best_world(node.part(component), budget)
        node.fix_all({event: event in world.events for event in component})


def _branches(node: Polynomial, at_most: int) -> list[Polynomial]:
    """Smaller problems that hold all worlds that rank `at_most`, the more promising one last."""
    from netsecgame.fusion.relaxation import relax  # Most models never need NumPy.

    advice = relax(node, at_most)
    if advice is None:
        return []
    node.fix_all(advice.forced)
    if len(advice.forced) > len(advice.absence) // 10:
        return [node]  # So much has changed that elimination may get further.

    def influence(event: int) -> float:
        """Branching gains most on a well-linked event that the relaxation leaves near 0.5."""
        doubt = 0.55 - abs(advice.absence[event] - 0.5)
        return doubt * sum(map(len, node.terms_of[event]))

    event = max(node.linear, key=influence)
    occurs = advice.absence[event] < 0.6  # In doubt, try occurring: that removes whole terms.
    other = node.copy()
    node.fix(event, occurs)
    other.fix(event, not occurs)
    return [other, node]
