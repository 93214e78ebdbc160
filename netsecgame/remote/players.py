"""A seated player, as the server keeps it."""

import time
from enum import Enum, auto
from typing import Protocol

from netsecgame.game_components import Action, AgentRole, GameStatus, Observation
from netsecgame.utils.trajectory_recorder import TrajectoryRecorder


class Link(Protocol):
    """The way to one client."""

    def send(
        self, status: GameStatus, seen: Observation | None, message: object = None
    ) -> None: ...

    def close(self) -> None: ...


class Awaiting(Enum):
    """What has to happen before a player's last request is answered."""

    START = auto()  # every seat is taken
    END = auto()  # every episode is over
    RESET = auto()  # every player has asked for one


class Player:
    request: Action  # the last
    seen: Observation  # what it was last told

    def __init__(self, link: Link, number: int, name: str, role: AgentRole) -> None:
        self.link, self.number, self.name, self.role = link, number, name, role
        self.trajectory = TrajectoryRecorder(name, role)
        self.awaiting: Awaiting | None = Awaiting.START
        self.since = time.monotonic()  # when it began to wait, or to be waited for

    def wait(self, event: Awaiting, request: Action) -> None:
        self.awaiting, self.request, self.since = event, request, time.monotonic()

    def begin(self, status: GameStatus, seen: Observation, message: object) -> None:
        self.trajectory.reset()
        self.trajectory.add_initial_state(seen.state)
        self.answer(status, seen, message)

    def answer_step(self, action: Action, seen: Observation) -> None:
        self.answer(GameStatus.OK, seen)
        self.trajectory.add_step(action, seen.reward, seen.state, seen.info.get("end_reason"))

    def answer(self, status: GameStatus, seen: Observation, message: object = None) -> None:
        self.link.send(status, seen, message)
        self.awaiting, self.seen, self.since = None, seen, time.monotonic()


def refuse(link: Link, reason: object) -> None:
    link.send(
        GameStatus.BAD_REQUEST, None, {"message": f"Bad request received: {str(reason)[:300]}"}
    )
