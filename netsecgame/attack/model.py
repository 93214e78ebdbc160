"""A trained attacker: its table, and all that is needed to go on from it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt

from netsecgame.attack.settings import Settings
from netsecgame.attack.table import QTable


class RouteStep(BaseModel):
    state_id: NonNegativeInt | None  # None for a state that the table lacks
    concept: str
    move: str
    times: NonNegativeInt = 1

    def __str__(self) -> str:
        return self.move if self.times == 1 else f"{self.move} ({self.times} steps)"


class Route(BaseModel):
    """One typical game of the greedy attacker."""

    network: str = ""  # where it was played, if in a pool
    outcome: str = ""
    length: NonNegativeInt = 0
    steps: list[RouteStep] = []

    @property
    def game(self) -> str:
        place = f" on {self.network}" if self.network else ""
        return f"one game{place} ({self.outcome} at step {self.length})"


class StoredScenario(NamedTuple):
    name: str
    fields: dict[str, Any]


@dataclass
class Model:
    settings: Settings
    scenario_name: str
    scenario: dict[str, Any]  # whole, so that the model does not depend on any other file
    table: QTable = field(default_factory=QTable.zeros)
    episodes: int = 0
    steps: int = 0
    restarted_at: int = 0  # the episode at which exploration and step sizes last began anew
    trust: float = 1.0  # in the values from before then
    run_id: str | None = None
    learner: str = ""  # the name of the user's own method, if one made the table
    route: Route = field(default_factory=Route)
    pool: list[StoredScenario] = field(default_factory=list)  # if any, in place of `scenario`

    @property
    def knows_its_world(self) -> bool:
        """One that has only played on a server, and was given no task, does not."""
        return bool(self.pool or self.scenario)

    @property
    def scenarios(self) -> list[StoredScenario]:
        return self.pool or [StoredScenario(self.scenario_name, self.scenario)]
