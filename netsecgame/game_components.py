"""The values that players exchange with the game: addresses, actions and observations."""

import ipaddress
import json
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from netsecgame.errors import InputError, suggest

# Narrower than `ipaddress.is_private`, which also claims the ranges that examples use as public.
PRIVATE_RANGES = tuple(
    (int(network[0]), int(network[-1]))
    for network in map(ipaddress.IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
)


def is_private_range(first_address: int, last_address: int) -> bool:
    """The rules compile this too, so it stays a plain loop."""
    private = False
    for first, last in PRIVATE_RANGES:
        private |= (first <= first_address) & (last_address <= last)
    return private


@dataclass(frozen=True, order=True, slots=True)
class IP:
    """An IPv4 address."""

    ip: str

    def __str__(self) -> str:
        return self.ip

    def __int__(self) -> int:
        try:
            return int(ipaddress.IPv4Address(self.ip))
        except ValueError:
            raise InputError(f"{self.ip!r} is not an address such as 192.168.1.2") from None

    @classmethod
    def from_int(cls, number: int) -> Self:
        return cls(str(ipaddress.IPv4Address(int(number))))

    def is_private(self) -> bool:
        return Network(self.ip, 32).is_private()


@dataclass(frozen=True, order=True, slots=True)
class Network:
    """A range of addresses in CIDR form. Host bits may be set."""

    ip: str
    mask: int

    def __str__(self) -> str:
        return f"{self.ip}/{self.mask}"

    @classmethod
    def from_bounds(cls, first_address: int, last_address: int) -> Self:
        host_bits = int(last_address - first_address).bit_length()
        return cls(IP.from_int(first_address).ip, 32 - host_bits)

    def bounds(self) -> tuple[int, int]:
        """Its first and last address, as numbers."""
        try:
            network = ipaddress.IPv4Network(str(self), strict=False)
        except ValueError:
            raise InputError(f"'{self}' is not a network such as 192.168.1.0/24") from None
        return int(network.network_address), int(network.broadcast_address)

    def is_private(self) -> bool:
        return is_private_range(*self.bounds())


@dataclass(frozen=True, order=True, slots=True)
class Service:
    """A program on a host. A local one shows only to whoever controls the host."""

    name: str
    type: str = "unknown"
    version: str = "unknown"
    is_local: bool = True


@dataclass(frozen=True, order=True, slots=True)
class Data:
    """An item of data. Owner, id and type identify it; size and content do not."""

    owner: str
    id: str
    size: int = field(default=0, compare=False)
    type: str = ""
    content: str = field(default="", compare=False, repr=False)


LOGFILE = Data("system", "logfile", type="log")


class ActionType(StrEnum):
    ScanNetwork = "ActionType.ScanNetwork"
    FindServices = "ActionType.FindServices"
    ExploitService = "ActionType.ExploitService"
    FindData = "ActionType.FindData"
    ExfiltrateData = "ActionType.ExfiltrateData"
    BlockIP = "ActionType.BlockIP"
    Wait = "ActionType.Wait"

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


class AgentStatus(StrEnum):
    """Why a player's episode ended."""

    Success = "AgentStatus.Success"
    Fail = "AgentStatus.Fail"
    TimeoutReached = "AgentStatus.TimeoutReached"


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


@dataclass(frozen=True, slots=True)
class Action:
    """One move. `PARAMETERS` lists what each type needs."""

    action_type: ActionType
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.action_type, frozenset(self.parameters.items())))

    @property
    def type(self) -> ActionType:
        return self.action_type

    @property
    def as_dict(self) -> dict[str, Any]:
        parameters = {name: _fields(value) for name, value in self.parameters.items()}
        return {"action_type": str(self.action_type), "parameters": parameters}

    def to_json(self) -> str:
        return json.dumps(self.as_dict)

    @classmethod
    def from_dict(cls, action: Mapping[str, Any]) -> Self:
        try:
            action_type = ActionType.parse(action["action_type"])
            given = action["parameters"].items()
            return cls(action_type, {name: PARAMETER_TYPES[name](**value) for name, value in given})
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"malformed action ({error!r}); see Action.as_dict") from None

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.from_dict(json.loads(text))


@dataclass(frozen=True, slots=True)
class GameState:
    """What one player knows."""

    controlled_hosts: Set[IP] = frozenset()
    known_hosts: Set[IP] = frozenset()
    known_services: Mapping[IP, Set[Service]] = field(default_factory=dict)
    known_data: Mapping[IP, Set[Data]] = field(default_factory=dict)
    known_networks: Set[Network] = frozenset()
    known_blocks: Mapping[IP, Set[IP]] = field(default_factory=dict)

    @property
    def as_dict(self) -> dict[str, Any]:
        return {
            "known_networks": _listed(self.known_networks),
            "known_hosts": _listed(self.known_hosts),
            "controlled_hosts": _listed(self.controlled_hosts),
            "known_services": _listed_by_host(self.known_services),
            "known_data": _listed_by_host(self.known_data),
            "known_blocks": _listed_by_host(self.known_blocks),
        }

    def as_json(self) -> str:
        return json.dumps(self.as_dict)


class Observation(NamedTuple):
    state: GameState
    reward: float
    end: bool
    info: dict[str, Any]


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__slots__}


def _listed(values: Set[Any]) -> list[dict[str, Any]]:
    return [_fields(value) for value in sorted(values)]


def _listed_by_host(by_host: Mapping[IP, Set[Any]]) -> dict[str, list[dict[str, Any]]]:
    return {host.ip: _listed(by_host[host]) for host in sorted(by_host)}
