"""One player's episode, step by step."""

import datetime
from typing import Any

from netsecgame.files import PathLike, safe_name
from netsecgame.game_components import Action, GameState
from netsecgame.utils.utils import store_trajectories_to_jsonl

FOLDER = "logs/trajectories"


class TrajectoryRecorder:
    def __init__(self, agent_name: str, agent_role: str) -> None:
        self.agent_name, self.agent_role = agent_name, agent_role
        self.reset()

    def reset(self) -> None:
        self.states: list[GameState] = []
        self.actions: list[Action] = []
        self.rewards: list[float] = []
        self.end_reason: str | None = None

    def add_initial_state(self, state: GameState) -> None:
        self.states.append(state)

    def add_step(
        self, action: Action, reward: float, next_state: GameState, end_reason: str | None = None
    ) -> None:
        self.actions.append(action)
        self.rewards.append(reward)
        self.states.append(next_state)
        self.end_reason = end_reason or self.end_reason

    def get_trajectory(self) -> dict[str, Any]:
        return {
            "trajectory": {
                "states": [state.as_dict for state in self.states],
                "actions": [action.as_dict for action in self.actions],
                "rewards": list(self.rewards),
            },
            "end_reason": self.end_reason,
            "agent_role": self.agent_role,
            "agent_name": self.agent_name,
        }

    def save_to_file(self, location: PathLike = FOLDER) -> None:
        """Add it to DATE_NAME_ROLE.jsonl in that folder."""
        name = f"{datetime.date.today()}_{safe_name(self.agent_name)}_{safe_name(self.agent_role)}"
        store_trajectories_to_jsonl(self.get_trajectory(), location, name)
