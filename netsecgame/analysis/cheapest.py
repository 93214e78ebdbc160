"""The cheapest route through a planning problem: A*, backwards from the goal."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netsecgame.analysis.bounds import Facts, Problem, closure, landmarks, reach
from netsecgame.game.moves import Move

# Steps looked at, which comes to some two seconds. Past that a goal is planned part by part.
MAX_WORK = 1_000_000
_SUCCESSOR_WORK = 5
# Costs are counted in whole units, so that sums are exact. Each step costs one more, which makes
# the shorter of two equal routes win.
_UNIT = 1e-10


class _Node(NamedTuple):
    estimate: float
    remaining: float
    cost: float
    route: tuple[int, ...]  # the steps that lead from `wanted` to the goal
    wanted: Facts
    unmet: frozenset[int]  # the landmarks that the route has not touched


class _TooHardError(Exception):
    pass


def cheapest(
    problem: Problem, costs: Sequence[float], limit: int, effort: float
) -> list[Move] | None:
    """The moves, at most `limit` of them, whose `costs` sum to the least, if any lead there.

    `effort` is the share of MAX_WORK that it may take.
    """
    problem, units = _useful(problem, [round(cost / _UNIT) + 1 for cost in costs])
    if not problem.goal.issubset(reach(problem, units, max).costs):
        return None
    route: Sequence[int] | None
    try:
        search = _Search(problem, units, effort * MAX_WORK)
        route = search.run(math.inf)
        if route and len(route) > limit:
            route = search.run(limit)
    except _TooHardError:
        route = _part_by_part(problem, units)
    return None if route is None else [problem.steps[step].move for step in route]


def _useful(problem: Problem, costs: Sequence[float]) -> tuple[Problem, list[float]]:
    """Without the steps that are out of reach, or that another does as cheaply with less."""
    reached = reach(problem, costs, max).costs.keys()
    by_effect: dict[tuple[Facts, Facts], list[Facts]] = defaultdict(list)
    kept = []
    for cost, step in sorted(
        zip(costs, problem.steps, strict=True), key=lambda pair: (pair[0], len(pair[1].needs))
    ):
        needs, cheaper = step.needs - problem.start, by_effect[step.gains, step.loses]
        if reached >= needs and not any(map(needs.issuperset, cheaper)):
            cheaper.append(needs)
            kept.append((cost, step))
    return problem._replace(steps=[step for _, step in kept]), [cost for cost, _ in kept]


class _Search:
    def __init__(self, problem: Problem, costs: list[float], work: float) -> None:
        self.problem, self.costs, self.work_left = problem, costs, work
        self.lasting = problem.start.difference(*(step.loses for step in problem.steps))
        self.gained_by, self.touched_by = defaultdict(list), defaultdict(set)
        for number, step in enumerate(problem.steps):
            for fact in step.gains:
                self.gained_by[fact].append(number)
        leftover = costs.copy()
        self.landmark_costs: list[float] = []
        for landmark in landmarks(problem, leftover):
            self._spend(len(problem.steps))
            for number in landmark.steps:
                self.touched_by[number].add(len(self.landmark_costs))
            self.landmark_costs.append(landmark.cost)
        self.floor = reach(problem, leftover, max).costs

    def run(self, limit: float) -> Sequence[int] | None:
        unmet = frozenset(range(len(self.landmark_costs)))
        frontier = [_Node(0, 0, 0, (), self.problem.goal - self.lasting, unmet)]
        seen: dict[Facts, list[tuple[float, int]]] = defaultdict(list)
        while frontier:
            node = heapq.heappop(frontier)
            if node.wanted <= self.problem.start:
                return node.route
            # A dearer way to the same point is of use only if it is shorter, and steps are limited.
            length = len(node.route) if limit < math.inf else 0
            earlier = seen[node.wanted]
            if length < limit and not any(c <= node.cost and n <= length for c, n in earlier):
                earlier.append((node.cost, length))
                for successor in self._successors(node):
                    heapq.heappush(frontier, successor)
        return None

    def _successors(self, node: _Node) -> Iterator[_Node]:
        for number in set(itertools.chain(*map(self.gained_by.__getitem__, node.wanted))):
            self._spend(_SUCCESSOR_WORK + len(node.wanted))
            step = self.problem.steps[number]
            if node.wanted.isdisjoint(step.loses):
                wanted = (node.wanted - step.gains | step.needs) - self.lasting
                cost, unmet = node.cost + self.costs[number], node.unmet - self.touched_by[number]
                remaining = max(map(self.floor.__getitem__, wanted), default=0)
                remaining += sum(map(self.landmark_costs.__getitem__, unmet))
                yield _Node(cost + remaining, remaining, cost, (number, *node.route), wanted, unmet)

    def _spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise _TooHardError


def _part_by_part(problem: Problem, costs: Sequence[float]) -> Sequence[int]:
    """Each fact by its own cheapest way, with the steps that they share taken once."""
    supports = reach(problem, costs, sum).supports
    facts = closure(
        problem.goal, lambda f: problem.steps[supports[f]].needs if f in supports else ()
    )
    chosen = {supports[fact] for fact in facts if fact in supports}
    return [number for number in dict.fromkeys(supports.values()) if number in chosen]
