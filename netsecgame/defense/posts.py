"""What the defender believes about each host: which sensors watch it, and how events rank."""

from dataclasses import dataclass
from functools import cached_property

from netsecgame.fusion import FusionModel, kappa_of
from netsecgame.scenario.model import Scenario


@dataclass(frozen=True, eq=False)
class Post:
    """One combination of sensors and benign activity. Hosts that share it share their verdicts."""

    scenario: Scenario
    sensors: tuple[str, ...]
    benign: tuple[str, ...]

    @cached_property
    def belief(self) -> FusionModel:
        """The ranks, each as the scenario sets it or else from the chance within one window."""
        spec = self.scenario.spec

        def rank(given: int | None, chance: float, steps: int = 1) -> int:
            return (
                kappa_of(1 - (1 - chance) ** steps if steps > 1 else chance)
                if given is None
                else given
            )

        events = {
            name: {"kappa": rank(event.kappa, event.prior), "attack": True}
            for name, event in spec.events.items()
        }
        for name in self.benign:
            activity = spec.benign[name]
            events[name] = {
                "kappa": rank(activity.kappa, activity.rate, spec.window),
                "attack": False,
            }
        sensors = {}
        for name in self.sensors:
            sensor = spec.sensors[name]
            sensors[name] = {
                "fp_kappa": rank(sensor.fp_kappa, sensor.fp, spec.window),
                "fn_kappa": rank(sensor.fn_kappa, sensor.fn),
                "detects": [event for event in self.scenario.detects[name] if event in events],
            }
        return FusionModel.from_dict({"events": events, "sensors": sensors})


def posts_by_host(scenario: Scenario) -> list[Post]:
    sensors: list[list[str]] = [[] for _ in scenario.hosts]
    benign: list[list[str]] = [[] for _ in scenario.hosts]
    for names, placements in ((sensors, scenario.coverage), (benign, scenario.benign_hosts)):
        for name, hosts in placements.items():
            for host in hosts.tolist():
                names[host].append(name)
    keys = list(zip(map(tuple, sensors), map(tuple, benign), strict=True))
    posts = {key: Post(scenario, *key) for key in keys}
    return [posts[key] for key in keys]
