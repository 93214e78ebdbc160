"""What a run of `train` reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from netsecgame.attack.model import Model
from netsecgame.attack.scores import Score
from netsecgame.game.moves import Outcome

_HIDING_TIMEOUT_RATE = 25


@dataclass
class TrainingResult:
    model: Model = field(repr=False)
    path: Path | None  # of the model that was saved, or tested
    testing: bool
    episodes: int = 0  # these three count this run's training alone
    steps: int = 0
    train_seconds: float = 0.0  # of CPU time
    epsilon: float = 0.0
    test: Score | None = None  # None after an interruption
    untrained: Score | None = None
    stopped_early: bool = False
    interrupted: bool = False
    run_id: str | None = None
    tracking_uri: str | None = None
    actions: Path | None = None
    server: str | None = None  # HOST:PORT, if the game was there

    @property
    def hiding(self) -> bool:
        """Whether it runs out the clock to avoid detection, which flatters the defender."""
        settings = self.model.settings
        if not (self.test and self.untrained and self.untrained.counts[Outcome.DETECTED]):
            return False
        floor = max(_HIDING_TIMEOUT_RATE, self.untrained.interval(Outcome.TIMED_OUT)[1])
        pays = settings.reward_timeout > settings.reward_detection
        return pays and self.test.interval(Outcome.TIMED_OUT)[0] > floor

    def as_dict(self) -> dict[str, Any]:
        model = self.model
        return {
            "model": self.path and str(self.path),
            "run_id": self.run_id,
            "tracking_uri": self.tracking_uri,
            "actions": self.actions and str(self.actions),
            "scenario": model.scenario_name,
            "server": self.server,
            "settings": model.settings.model_dump(),
            "testing": self.testing,
            "episodes": self.episodes,
            "total_episodes": model.episodes,
            "steps": self.steps,
            "train_seconds": self.train_seconds,
            "epsilon": self.epsilon,
            "trust": model.trust,
            "states": model.table.size,
            "entries": model.table.entry_count(),
            "test": self.test and self.test.as_dict(),
            "untrained": self.untrained and self.untrained.as_dict(),
            "hiding": self.hiding,
            "route": model.route.model_dump(),
            "stopped_early": self.stopped_early,
            "interrupted": self.interrupted,
        }
