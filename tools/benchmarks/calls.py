"""The public calls that are no command: the first in a process, a later one, and a large one."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import netsecgame as nsg
from benchmarks.timing import apart, brief, heading, row

SMALL, LARGE = "enterprise", "generated:280@77"
_SECONDS = 0.5  # of repeats


class Call(NamedTuple):
    prepare: Callable[[Any], Callable[[], object]]  # from a size to the call
    small: Any = SMALL
    large: Any = LARGE


def _made(env_id: str, games: int = 0) -> Callable[[str], Callable[[], object]]:
    def make(scenario: str) -> object:
        import gymnasium

        name = f"netsecgame/{env_id}"
        if games:
            return gymnasium.make_vec(name, games, scenario=scenario).reset(seed=0)
        return gymnasium.make(name, scenario=scenario).reset(seed=0)

    return lambda scenario: lambda: make(scenario)


def _on_a_state(function: str) -> Callable[[str], Callable[[], object]]:
    def prepare(scenario: str) -> Callable[[], object]:
        game, draw = nsg.Game(scenario, seed=0), random.Random(0)
        for _ in range(len(game.scenario.hosts) * 2):
            game.step(
                draw.choice(sorted(nsg.generate_valid_actions(game.observe().state), key=str))
            )
        seen = game.observe()
        return lambda: getattr(nsg, function)(seen if "observation" in function else seen.state)

    return prepare


def _model(scenario: str) -> Callable[[], object]:
    path = nsg.train(scenario, episodes=20_000, tracking_uri="none").path
    return lambda: nsg.load_model(path or "")


def _ranking(events: int) -> Callable[[], object]:
    """As many sensors, of three random events each: far more tangled than a real host's."""
    draw, names = random.Random(0), [f"e{number}" for number in range(events)]
    sensors = {
        f"s{n}": {"fp_kappa": draw.randint(1, 3), "fn_kappa": 2, "detects": draw.sample(names, 3)}
        for n in range(events)
    }
    priors = {name: {"kappa": draw.randint(1, 4), "attack": draw.random() < 0.7} for name in names}
    case, reports = (
        {"events": priors, "sensors": sensors},
        draw.sample([*sensors], events * 7 // 10),
    )
    return lambda: nsg.fusion.FusionModel.from_dict(case).rank(reports)


CALLS = {
    "`load_scenario`": Call(lambda name: lambda: nsg.load_scenario(name)),
    "`generate_scenario`": Call(lambda hosts: lambda: nsg.generate_scenario(hosts), 60, 600),
    "`load_scenarios`, 100 and 1,000": Call(
        lambda count: lambda: nsg.load_scenarios(f"generated:30-100:{count}"), 100, 1_000
    ),
    "`load_model`": Call(_model),
    "`Game`": Call(lambda name: lambda: nsg.Game(name, "kappa")),
    "`generate_valid_actions`": Call(_on_a_state("generate_valid_actions")),
    "`state_as_ordered_string`": Call(_on_a_state("state_as_ordered_string")),
    "`observation_to_str`": Call(_on_a_state("observation_to_str")),
    "`Attacker-v0`: make, reset": Call(_made("Attacker-v0")),
    "`Defender-v0`: make, reset": Call(_made("Defender-v0")),
    "`Attacker-v0`: 1,024 games": Call(_made("Attacker-v0", 1_024)),
    "`Defender-v0`: 1,024 games": Call(_made("Defender-v0", 1_024)),
    "`parallel_env`, reset": Call(lambda name: lambda: nsg.parallel_env(name).reset()),
    "`FusionModel.rank`, 10 and 100 events": Call(_ranking, 10, 100),
}


def _milliseconds(work: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def _measure(name: str) -> tuple[float, ...]:
    prepare, small, large = CALLS[name]
    work = prepare(small)
    first, later = _milliseconds(work, 0), _milliseconds(work, _SECONDS)
    return first, later, _milliseconds(prepare(large), _SECONDS)


def report() -> None:
    heading("Call, in ms", "First, with imports", "Later", "Ten times the size")
    apart(_measure, "`Attacker-v0`: make, reset")  # compiles
    for name in CALLS:
        row(name, *map(brief, apart(_measure, name)))
