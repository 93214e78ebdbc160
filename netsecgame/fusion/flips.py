"""For every event, what it costs to disagree with the best world about it."""

from netsecgame.fusion.elimination import eliminate
from netsecgame.fusion.polynomial import Polynomial
from netsecgame.fusion.search import Search, World


def flip_costs(polynomial: Polynomial, best: set[int], search: Search) -> dict[int, int]:
    costs = {}
    stack = [(polynomial, set(polynomial.linear))]
    while stack:
        node, asked = stack.pop()
        search.spend(node)
        eliminate(node, keep=asked)
        for component in node.components(asked):
            events = [event for event in component if event in asked]
            if len(events) == 1:
                costs[events[0]] = _flip_cost(node.part(component), events[0], best, search)
            else:
                middle = len(events) // 2
                for half in (events[:middle], events[middle:]):
                    stack.append((node.part(component), set(half)))
    return costs


def _flip_cost(polynomial: Polynomial, event: int, best: set[int], search: Search) -> int:
    lowest = polynomial.rank_of(best)
    polynomial.fix(event, occurs=event not in best)
    to_beat = World(polynomial.rank_of(best), set())
    return search.best_world(polynomial, to_beat).rank - lowest
