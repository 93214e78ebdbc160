"""The cheapest sequence of steps from some facts to others: A*, backwards from the goal."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from netsecgame.game.moves import Move

Facts = frozenset[Hashable]

MAX_SUCCESSORS = 200_000  # about a second; past it, a goal of many parts is planned part by part
_STEP = 1e-9  # added to each cost, so that of two equal routes the shorter wins


class Step(NamedTuple):
    move: Move
    needs: Facts
    gains: Facts
    loses: Facts = frozenset()


class Problem(NamedTuple):
    steps: Sequence[Step]
    start: Facts
    goal: Facts


class _Node(NamedTuple):
    estimate: float
    remaining: float
    order: int
    cost: float
    wanted: Facts
    route: tuple[int, ...]  # the steps that lead from `wanted` to the goal


def cheapest(problem: Problem, costs: Sequence[float], limit: int) -> list[Move] | None:
    """The moves, at most `limit` of them, whose `costs` sum to the least, if any lead there."""
    costs = [cost + _STEP for cost in costs]
    try:
        route = _search(problem, costs, math.inf)
        if route and len(route) > limit:
            route = _search(problem, costs, limit)
    except _TooHardError:
        route = _part_by_part(problem, costs)
    return None if route is None else [problem.steps[step].move for step in route]


class _TooHardError(Exception):
    pass


def _search(problem: Problem, costs: Sequence[float], limit: float) -> Sequence[int] | None:
    floor, _ = _single_costs(problem, costs, max)
    if not problem.goal.issubset(floor):
        return None
    lasting = problem.start.difference(*(step.loses for step in problem.steps))
    gained_by = defaultdict(list)
    for number, step in enumerate(problem.steps):
        for fact in step.gains if step.needs.issubset(floor) else ():
            gained_by[fact].append(number)
    order = itertools.count()
    frontier = [_Node(0, 0, next(order), 0, problem.goal - lasting, ())]
    shortest: dict[Facts, float] = {}
    while frontier:
        *_, cost, wanted, route = heapq.heappop(frontier)
        if wanted <= problem.start:
            return route
        # A dearer way to the same point is of use only if it is shorter, and steps are limited.
        if len(route) >= shortest.get(wanted, limit):
            continue
        shortest[wanted] = len(route) if limit < math.inf else 0
        for number in sorted({number for fact in wanted for number in gained_by[fact]}):
            step = problem.steps[number]
            if wanted.isdisjoint(step.loses):
                before = (wanted - step.gains | step.needs) - lasting
                rest, spent = max(map(floor.__getitem__, before), default=0), cost + costs[number]
                node = _Node(spent + rest, rest, next(order), spent, before, (number, *route))
                heapq.heappush(frontier, node)
                if node.order * (1 + len(wanted) // 16) > MAX_SUCCESSORS:
                    raise _TooHardError
    return None


def _part_by_part(problem: Problem, costs: Sequence[float]) -> Sequence[int]:
    """Each fact by its own cheapest way, with the steps that they share taken once."""
    _, supports = _single_costs(problem, costs, math.fsum)
    chosen, wanted = set(), list(problem.goal)
    while wanted:
        if (number := supports.get(wanted.pop())) is not None and number not in chosen:
            chosen.add(number)
            wanted += problem.steps[number].needs
    return [number for number in dict.fromkeys(supports.values()) if number in chosen]


def _single_costs(
    problem: Problem, costs: Sequence[float], combine: Callable[[Iterable[float]], float]
) -> tuple[dict[Hashable, float], dict[Hashable, int]]:
    """The cost of each fact that can be gained, if a step's needs `combine` so; and, in an order
    in which they can be played, the step that gains each."""
    reached: dict[Hashable, float] = dict.fromkeys(problem.start, 0)
    supports: dict[Hashable, int] = {}
    missing = [len(step.needs - problem.start) for step in problem.steps]
    needed_by = defaultdict(list)
    for number, step in enumerate(problem.steps):
        for fact in step.needs:
            needed_by[fact].append(number)
    ready = sorted((costs[number], number) for number, count in enumerate(missing) if not count)
    while ready:
        cost, number = heapq.heappop(ready)
        for fact in problem.steps[number].gains.difference(reached):
            reached[fact], supports[fact] = cost, number
            for later in needed_by[fact]:
                missing[later] -= 1
                if not missing[later]:
                    before = combine(reached[need] for need in problem.steps[later].needs)
                    heapq.heappush(ready, (before + costs[later], later))
    return reached, supports
