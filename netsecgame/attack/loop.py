"""The compiled loop that plays episodes: concepts, choice, rules, sensors, verdict and update."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from netsecgame.attack import concepts, learning, planning
from netsecgame.attack.concepts import Mind
from netsecgame.attack.learning import Table
from netsecgame.attack.script import Script, draw_opening, next_move
from netsecgame.defense import sensors
from netsecgame.defense.monitor import Monitor
from netsecgame.game import episode, rules
from netsecgame.game.layout import Layout
from netsecgame.game.moves import Move, Outcome
from netsecgame.game.state import Player, World
from netsecgame.jit import inline, kernel
from netsecgame.primitives.index import ABSENT
from netsecgame.primitives.randomness import STREAM, branch
from netsecgame.primitives.records import Array, Record, record

STREAMS = record(world=STREAM, learner=STREAM, resolver=STREAM)
SERIES = record(
    seed=np.uint64,  # an episode's streams follow from this and its number alone
    learning=np.bool_,
    stepwise=np.bool_,
    restarted_at=np.int64,  # the episode from which epsilon falls
    episode=np.int64,
    end=np.int64,
    stage=np.int64,
    opening=np.int64,  # of the script
    overtime=np.bool_,  # the game is lost and counted, but the learner plays on
    decay=np.float64,
    epsilon=np.float64,
    episodes=(np.int64, len(Outcome)),  # these three by outcome
    steps=(np.int64, len(Outcome)),
    squared_steps=(np.float64, len(Outcome)),
    played=np.int64,  # steps, overtime included
    unseen=np.int64,
    false_alarms=np.int64,
)
ENDING = record(outcome=np.int64, steps=np.int64)


class Stage(IntEnum):
    BEGIN = 0
    MOVE = 1
    JUDGE = 2
    CONCLUDE = 3


class Pause(IntEnum):
    """Why `play` returned. It can always be called again to go on."""

    RESTING = 0  # between episodes
    STEPPED = 1
    NEEDS_VERDICT = 2
    NEEDS_ROWS = 3


class Scene(NamedTuple):
    layout: Layout
    world: World
    player: Player
    monitor: Monitor
    mind: Mind
    streams: Record
    decisions: Array  # [step] DECISION
    caught: Array  # [step] bool: detected there, and played on
    script: Script  # if it has openings, it plays in place of the table
    endings: Array  # [episode] ENDING, as far as there is room


@kernel
def play(
    scene: Scene, verdicts: Array, table: Table, learner: Record, series: Record, budget: int
) -> int:
    """Play until `series.end`, or until an episode ends after `budget` steps."""
    while sensors.respond(scene.monitor, verdicts):
        if series.stage == Stage.MOVE:
            if series.learning and table.rows.used == len(table.keys):
                return Pause.NEEDS_ROWS.value
            _move(scene, table, learner, series)
            series.stage = Stage.JUDGE
        elif series.stage == Stage.JUDGE:
            detected = scene.monitor.caught[scene.player.seat.number]
            over = episode.judge(scene.layout, scene.world, scene.player, detected)
            series.stage = Stage.CONCLUDE if over else Stage.MOVE
            if series.stepwise and not series.overtime:
                return Pause.STEPPED.value
        elif series.stage == Stage.CONCLUDE:
            if not series.overtime:
                _count(scene, series)
            if _plays_on(scene, learner, series):
                series.stage = Stage.JUDGE
            else:
                budget -= _conclude(scene, table, learner, series)
                series.stage = Stage.BEGIN
        elif series.episode < series.end and budget > 0:
            _begin(scene, learner, series)
            series.stage = Stage.MOVE
        else:
            return Pause.RESTING.value
    return Pause.NEEDS_VERDICT.value


@inline
def _begin(scene: Scene, learner: Record, series: Record) -> None:
    streams, seed = scene.streams, branch(series.seed, series.episode)
    streams.world.state = branch(seed, 0)
    streams.learner.state = branch(seed, 1)
    streams.resolver.state = branch(seed, 2)
    if series.learning:
        series.decay = learning.decay_at(learner, series.episode - series.restarted_at)
        series.epsilon = learning.epsilon_at(learner, series.decay)
    episode.restore_world(scene.layout, scene.world)
    sensors.warm_up(scene.monitor, streams.world)
    player, start, goal = scene.player, scene.player.start, scene.player.goal
    if _is_scripted(scene):
        series.opening = draw_opening(scene.script, streams.learner)
        start, goal = scene.script.starts[series.opening], scene.script.goals[series.opening]
    player = Player(player.seat, start, goal, player.knowledge, player.moves)
    episode.seat_player(scene.layout, scene.world, player, streams.world)
    planning.take_stock(scene.layout.names, scene.player.knowledge, scene.mind)


@inline
def _move(scene: Scene, table: Table, learner: Record, series: Record) -> None:
    layout, world, player = scene.layout, scene.world, scene.player
    if _is_scripted(scene):
        move = next_move(scene.script, series.opening, player.knowledge.progress.steps)
    else:
        move = _decide(scene, table, learner, series)
    rules.act(layout, world, player, move)
    episode.sense(layout, world, player, move, scene.monitor, scene.streams.world)
    if not _is_scripted(scene):
        planning.notice(layout.names, player.knowledge, scene.mind, move)


@inline
def _decide(scene: Scene, table: Table, learner: Record, series: Record) -> Move:
    mind, step = scene.mind, scene.player.knowledge.progress.steps
    decision = scene.decisions[step]
    decision.key, decision.mask = concepts.state_key(mind), concepts.action_mask(mind)
    decision.state = learning.find_state(table, decision.key, decision.mask, series.learning)
    scene.caught[step] = False
    series.unseen += decision.state == ABSENT
    if series.learning and learner.alpha and step:
        learning.learn_step(table, learner, scene.decisions[step - 1], decision)
    learning.choose(table, decision, series.epsilon, scene.streams.learner)
    return concepts.resolve(scene.layout.names, mind, decision.action, scene.streams.resolver)


@inline
def _count(scene: Scene, series: Record) -> None:
    progress = scene.player.knowledge.progress
    if series.episode < len(scene.endings):
        ending = scene.endings[series.episode]
        ending.outcome, ending.steps = progress.outcome, progress.steps
    series.episodes[progress.outcome] += 1
    series.steps[progress.outcome] += progress.steps
    series.squared_steps[progress.outcome] += progress.steps * progress.steps
    series.false_alarms += scene.monitor.clock.false_alarms


@inline
def _plays_on(scene: Scene, learner: Record, series: Record) -> bool:
    """Undo a detection, so that the learner also gets to know what lies behind a risky step."""
    progress = scene.player.knowledge.progress
    series.overtime = series.learning and learner.onward and progress.outcome == Outcome.DETECTED
    if series.overtime:
        scene.caught[progress.steps - 1] = True
        progress.outcome, progress.flagged = Outcome.PLAYING, False
        sensors.warm_up(scene.monitor, scene.streams.world)
    return bool(series.overtime)


@inline
def _conclude(scene: Scene, table: Table, learner: Record, series: Record) -> int:
    """Learn from the episode, and return its length."""
    progress = scene.player.knowledge.progress
    if series.learning:
        decisions, outcome = scene.decisions[: progress.steps], progress.outcome
        learning.learn_episode(table, learner, decisions, scene.caught, outcome, series.decay)
    series.episode += 1
    series.played += progress.steps
    return int(progress.steps)


@inline
def _is_scripted(scene: Scene) -> bool:
    return len(scene.script.shares) > 0
