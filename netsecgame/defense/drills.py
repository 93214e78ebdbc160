"""The defender with no attacker: left alone with the noise, or shown single attack events."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from netsecgame.defense import sensors
from netsecgame.defense.defender import Defender
from netsecgame.defense.monitor import Monitor
from netsecgame.jit import inline, kernel
from netsecgame.primitives import bits
from netsecgame.primitives.randomness import STREAM
from netsecgame.primitives.records import Array, Record, new, record
from netsecgame.scenario.model import NONE

# Counted only at its onset, an alarm that never stops would cost nothing. One that has sounded for
# this many windows is stuck, and counts again in each further window.
STUCK_WINDOWS = 10

TRIAL = record(host=np.int64, kind=np.int64, caught=np.bool_)
PROGRESS = record(trial=np.int64, step=np.int64, steps=np.int64, false_alarms=np.int64)
_UNBEGUN = -1


class _Drill(NamedTuple):
    trials: Array  # TRIAL
    events: Array  # [kind] bit set of the attack events that a trial begins with
    progress: Record
    stream: Record


def count_false_alarms(defender: Defender, steps: int, seed: int) -> int:
    """In one stretch of `steps` with nothing but noise."""
    return int(_drill(defender, [(0, 0)], [()], steps, seed).progress["false_alarms"])


def catches(
    defender: Defender, trials: Sequence[tuple[int, int]], kinds: Sequence[Iterable[int]], seed: int
) -> Array:
    """For each trial, a host and the number of one of the `kinds` of events to happen there alone:
    whether the alarm sounds on that host within the window."""
    window = int(defender.monitor.clock["window"])
    return _drill(defender, trials, kinds, window, seed).trials["caught"]


def _drill(
    defender: Defender,
    trials: Sequence[tuple[int, int]],
    kinds: Sequence[Iterable[int]],
    steps: int,
    seed: int,
) -> _Drill:
    drill = _Drill(
        trials=np.array([(*trial, False) for trial in trials], TRIAL),
        events=bits.bit_sets(kinds, defender.monitor.witness_bounds.shape[1]),
        progress=new(PROGRESS, step=_UNBEGUN, steps=steps),
        stream=new(STREAM, state=seed),
    )
    while not run(defender.monitor, defender.verdicts, drill):
        defender.consult_strategy()
    return drill


@kernel
def run(monitor: Monitor, verdicts: Array, drill: _Drill) -> bool:
    """Returns False where the strategy must be consulted; call again once it has been."""
    progress = drill.progress
    while sensors.respond(monitor, verdicts):
        if progress.trial == len(drill.trials):
            return True
        trial = drill.trials[progress.trial]
        if progress.step == _UNBEGUN:
            sensors.warm_up(monitor, drill.stream)
            progress.step = 0
        elif progress.step < progress.steps:
            _step(monitor, drill, trial)
            progress.step += 1
        else:
            trial.caught = monitor.caught[0]
            progress.false_alarms += monitor.clock.false_alarms
            progress.trial, progress.step = progress.trial + 1, _UNBEGUN
    return False


@inline
def _step(monitor: Monitor, drill: _Drill, trial: Record) -> None:
    clock = monitor.clock
    if drill.progress.step and drill.progress.step % clock.window == 0:
        for host in range(len(monitor.hosts)):
            watched = monitor.hosts[host]
            lasted = clock.now - watched.alarm_since
            clock.false_alarms += watched.alarm & (lasted >= STUCK_WINDOWS * clock.window)
    sensors.tick(monitor)
    event = NONE if drill.progress.step else bits.next_member(drill.events[trial.kind], NONE)
    while event != NONE:
        sensors.attack(monitor, 0, event, trial.host, drill.stream)
        event = bits.next_member(drill.events[trial.kind], event)
    sensors.add_noise(monitor, drill.stream)
