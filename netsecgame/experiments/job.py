"""Settles what a run of `train` is to do, and finds every mistake before it starts."""

import dataclasses
import glob
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netsecgame.attack.arena import Arena
from netsecgame.attack.model import Model
from netsecgame.attack.model_file import MODEL_FOLDER, load_model
from netsecgame.attack.settings import REWARDS, Settings, choose_settings
from netsecgame.defense.names import is_built_in
from netsecgame.errors import InputError
from netsecgame.files import check_destination, numbered, safe_name
from netsecgame.scenario.loading import DEFAULT_SCENARIO, ScenarioSource, load_scenario
from netsecgame.scenario.model import Scenario

PathLike = str | os.PathLike[str]

TESTING_EPISODES = 10_000
_TRAINING_ONLY = ("model_out", "store_models_every", "early_stop_threshold")
_IDLE_IN_TESTING = (
    *("alpha", "update", "gamma", "epsilon_start", "epsilon_end", "epsilon_max_episodes"),
    *("test_each", "test_for"),
)


@dataclass(frozen=True)
class Job:
    arena: Arena
    model: Model  # with this run's settings and scenario
    previous: Model | None  # as it was stored; the two share a table
    previous_path: Path | None
    changes: list[str]  # to the game or the rewards since then
    model_out: Path | None  # None when testing
    overwrite: bool
    actions_out: Path | None
    notices: list[str]

    @property
    def testing(self) -> bool:
        return self.model_out is None


def checkpoint_path(model_out: Path, episodes: int | str) -> Path:
    return model_out.with_stem(f"{model_out.stem}-episodes-{episodes}")


def stored_scenario(model: Model) -> Scenario:
    try:
        return load_scenario(model.scenario, model.scenario_name)
    except InputError as error:
        raise InputError(f"--previous_model holds a damaged scenario ({error})") from None


def prepare(
    scenario: ScenarioSource | None,
    previous_model: PathLike | None,
    testing: bool,
    model_out: PathLike | None,
    overwrite: bool,
    actions_folder: PathLike | None,
    given: Mapping[str, Any],
) -> Job:
    if testing and previous_model is None:
        raise InputError("--testing needs a model to test; add --previous_model FILE")
    previous = None if previous_model is None else load_model(previous_model)
    defaults = {"episodes": TESTING_EPISODES} if testing else {}
    settings = choose_settings({**defaults, **given}, previous.settings if previous else None)
    if scenario is None and previous:
        loaded = stored_scenario(previous)
    else:
        loaded = load_scenario(DEFAULT_SCENARIO if scenario is None else scenario)
    if "defender" not in given and not is_built_in(settings.defender):
        raise InputError(
            f"{previous_model}: its defender is code, which a model never starts; "
            f"if you trust it, add --defender {shlex.quote(settings.defender)}"
        )
    arena = Arena(loaded, settings.defender)
    settings = settings.model_copy(update={"defender": arena.defender.strategy.name})
    game = {"settings": settings, "scenario_name": loaded.name, "scenario": loaded.as_dict()}
    model = dataclasses.replace(previous, **game) if previous else Model(**game)  # type: ignore[arg-type]

    notices = list(_check_testing(settings, {**given, "model_out": model_out}) if testing else ())
    notices += arena_notices(arena)
    if previous and not testing and settings.epsilon_start != previous.settings.epsilon_start:
        model.restarted_at = model.episodes
        notices.append(f"epsilon_start changed: exploring anew from {settings.epsilon_start}")
    destination = None if testing else _destination(model, model_out, overwrite)
    actions_out = None
    if actions_folder is not None:
        stem = destination.stem if destination else f"{Path(previous_model or '').stem}-testing"
        actions_out = Path(actions_folder, f"{stem}-actions.jsonl")
        check_destination(actions_out, overwrite=True)
    return Job(
        arena=arena,
        model=model,
        previous=previous,
        previous_path=None if previous_model is None else Path(previous_model),
        changes=list(_changes(previous, model)) if previous else [],
        model_out=destination,
        overwrite=overwrite and model_out is not None,
        actions_out=actions_out,
        notices=notices,
    )


def arena_notices(arena: Arena) -> Iterator[str]:
    scenario, strategy = arena.scenario, arena.defender.strategy
    reads_reports = strategy.name not in ("none", "threshold")
    if reads_reports and not (scenario.spec.sensors and scenario.spec.events):
        yield (
            f"{scenario.name} lacks sensors or events, so the defender sees no attack; "
            "`extends: parts/monitoring` adds some"
        )
    if arena.defender.monitor.clock["stepped"]:
        yield f"{strategy.name} is stepped from Python, some 50 times slower than a function"


def _check_testing(settings: Settings, given: Mapping[str, Any]) -> Iterator[str]:
    for name in _TRAINING_ONLY:
        if given.get(name) is not None:
            raise InputError(f"--testing trains and saves nothing; drop it or --{name}")
    if not settings.episodes:
        raise InputError("--testing needs games to play; set --episodes above 0")
    if idle := [f"--{name}" for name in _IDLE_IN_TESTING if name in given]:
        yield f"with --testing these have no effect: {', '.join(idle)}"


def _changes(old: Model, new: Model) -> Iterator[str]:
    fields = (name for name in new.scenario if name not in ("description", "catalogue"))
    if differing := [name for name in fields if old.scenario.get(name) != new.scenario[name]]:
        same_name = old.scenario_name == new.scenario_name
        how = (
            f"({', '.join(differing)})"
            if same_name
            else f"from {old.scenario_name} to {new.scenario_name}"
        )
        yield f"the scenario changed {how}"
    for name in ("defender", "objective", *REWARDS, "gamma"):
        before, after = getattr(old.settings, name), getattr(new.settings, name)
        if before != after:
            yield f"{name} changed from {before} to {after}"


def _destination(model: Model, model_out: PathLike | None, overwrite: bool) -> Path:
    settings = model.settings
    if model_out is None:
        label = "-".join(
            filter(None, (model.scenario_name, settings.defender, settings.experiment_id))
        )
        names = numbered(MODEL_FOLDER / f"{safe_name(label)}.npz")
        path = next(name for name in names if not os.path.lexists(name) and not _checkpoints(name))
    elif os.fspath(model_out).endswith(("/", os.sep)):
        raise InputError(f"{model_out}: --model_out names a folder; add a file name")
    else:
        path = Path(model_out)
    check_destination(path, overwrite)
    every, first = settings.store_models_every, model.episodes
    for episodes in _checkpoints(path) if every else ():
        if first < episodes <= first + settings.episodes and episodes % every == 0:
            check_destination(checkpoint_path(path, episodes), overwrite)
    return path


def _checkpoints(model_out: Path) -> list[int]:
    """The episode counts of the checkpoints that already lie beside `model_out`."""
    pattern = checkpoint_path(Path(glob.escape(model_out.name)), "*").name
    counts = (path.stem.rpartition("-")[2] for path in model_out.parent.glob(pattern))
    return [int(count) for count in counts if count.isdecimal()]
