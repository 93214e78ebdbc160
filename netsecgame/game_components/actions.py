"""What a player can ask for, and how that is written as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import msgspec

from netsecgame.errors import InputError, suggest
from netsecgame.game_components.values import IP, Data, Network, Service, Value


class ActionType(StrEnum):
    ScanNetwork = "ActionType.ScanNetwork"
    FindServices = "ActionType.FindServices"
    ExploitService = "ActionType.ExploitService"
    FindData = "ActionType.FindData"
    ExfiltrateData = "ActionType.ExfiltrateData"
    BlockIP = "ActionType.BlockIP"
    Wait = "ActionType.Wait"
    # These are requests to a server, not moves.
    JoinGame = "ActionType.JoinGame"
    QuitGame = "ActionType.QuitGame"
    ResetGame = "ActionType.ResetGame"

    @classmethod
    def parse(cls, name: str) -> "ActionType":
        """The type called `name`, in any letter case, with or without prefix and underscores."""
        bare = name.removeprefix("ActionType.")
        for action_type in cls:
            if action_type.name.casefold() == bare.replace("_", "").casefold():
                return action_type
        raise InputError(f"unknown action {name!r}; {suggest(bare, cls.__members__)}")


class AgentRole(StrEnum):
    Attacker = "Attacker"
    Defender = "Defender"
    Benign = "Benign"

    @classmethod
    def parse(cls, name: str) -> "AgentRole":
        """The role called `name`, in any letter case, with or without prefix."""
        for role in cls:
            if role.casefold() == str(name).casefold().removeprefix("agentrole."):
                return role
        raise InputError(f"unknown role {name!r}; {suggest(str(name), cls.__members__)}")


@dataclass(frozen=True, slots=True)
class AgentInfo(Value):
    """Who asks to join a game."""

    name: str
    role: str


PARAMETER_TYPES: dict[str, type] = {
    "source_host": IP,
    "target_host": IP,
    "blocked_host": IP,
    "target_network": Network,
    "target_service": Service,
    "data": Data,
}
PARAMETERS = {
    ActionType.ScanNetwork: ("source_host", "target_network"),
    ActionType.FindServices: ("source_host", "target_host"),
    ActionType.ExploitService: ("source_host", "target_host", "target_service"),
    ActionType.FindData: ("source_host", "target_host"),
    ActionType.ExfiltrateData: ("source_host", "target_host", "data"),
    ActionType.BlockIP: ("source_host", "target_host", "blocked_host"),
    ActionType.Wait: (),
}
_SWITCHES = ("request_trajectory", "randomize_topology")
_ALL_TYPES: dict[str, Any] = {
    **PARAMETER_TYPES,
    **dict.fromkeys(_SWITCHES, bool),
    "agent_info": AgentInfo,
    "seed": int | None,
}
_OTHER_NAMES = {"blocked_ip": "blocked_host"}


@dataclass(frozen=True, slots=True)
class Action:
    """One move or request. `PARAMETERS` lists what each type of move needs."""

    action_type: ActionType
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.action_type, frozenset(self.parameters.items())))

    @property
    def type(self) -> ActionType:
        return self.action_type

    @property
    def as_dict(self) -> dict[str, Any]:
        parameters = msgspec.to_builtins(dict(self.parameters))
        return {"action_type": str(self.action_type), "parameters": parameters}

    def to_json(self) -> str:
        return json.dumps(self.as_dict)

    @classmethod
    def from_dict(cls, action: Mapping[str, Any]) -> Self:
        try:
            kind, given = ActionType.parse(action["action_type"]), action["parameters"].items()
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                'malformed action; write {"action_type": "...", "parameters": {...}}'
            ) from None
        return cls(kind, dict(_parameter(name, value) for name, value in given))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.from_dict(json.loads(text))


def _parameter(name: str, value: Any) -> tuple[str, Any]:
    name = _OTHER_NAMES.get(name, name)
    if name not in _ALL_TYPES:
        raise InputError(f"malformed action: no parameter {name!r}; {suggest(name, _ALL_TYPES)}")
    try:
        # A switch may come as the text `True` or `False`.
        return name, msgspec.convert(value, _ALL_TYPES[name], strict=name not in _SWITCHES)
    except msgspec.ValidationError as error:
        raise InputError(f"malformed action: {name}: {error}") from None
