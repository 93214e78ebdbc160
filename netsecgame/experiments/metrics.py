"""Scores under the names that MLflow gets; docs/tracking.md says what each means."""

from math import nan

from netsecgame.attack.scores import RATES, Score
from netsecgame.game.moves import Outcome


def score_metrics(prefix: str, score: Score) -> dict[str, float]:
    metrics = {f"{prefix}_avg_{name}": score.rate(outcome) for name, outcome in RATES.items()}
    metrics[f"{prefix}_false_alarms_per_1000"] = score.false_alarms_per_1000
    spreads = {
        "returns": score.returns(),
        "inner_returns": score.returns(inner=True),
        "episode_steps": score.length(),
        "win_steps": score.length(Outcome.WON),
        "detected_steps": score.length(Outcome.DETECTED),
        "max_steps_steps": score.length(Outcome.TIMED_OUT),
    }
    for name, spread in spreads.items():
        # NaN, not 0, where no episode ended that way: every run has every name, and none misleads.
        metrics[f"{prefix}_avg_{name}"], metrics[f"{prefix}_std_{name}"] = spread or (nan, nan)
    return metrics
