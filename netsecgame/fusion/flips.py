"""For every event, how much worse the best world gets if that event has to go the other way.

One search for each event would repeat nearly all the work. Instead the events in question are
halved again and again, and each half goes on with a polynomial from which the others have been
eliminated. Where elimination succeeds, n events take n log n removals in place of n * n.
"""

from netsecgame.fusion.budget import Budget
from netsecgame.fusion.elimination import eliminate
from netsecgame.fusion.polynomial import Polynomial
from netsecgame.fusion.search import World, best_world


def flip_costs(polynomial: Polynomial, best: set[int], budget: Budget) -> dict[int, int]:
    """The rise in rank for each event, given the events of a `best` world."""
    costs = {}
    stack = [(polynomial, set(polynomial.linear))]
    while stack:
        node, asked = stack.pop()
        eliminate(node, budget, keep=asked)
        # Other components add the same to every world, so they drop out of the differences.
        for component in node.components(asked):
            events = [event for event in component if event in asked]
            if len(events) == 1:
                costs[events[0]] = _flip_cost(node.part(component), events[0], best, budget)
            else:
                stack += [(node.part(component), half) for half in _halves(node, events)]
    return costs


def _halves(polynomial: Polynomial, events: list[int]) -> tuple[set[int], set[int]]:
    """Split by distance from the outermost event, so that few terms link the two halves."""
    [outside_in] = polynomial.components(events[-1:])
    chosen = set(events)
    ordered = [event for event in outside_in if event in chosen]
    middle = len(ordered) // 2
    return set(ordered[:middle]), set(ordered[middle:])


def _flip_cost(polynomial: Polynomial, event: int, best: set[int], budget: Budget) -> int:
    lowest = polynomial.rank_of(best)  # Elimination keeps a best world best.
    polynomial.fix(event, occurs=event not in best)
    rest_unchanged = World(polynomial.rank_of(best), polynomial.linear.keys() & best)
    return best_world(polynomial, budget, known=rest_unchanged).rank - lowest
