"""Both sides at once, under PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

from gymnasium.error import ResetNeeded
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from netsecgame.envs import casting, rendering
from netsecgame.envs.batch import Batch
from netsecgame.envs.windows import ATTACKER, DEFENDER, Window
from netsecgame.errors import InputError
from netsecgame.game.moves import Outcome
from netsecgame.scenario.loading import DEFAULT_SCENARIO

ByAgent = dict[str, Any]

_TIMED_OUT = Outcome.TIMED_OUT.value


class BothSidesEnv(ParallelEnv[str, Any, Any]):  # type: ignore[misc]
    """Each agent has the spaces and rewards of its own Gymnasium environment."""

    metadata = rendering.METADATA | {"name": "netsecgame_v0", "is_parallelizable": True}

    def __init__(
        self,
        scenario: Any = DEFAULT_SCENARIO,
        view: str = "concept",
        max_delay: int | None = 0,
        rewards: Mapping[str, float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = rendering.check_mode(render_mode)
        self._batch = Batch(casting.for_both(scenario, view, max_delay, rewards), 1)
        self.possible_agents, self.agents = [ATTACKER, DEFENDER], list[str]()
        self._windows = {role: Window(self._batch, role) for role in self.possible_agents}
        self.observation_spaces = {r: w.observation_space for r, w in self._windows.items()}
        self.action_spaces = {role: window.action_space for role, window in self._windows.items()}
        _, self.event_names, self.sensor_names = self._batch.headings

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def action_names(self, agent: str) -> list[str]:
        return self._windows[agent].action_names()

    def action_masks(self) -> ByAgent:
        return {role: window.mask.astype(bool) for role, window in self._windows.items()}

    @property
    def host_names(self) -> list[str]:
        return self._windows[DEFENDER].host_names()

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._batch.seed(0, seed)
        self._batch.reset()
        self.agents = self.possible_agents.copy()
        return self._sights(0)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise ResetNeeded("no episode is under way; call reset()")
        attacker, defender = self._windows.values()
        if ATTACKER not in actions or DEFENDER not in actions:
            raise InputError(f"expected an action for {ATTACKER!r} and one for {DEFENDER!r}")
        attacker.choose(actions[ATTACKER])
        defender.choose(actions[DEFENDER])
        if outcome := self._batch.step():
            self.agents = []
        observations, infos = self._sights(outcome)
        terminated, truncated = 0 < outcome < _TIMED_OUT, outcome == _TIMED_OUT
        return (
            observations,
            {ATTACKER: attacker.rewards[0], DEFENDER: defender.rewards[0]},
            {ATTACKER: terminated, DEFENDER: terminated},
            {ATTACKER: truncated, DEFENDER: truncated},
            infos,
        )

    def render(self) -> Any:
        return rendering.render(self._batch, 0, self.render_mode)

    def _sights(self, outcome: int) -> tuple[ByAgent, ByAgent]:
        attacker, defender = self._windows.values()
        return {ATTACKER: attacker.observe(), DEFENDER: defender.observe()}, {
            ATTACKER: {"action_mask": attacker.mask.copy(), "outcome": outcome},
            DEFENDER: {"action_mask": defender.mask.copy(), "outcome": outcome},
        }


parallel_env = BothSidesEnv  # PettingZoo's usual name for what makes one
