"""The definition of a world's rank, translated for the solver and back into names."""

from collections.abc import Iterable, Mapping, Set

from netsecgame.fusion.budget import Budget
from netsecgame.fusion.explanation import Explanation
from netsecgame.fusion.polynomial import Polynomial
from netsecgame.fusion.schema import Event, Sensor, read_names
from netsecgame.fusion.search import World, best_world


class Layout:
    """What all queries on a model share. Events are numbered, so that ties always fall one way."""

    def __init__(self, events: Mapping[str, Event], sensors: Mapping[str, Sensor]) -> None:
        self.sensors = sensors
        self.names = list(events)
        self.numbers = {name: number for number, name in enumerate(events)}
        self.attacks = {self.numbers[name] for name, event in events.items() if event.attack}
        self.detected_by = {
            name: frozenset([self.numbers[event] for event in sensor.detects])
            for name, sensor in sensors.items()
        }
        self.kappas = [event.kappa for event in events.values()]
        self.kappas_if_all_miss = self.kappas.copy()
        for name, sensor in sensors.items():
            for event in self.detected_by[name]:
                self.kappas_if_all_miss[event] += sensor.fn_kappa


class Evidence:
    """One set of reports, and what each event costs in its light."""

    def __init__(self, layout: Layout, reports: Iterable[str], silence: bool) -> None:
        self.layout = layout
        # Sorted, so that ties do not depend on the order of the reports.
        self.reports = sorted(read_names(reports, layout.sensors, "sensor", "reports"))
        self.silence = silence
        self.costs = layout.kappas
        if silence:
            self.costs = layout.kappas_if_all_miss.copy()
            for name in self.reports:
                for event in layout.detected_by[name]:
                    self.costs[event] -= layout.sensors[name].fn_kappa

    def polynomial(self, without: Set[int] = frozenset()) -> Polynomial:
        """The rank of each world that has none of the events in `without`.

        Events that no reporting sensor detects are left out too: they explain nothing.
        """
        terms = [
            (self.layout.detected_by[name] - without, self.layout.sensors[name].fp_kappa)
            for name in self.reports
        ]
        return Polynomial.of_cover(self.costs, terms)

    def best_world(self, without: Set[int] = frozenset()) -> World:
        return best_world(self.polynomial(without), Budget())

    def attack_margin(self, best: World) -> int:
        """How much worse than `best` the best world without an attack ranks."""
        attacks = self.layout.attacks
        if attacks.isdisjoint(best.events):
            return 0
        return self.best_world(without=attacks).rank - best.rank

    def best_events_given(self, event: int, occurs: bool) -> set[int]:
        """The events of the best world with, or without, `event`."""
        polynomial = self.polynomial()
        if event in polynomial.linear:
            polynomial.fix(event, occurs)
        events = best_world(polynomial, Budget()).events
        return events | {event} if occurs else events

    def explain(self, events: set[int]) -> Explanation:
        """The world in which just these events occur."""
        sensors, reports = self.layout.sensors, set(self.reports)
        false_positives, missed = [], []
        for name, detected in self.layout.detected_by.items():
            if events.isdisjoint(detected):
                if name in reports:
                    false_positives.append(name)
            elif self.silence and name not in reports:
                missed.append(name)
        rank = sum(self.costs[event] for event in events)
        rank += sum(sensors[name].fp_kappa for name in false_positives)
        names = tuple(self.layout.names[event] for event in sorted(events))
        return Explanation(names, tuple(false_positives), tuple(missed), rank)
