"""One side's window on a batch: its spaces, and fresh copies of what it sees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from netsecgame.attack.vocabulary import ACTIONS, MAX_IDLE, STATE_BASES
from netsecgame.envs import roster
from netsecgame.envs.batch import Batch
from netsecgame.envs.board import MAX_RANK, own_hosts
from netsecgame.errors import InputError

ATTACKER, DEFENDER = "attacker", "defender"


class Window:
    """On the batch's first game or, if `whole`, on all of them."""

    def __init__(self, batch: Batch, role: str, whole: bool = False) -> None:
        self.batch, self.role, self.whole = batch, role, whole
        hall, games = batch.hall, slice(None) if whole else 0
        self.side = hall.attacker if role == ATTACKER else hall.defender
        self.mask = self.side.masks[games]
        self.action_count = self.side.masks.shape[1]
        self.action_space = spaces.Discrete(self.action_count)
        self.observation_space: spaces.Space[Any]
        self.observe: Callable[[], Any]
        # These read and write single numbers much faster than an array does.
        self.rewards, self._actions = self.side.rewards.data, self.side.actions.data
        if role == DEFENDER:
            self.observation_space = _board_space(batch)
            parts = [(name, getattr(hall.board, name)[games]) for name in self.observation_space]
            self.observe = lambda: {name: part.copy() for name, part in parts}
        elif batch.host_slots:
            self.observation_space, self.observe = _roster_space(batch), hall.hosts[games].copy
        else:
            self.observation_space = spaces.MultiDiscrete(list(STATE_BASES))
            self.observe = hall.states[games].copy

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self.batch, self.role, self.whole)

    def choose(self, action: Any) -> None:
        try:
            self._actions[0] = action
        except (TypeError, ValueError):
            raise self._bad(action) from None
        if not 0 <= self._actions[0] < self.action_count:
            raise self._bad(action)

    def choose_all(self, actions: Any) -> None:
        given = np.asarray(actions)
        if given.shape != self.side.actions.shape:
            raise InputError(f"expected {self.batch.size} actions in a row, not {given.shape}")
        if given.dtype.kind not in "iu":
            raise self._bad(given[0])
        self.side.actions[:] = given
        # Read as unsigned, a negative number is too large as well.
        unsigned = self.side.actions.view(np.uint64)
        if unsigned[largest := unsigned.argmax()] >= self.action_count:
            raise self._bad(given[largest])

    def action_names(self) -> list[str]:
        batch = self.batch
        if self.role == DEFENDER:
            hosts = self.host_names()
            return ["wait", *(f"{verb} {h}" for verb in ("investigate", "isolate") for h in hosts)]
        if not batch.host_slots:
            return list(ACTIONS)
        scans = (f"scan network {slot + 1}" for slot in range(batch.zone_slots))
        slots = range(batch.host_slots)
        return [
            "wait",
            *scans,
            *(f"{verb} host {n}" for n in slots for verb in roster.HOST_ACTIONS),
        ]

    def host_names(self) -> list[str]:
        """Of the defender's rows, in the first game's present scenario."""
        number = max(int(self.batch.hall.statuses["scenario"][0]), 0)
        scenario = self.batch.casting.scenarios[number]
        names = [scenario.labels[host] for host in own_hosts(scenario)]
        return names + ["nothing"] * (self.batch.headings.hosts - len(names))

    def _bad(self, action: Any) -> InputError:
        return InputError(
            f"the {self.role}'s action is a whole number from 0 to {self.action_count - 1}, "
            f"not {action!r}"
        )


def _board_space(batch: Batch) -> spaces.Dict:
    limits = {"attack_margin": -MAX_RANK, "ranks": -MAX_RANK, "reports": 0, "isolated": 0}
    shapes = {name: getattr(batch.hall.board, name).shape[1:] for name in limits}
    return spaces.Dict(
        {
            name: spaces.Box(low, -low or 1, shapes[name], np.int8)
            for name, low in limits.items()
            if all(shapes[name])  # A scenario may lack sensors or events.
        }
    )


def _roster_space(batch: Batch) -> spaces.Box:
    high = np.ones(batch.hall.hosts.shape[1:], np.int16)
    high[:, roster.NETWORK], high[:, roster.IDLE] = batch.zone_slots, MAX_IDLE
    return spaces.Box(0, high, dtype=np.int16)
