"""Fits a model, and chooses its alarm margin on windows that it was not fitted to."""

import itertools
import statistics
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from netsecgame.errors import InputError
from netsecgame.fusion.alerts.history import DAY, History, read_history
from netsecgame.fusion.alerts.judge import Judge
from netsecgame.fusion.alerts.learning import learn
from netsecgame.fusion.alerts.matching import Matcher
from netsecgame.fusion.alerts.pooling import check_window
from netsecgame.fusion.alerts.reading import Alerts
from netsecgame.fusion.alerts.schema import WINDOW, AlertModel

FOLDS = 5
PRECISION = 0.8


class Trial(NamedTuple):
    """How one rule for alarms did on held-back windows.

    In precision and recall, all windows of one attack on one host and day weigh as much as one.
    Otherwise an attack that lasts for days would choose the margin for all.
    """

    silence: bool
    margin: int
    hits: int
    false_alarms: int
    precision: float
    recall: float


@dataclass(frozen=True)
class Fitted:
    model: AlertModel
    windows: int
    attack_windows: int
    trials: list[Trial]
    chosen: Trial | None
    """None if no held-back attack was found, so that nothing could be chosen."""
    notes: list[str]


class _Outcome(NamedTuple):
    silence: bool
    margin: int
    weight: float  # of an attack's window, and otherwise 0


def fit(
    alerts: Alerts,
    *,
    window: int = WINDOW,
    precision: float = PRECISION,
    ignore_labels: Collection[str] = (),
) -> Fitted:
    """Learn a model from labelled `alerts`, with the margin that finds most at this `precision`."""
    check_window(window)
    if not 0 <= precision <= 1:
        raise InputError(f"--precision: expected a fraction such as 0.8, not {precision}")
    history = read_history(alerts.table, window, ignore_labels)
    model = learn(history)
    outcomes = Counter(out for part in _folds(history) for out in _try_out(*part))
    trials = [
        _trial(outcomes, silence, margin)
        for silence in (False, True)
        for margin in range(1, 1 + max((out.margin for out in outcomes), default=0))
    ]
    chosen = _best(trials, precision)
    settings = {"silence": chosen.silence, "margin": chosen.margin} if chosen else {}
    attacked = sum(bool(scene.attacks) for _, _, scene in history.windows)
    description = f"Fitted to {len(history.windows):,} windows, {attacked:,} with an attack."
    model = model.model_copy(update=settings | {"window": window, "description": description})
    return Fitted(model, len(history.windows), attacked, trials, chosen, _notes(chosen, precision))


def _notes(chosen: Trial | None, precision: float) -> list[str]:
    if not chosen:
        return ["no held-back attack was found, so the margin is left at 1; label more attacks"]
    if chosen.precision < precision:
        return [f"no margin reaches a precision of {precision}; chose the one with the best F1"]
    return []


def _folds(history: History) -> Iterator[tuple[History, History]]:
    """Pairs of a part to learn from and a part held back, each with its share of the attacks.

    Whole days are held back, as one attack shows in many windows; single windows if it must be.
    """
    attacked = [number for number, (_, _, scene) in enumerate(history.windows) if scene.attacks]
    periods = [start // DAY for start, _, _ in history.windows]
    if periods[attacked[0]] == periods[attacked[-1]]:
        periods = list(range(len(periods)))
    attacked_first = dict.fromkeys([*(periods[number] for number in attacked), *periods])
    fold_of = {period: place % FOLDS for place, period in enumerate(attacked_first)}

    def part(folds: set[int]) -> History:
        windows = list(itertools.compress(history.windows, (fold_of[p] in folds for p in periods)))
        return History(windows, history.watched * len(windows) / len(history.windows))

    for fold in set(fold_of.values()):
        yield part(set(range(FOLDS)) - {fold}), part({fold})


def _try_out(known: History, held_back: History) -> Iterator[_Outcome]:
    model = learn(known)
    matcher = Matcher(model.sensors)
    reports = {
        scene: {name for text in scene.reports if (name := matcher.sensor(text, None, None))}
        for scene in held_back.scenes()
    }
    lengths = Counter(
        (start // DAY, host, scene.attacks) for start, host, scene in held_back.windows
    )
    for silence in (False, True):
        judge = Judge(model.model_copy(update={"silence": silence}))
        margins = {scene: judge.margin(sensors) for scene, sensors in reports.items()}
        for start, host, scene in held_back.windows:
            weight = bool(scene.attacks) / lengths[start // DAY, host, scene.attacks]
            yield _Outcome(silence, margins[scene], weight)


def _trial(outcomes: Counter[_Outcome], silence: bool, margin: int) -> Trial:
    own = {out: count for out, count in outcomes.items() if out.silence == silence}
    alarms = {out: count for out, count in own.items() if out.margin >= margin}
    hits = sum(count for out, count in alarms.items() if out.weight)
    found, present = (sum(out.weight * n for out, n in some.items()) for some in (alarms, own))
    false = sum(alarms.values()) - hits
    precision = found / (found + false) if found else 0.0
    return Trial(silence, margin, hits, false, round(precision, 6), round(found / present, 6))


def _best(trials: list[Trial], precision: float) -> Trial | None:
    """The most recall at this `precision`, or failing that the best F1."""

    def merit(trial: Trial) -> tuple[bool, float, float, bool]:
        precise = trial.precision >= precision
        f1 = statistics.harmonic_mean([trial.precision, trial.recall])
        return precise, trial.recall if precise else f1, trial.precision, not trial.silence

    useful = [trial for trial in trials if trial.hits]
    top = max(map(merit, useful), default=None)
    equals = [trial for trial in useful if merit(trial) == top]
    # Of equals, the middle margin leaves room on both sides.
    return equals[(len(equals) - 1) // 2] if equals else None
