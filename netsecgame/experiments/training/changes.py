"""How the game and the rewards of a run differ from those that a model was trained on."""

from collections.abc import Iterator
from typing import Any

from netsecgame.attack.model import Model
from netsecgame.attack.settings import REWARDS


def overlap_notices(trained: Model, tested: Model) -> Iterator[str]:
    """A test on another pool is taken for a test on unseen networks."""
    known = _games(trained)
    seen = sum(game in known for game in _games(tested))
    if tested.pool and seen and _games(tested) != known:
        yield f"the model was trained on {seen} of these {len(tested.pool)} networks"


def _games(model: Model) -> list[dict[str, Any]]:
    """Of each scenario, the fields that bear on play."""
    idle = ("description", "catalogue", "defender", "server")
    return [
        {name: value for name, value in fields.items() if name not in idle}
        for _, fields in model.scenarios
    ]


def changes(old: Model, new: Model) -> Iterator[str]:
    if how := _how_scenarios_differ(old, new):
        yield f"the scenario changed {how}"
    for name in ("defender", "objective", *REWARDS, "gamma"):
        before, after = getattr(old.settings, name), getattr(new.settings, name)
        if before != after:
            yield f"{name} changed from {before} to {after}"


def _how_scenarios_differ(old: Model, new: Model) -> str:
    before, after = _games(old), _games(new)
    pairs = zip(before, after, strict=False)
    differing = [name for then, now in pairs for name in now if then.get(name) != now[name]]
    if len(before) != len(after):
        differing = [f"from {len(before)} to {len(after)} networks"]
    if differing and old.scenario_name != new.scenario_name:
        return f"from {old.scenario_name} to {new.scenario_name}"
    return f"({', '.join(dict.fromkeys(differing))})" if differing else ""
