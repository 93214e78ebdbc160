"""Branch and bound, for the events that elimination leaves."""

from typing import NamedTuple

from netsecgame.errors import InputError
from netsecgame.fusion.bound import lower_bound
from netsecgame.fusion.elimination import eliminate
from netsecgame.fusion.polynomial import Polynomial

WORK_LIMIT = 50_000_000


class World(NamedTuple):
    rank: int
    events: set[int]


class Search:
    """Finds best worlds. All its searches together may do WORK_LIMIT steps."""

    def __init__(self) -> None:
        self.work = 0

    def best_world(self, polynomial: Polynomial, to_beat: World | None = None) -> World:
        """A world of the lowest rank, or `to_beat` if none is better. Uses up `polynomial`."""
        best = to_beat
        stack = [polynomial]
        while stack:
            node = stack.pop()
            eliminate(node)
            if node.linear:
                self.spend(node)
                self._settle_side_components(node)
                stack += _branches(node, best)
            elif best is None or node.constant < best.rank:
                best = World(node.constant, node.removed_events_that_occur())
        assert best is not None
        return best

    def spend(self, polynomial: Polynomial) -> None:
        self.work += sum(map(len, polynomial.terms_of.values()))
        if self.work > WORK_LIMIT:
            raise InputError("reports: too entangled to rank exactly")

    def _settle_side_components(self, node: Polynomial) -> None:
        for component in sorted(node.components(node.linear), key=len)[:-1]:
            world = self.best_world(node.part(component))
            for event in component:
                node.fix(event, event in world.events)


def _branches(node: Polynomial, best: World | None) -> list[Polynomial]:
    bound, slopes = lower_bound(node)
    if best is not None:
        gap = best.rank - bound
        if gap <= 0:
            return []
        if forced := [event for event, slope in slopes.items() if abs(slope) >= gap]:
            for event in forced:
                node.fix(event, occurs=slopes[event] > 0)
            return [node]
    event = max(slopes, key=lambda e: sum(map(abs, node.terms_of[e].values())) + node.linear[e])
    other = node.copy()
    node.fix(event, occurs=True)
    other.fix(event, occurs=False)
    return [other, node]
