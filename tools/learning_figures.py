"""How well the attacker learns: the tables of docs/results.md. Takes some ten minutes."""

import contextlib
import itertools
import logging
import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks.timing import row

from netsecgame import train
from netsecgame.scenario.loading import shipped_scenarios

SEEDS = range(1, 6)  # the defaults were tuned on other seeds
ADAPTATION_SEEDS = [*range(1, 100), *range(2000, 2101)]
ADAPTATION_EPISODES = (25_000, 50_000, 100_000, 200_000)


def run(scenario: str | None = None, **flags: Any) -> dict[str, Any]:
    return train(scenario, tracking_uri="none", **flags).as_dict()


def wins(results: list[dict[str, Any]], who: str = "test") -> list[str]:
    return [f"{result[who]['win_rate']:.1f}" for result in results]


def enterprise() -> None:
    row("Wins against kappa, %", *(f"seed {seed}" for seed in SEEDS))
    trained = [run(seed=seed) for seed in SEEDS]
    undefended = [run(seed=seed, defender="none")["model"] for seed in SEEDS]
    tested: dict[str, Any] = {"testing": True, "defender": "kappa", "episodes": 2_000}
    row("untrained", *wins(trained, "untrained"))
    row("trained with no defender", *wins([run(previous_model=m, **tested) for m in undefended]))
    row("trained against kappa", *wins(trained))
    row("the same, `--objective win`", *wins([run(seed=s, objective="win") for s in SEEDS]))
    row("the same, `--update textbook`", *wins([run(seed=s, update="textbook") for s in SEEDS]))


def scenarios() -> None:
    row(
        "Scenario",
        "No defender: wins, %",
        "steps",
        "untrained steps",
        "kappa: wins, %",
        "untrained",
    )
    for name in shipped_scenarios():
        free, watched = ([run(name, seed=s, defender=d) for s in SEEDS] for d in ("none", "kappa"))
        cells = [
            (free, "test", "win_rate", min),
            (free, "test", "win_steps", max),
            (free, "untrained", "win_steps", max),
            (watched, "test", "win_rate", min),
            (watched, "untrained", "win_rate", max),
        ]
        row(name, *(f"{worst(r[who][key] for r in runs):.1f}" for runs, who, key, worst in cells))


def learning_curve(seed: int, adapted: bool) -> list[float]:
    """Wins against kappa at each of ADAPTATION_EPISODES, and then their mean."""
    logging.disable()
    saving: dict[str, Any] = {"seed": seed, "model_out": f"{os.getpid()}.npz", "overwrite": True}
    model = run(defender="none", **saving)["model"] if adapted else None
    curve = []
    for done, episodes in itertools.pairwise((0, *ADAPTATION_EPISODES)):
        result = run(previous_model=model, defender="kappa", episodes=episodes - done, **saving)
        model = result["model"]
        curve.append(result["test"]["win_rate"])
    return [*curve, statistics.mean(curve)]


def adaptation() -> None:
    row("Wins against kappa after", *(f"{episodes:,}" for episodes in ADAPTATION_EPISODES), "mean")
    with ProcessPoolExecutor() as pool:
        for label, adapted in (("afresh", False), ("from an undefended model", True)):
            curves = pool.map(learning_curve, ADAPTATION_SEEDS, itertools.repeat(adapted))
            row(label, *map(mean_with_error, zip(*curves, strict=True)))


def mean_with_error(values: tuple[float, ...]) -> str:
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values) / len(values) ** 0.5:.1f}"


if __name__ == "__main__":
    for table in (enterprise, scenarios, adaptation):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            table()
        print()
