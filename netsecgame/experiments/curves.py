"""Training afresh in memory, with a learning curve and no file or MLflow run."""

from collections.abc import Callable
from typing import NamedTuple

from netsecgame.attack.arena import Arena, Series
from netsecgame.attack.model import Model
from netsecgame.attack.scores import Score
from netsecgame.attack.settings import Settings
from netsecgame.game.seeds import Purpose


class CurvePoint(NamedTuple):
    episode: int
    score: Score  # of `test_for` greedy games


def learn_afresh(
    arena: Arena, settings: Settings, heed: Callable[[], None] = lambda: None
) -> tuple[Model, list[CurvePoint]]:
    """The table that `train` would make, tested at the start, each `test_each` and the end.

    `heed` is called many times a second, and may raise to end the work.
    """
    model = Model(settings, arena.scenario.name, arena.scenario.as_dict())
    training = Series(arena, model, Purpose.TRAINING)
    period = settings.test_each or settings.episodes or 1
    curve = []
    for episode in [*range(0, settings.episodes, period), settings.episodes]:
        training.finish(episode, heed)
        test = Series(arena, model, Purpose.TEST)
        curve.append(CurvePoint(episode, test.finish(settings.test_for, heed)))
    return model, curve
