"""Planning problems in which facts are mostly only gained, and lower bounds on their cost."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from netsecgame.game.moves import Move

Facts = frozenset[int]


class Step(NamedTuple):
    move: Move
    needs: Facts
    gains: Facts
    loses: Facts


class Problem(NamedTuple):
    steps: Sequence[Step]
    start: Facts
    goal: Facts


class Landmark(NamedTuple):
    """Every route takes one of these steps. No other claims its share of their `cost`."""

    steps: set[int]
    cost: float


class Reach(NamedTuple):
    costs: dict[int, float]  # of each fact that can be gained
    supports: dict[int, int]  # the step that gains each, in an order in which they can be played


def reach(
    problem: Problem, costs: Sequence[float], combine: Callable[[Iterable[float]], float]
) -> Reach:
    """Each fact's cost, if those of a step's needs `combine` so. With `max` it is a lower bound."""
    found = Reach(dict.fromkeys(problem.start, 0), {})
    missing = [len(step.needs - problem.start) for step in problem.steps]
    needed_by = defaultdict(list)
    for number, step in enumerate(problem.steps):
        for fact in step.needs:
            needed_by[fact].append(number)
    ready = sorted((costs[number], number) for number, count in enumerate(missing) if not count)
    while ready:
        cost, number = heapq.heappop(ready)
        for fact in problem.steps[number].gains.difference(found.costs):
            found.costs[fact], found.supports[fact] = cost, number
            for later in needed_by[fact]:
                missing[later] -= 1
                if not missing[later]:
                    before = combine(map(found.costs.__getitem__, problem.steps[later].needs))
                    heapq.heappush(ready, (before + costs[later], later))
    return found


def landmarks(problem: Problem, costs: list[float]) -> Iterator[Landmark]:
    """Helmert and Domshlak's landmark cuts. Each one's cost is taken out of `costs`.

    The goal and every step must be within reach.
    """
    while True:
        floor = reach(problem, costs, max).costs
        hardest = max(problem.goal, key=floor.__getitem__)
        if floor[hardest] == 0:
            return
        gates = [max(step.needs, key=floor.__getitem__) for step in problem.steps]
        cut = _cut(problem, costs, gates, hardest)
        landmark = Landmark(cut, min(costs[number] for number in cut))
        for number in cut:
            costs[number] -= landmark.cost
        yield landmark


def _cut(problem: Problem, costs: list[float], gates: list[int], hardest: int) -> set[int]:
    """With each step needing only its gate: those that enter the facts from which it is free."""
    free_gates, opened_by = defaultdict(list), defaultdict(list)
    for number, step in enumerate(problem.steps):
        opened_by[gates[number]].append(number)
        for fact in step.gains if costs[number] == 0 else ():
            free_gates[fact].append(gates[number])
    beyond = closure([hardest], free_gates.__getitem__)

    def gained_short_of_it(fact: int) -> Iterator[int]:
        for number in opened_by[fact]:
            yield from problem.steps[number].gains - beyond

    before = closure(problem.start, gained_short_of_it)
    opened = (number for fact in before for number in opened_by[fact])
    return {number for number in opened if not beyond.isdisjoint(problem.steps[number].gains)}


def closure(first: Iterable[int], following: Callable[[int], Iterable[int]]) -> set[int]:
    found = set(first)
    pending = list(found)
    while pending:
        new = set(following(pending.pop())) - found
        found |= new
        pending += new
    return found
