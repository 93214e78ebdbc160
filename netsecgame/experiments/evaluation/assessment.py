"""One strategy against every attacker."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

from netsecgame.analysis.insider import Insider
from netsecgame.analysis.survey import Survey
from netsecgame.attack.arena import Arena
from netsecgame.attack.model import Model
from netsecgame.attack.settings import Settings
from netsecgame.experiments.curves import learn_afresh
from netsecgame.experiments.evaluation.alarms import measure_alarms
from netsecgame.experiments.evaluation.results import (
    INSIDER,
    LEARNER,
    RANDOM,
    SCRIPTED,
    Assessment,
    Attacker,
    Attempt,
)
from netsecgame.experiments.route import route_of, typical_episode
from netsecgame.game.moves import Outcome
from netsecgame.game.seeds import Purpose
from netsecgame.primitives.records import Array


class Protocol(NamedTuple):
    """What is the same for every strategy."""

    settings: Settings  # of the learner; its seed seeds everything
    games: int  # that each attacker plays to be picked, and again to be reported
    base_rate: float
    heed: Callable[[], None]  # is called often, and may raise to end the work

    def learner(self, arena: Arena) -> Settings:
        return self.settings.model_copy(update={"defender": arena.defender.strategy.name})

    def blank(self, arena: Arena) -> Model:
        return Model(self.learner(arena), arena.scenario.name, {})

    def enlist(self, model: Model) -> Attacker:
        """A saved model, to play with this protocol's seed."""
        settings = model.settings.model_copy(update={"seed": self.settings.seed})
        return Attacker(dataclasses.replace(model, settings=settings))

    def selection_wins(self, arena: Arena, attacker: Attacker) -> float:
        """In percent, on games that are never reported."""
        series = attacker.series(arena, Purpose.SELECTION)
        return series.finish(self.games, self.heed).rate(Outcome.WON)


def assess(
    arena: Arena, survey: Survey, protocol: Protocol, others: Mapping[str, Attacker]
) -> Assessment:
    blank, heed = protocol.blank(arena), protocol.heed
    learner, curve = learn_afresh(arena, protocol.learner(arena), heed)
    attackers = {
        RANDOM: Attacker(blank),
        SCRIPTED: Attacker(blank, survey.script()),
        LEARNER: Attacker(learner),
        **others,
    }
    # Of equals the later is picked, whose route tells more than a random one.
    strongest = max(reversed(attackers), key=lambda n: protocol.selection_wins(arena, attackers[n]))
    plan = Insider(survey, arena, blank, heed).plan()
    attackers[INSIDER] = Attacker(blank, plan.script)
    attempts = {name: _attempt(arena, attacker, protocol) for name, attacker in attackers.items()}
    learner.route = attempts[LEARNER].route
    alarms = measure_alarms(arena, protocol.base_rate, protocol.settings.seed, heed)
    return Assessment(arena, attempts, strongest, plan.predicted_win_rate, alarms, curve)


def _attempt(arena: Arena, attacker: Attacker, protocol: Protocol) -> Attempt:
    series = attacker.series(arena, Purpose.EVALUATION, kept=protocol.games)
    score = series.finish(protocol.games, protocol.heed)
    noise_share = _noise_share(arena, attacker, series.endings, protocol.heed)
    example = typical_episode(series.endings)
    return Attempt(attacker, score, noise_share, example, route_of(series, example))


def _noise_share(
    arena: Arena, attacker: Attacker, endings: Array, heed: Callable[[], None]
) -> float | None:
    """Replay the games with the same moves and noise, but with sensors that notice no attack."""
    detected = endings["outcome"] == Outcome.DETECTED
    if not detected.any():
        return None
    replay = attacker.series(arena, Purpose.EVALUATION, kept=len(endings))
    with arena.deafened():
        replay.finish(len(endings), heed)
    anyway = replay.endings["outcome"] == Outcome.DETECTED
    return float((anyway & (replay.endings["steps"] <= endings["steps"]))[detected].mean())
