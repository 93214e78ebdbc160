"""A trained attacker: its table, and all that is needed to go on from it."""

from dataclasses import dataclass, field
from typing import Any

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

    outcome: str = ""
    length: NonNegativeInt = 0
    steps: list[RouteStep] = []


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
    route: Route = field(default_factory=Route)
