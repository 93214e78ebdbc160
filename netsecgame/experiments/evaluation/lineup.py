"""Who is to play: the strategies and the saved attackers, checked before any work starts."""

import os
from collections.abc import Iterable
from typing import Any

from netsecgame.attack.arena import Arena
from netsecgame.attack.model import Model
from netsecgame.attack.model_file import load_model
from netsecgame.defense import odds
from netsecgame.defense.names import DefenderSource, family_of
from netsecgame.defense.posts import posts_by_host
from netsecgame.envs.policies import Policy
from netsecgame.errors import InputError
from netsecgame.experiments.evaluation.results import INSIDER, LEARNER, RANDOM, SCRIPTED
from netsecgame.experiments.job import arena_notices
from netsecgame.experiments.observer import Observer
from netsecgame.scenario.model import Scenario
from netsecgame.user_code import name_of, names_code, run_file

DEFAULT_DEFENDERS = (
    *("none", "any", "vote:2", "vote:3", "vote:4", "threshold"),
    *("kappa:0", "kappa", "kappa:2", "kappa-silence:0", "kappa-silence", "kappa-silence:2"),
    *("bayes:0.2", "bayes", "bayes:0.9"),
)


def arenas_for(
    scenario: Scenario, defenders: Iterable[DefenderSource] | str | None, observer: Observer
) -> list[Arena]:
    if defenders is None:
        defenders = DEFAULT_DEFENDERS
        if max(len(post.sensors) for post in posts_by_host(scenario)) > odds.MAX_SENSORS:
            observer.notice(f"leaving out bayes: a host has more than {odds.MAX_SENSORS} sensors")
            defenders = [name for name in defenders if family_of(name) != "bayes"]
    found = [Arena(scenario, defender) for defender in _listed(defenders)]
    if not found:
        raise InputError("--defenders is empty; name at least one, such as kappa")
    names = [arena.defender.strategy.name for arena in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"--defenders names {twice[0]} twice; drop or rename one")
    for notice in dict.fromkeys(notice for arena in found for notice in arena_notices(arena)):
        observer.notice(notice)
    return found


def own_attackers(given: Any, scenario: Scenario) -> dict[str, Model | Policy]:
    """Saved models and policies, by name. The attackers that always play may be named too."""
    found: dict[str, Model | Policy] = {}
    for source in _listed(given):
        is_path = isinstance(source, str | os.PathLike)
        name = os.fspath(source) if is_path else name_of(source)
        if name in found:
            raise InputError(f"--attackers names {name} twice; drop or rename one")
        if is_path and name.casefold().endswith(".py"):
            raise InputError(f"{name}: say which function or class to use, as in {name}:name")
        if not is_path or names_code(name):
            found[name] = Policy(name, run_file(name)[0] if is_path else source, scenario)
        elif name.casefold() not in (RANDOM, SCRIPTED, LEARNER, INSIDER):
            found[name] = load_model(name)
    return found


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [word.strip() for word in given.split(",") if word.strip()]
    return list(given) if isinstance(given, Iterable) else [given]
