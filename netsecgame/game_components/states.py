"""What a player is told, and how that is written as JSON."""

import json
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any, NamedTuple, Self

import msgspec

from netsecgame.errors import InputError
from netsecgame.game_components.values import IP, Data, Network, Service

# The parts of a state in the order in which they are written, each with its type as JSON has it.
PARTS: dict[str, Any] = {
    "known_networks": frozenset[Network],
    "known_hosts": frozenset[IP],
    "controlled_hosts": frozenset[IP],
    "known_services": dict[str, frozenset[Service]],
    "known_data": dict[str, frozenset[Data]],
    "known_blocks": dict[str, frozenset[IP]],
}
_NODE_KINDS = {Network: 0, IP: 1, Service: 2, Data: 3}


class AgentStatus(StrEnum):
    """Where a player's episode stands. The first three say why it ended."""

    Success = "AgentStatus.Success"
    Fail = "AgentStatus.Fail"
    TimeoutReached = "AgentStatus.TimeoutReached"
    Playing = "AgentStatus.Playing"
    PlayingWithTimeout = "AgentStatus.PlayingWithTimeout"
    ResetRequested = "AgentStatus.ResetRequested"


class GameStatus(Enum):
    """A server's word on a request. It is sent as its `str`, such as `GameStatus.OK`."""

    OK = 200
    CREATED = 201
    RESET_DONE = 202
    BAD_REQUEST = 400
    FORBIDDEN = 403


class ProtocolConfig:
    END_OF_MESSAGE = b"EOF"
    BUFFER_SIZE = 8192  # the longest request that the original's server reads


class Graph(NamedTuple):
    kinds: list[int]  # by node: 0 network, 1 host, 2 service, 3 data
    controlled: list[int]  # by node: 1 or 0
    edges: list[tuple[int, int]]  # each in both directions
    nodes: dict[int, Any]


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
        return msgspec.to_builtins({name: in_order(getattr(self, name)) for name in PARTS})

    def as_json(self) -> str:
        return json.dumps(self.as_dict)

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{name: read_part(name, state[name]) for name in PARTS if name in state})

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.from_dict(json.loads(text))

    def copy(self) -> "GameState":
        """The same state, with mappings of its own."""
        return GameState(
            self.controlled_hosts,
            self.known_hosts,
            dict(self.known_services),
            dict(self.known_data),
            self.known_networks,
            dict(self.known_blocks),
        )

    @property
    def as_graph(self) -> Graph:
        """Each host is linked to its networks, and to a node for each service and item on it."""
        hosts = sorted({*self.known_hosts, *self.known_services, *self.known_data})
        nodes: list[Any] = sorted(self.known_networks)
        ranges = [network.bounds() for network in nodes]
        index = {host: len(nodes) + position for position, host in enumerate(hosts)}
        nodes += hosts
        links = []
        for host, node in index.items():
            address = int(host)
            links += [(n, node) for n, (low, high) in enumerate(ranges) if low <= address <= high]
        for holdings in (self.known_services, self.known_data):
            for host in sorted(holdings):
                for held in in_order(holdings[host]):
                    links.append((index[host], len(nodes)))
                    nodes.append(held)
        return Graph(
            kinds=[_NODE_KINDS[type(node)] for node in nodes],
            controlled=[int(node in self.controlled_hosts) for node in nodes],
            edges=[edge for link in links for edge in (link, (link[1], link[0]))],
            nodes=dict(enumerate(nodes)),
        )


class Observation(NamedTuple):
    state: GameState
    reward: float
    end: bool
    info: dict[str, Any]


def in_order(part: Set[Any] | Mapping[IP, Set[Any]]) -> Any:
    """A part of a state as sorted lists, with plain addresses for keys."""
    if isinstance(part, Mapping):
        return {str(host): sorted(part[host]) for host in sorted(part, key=str)}
    return sorted(part)


def read_part(name: str, written: Any) -> Any:
    """One of `PARTS`, from the lists and dicts that JSON has it as."""
    try:
        part = msgspec.convert(written, PARTS[name])
    except msgspec.ValidationError as error:
        raise InputError(f"malformed state: {name}: {error}") from None
    return {IP(host): held for host, held in part.items()} if isinstance(part, dict) else part
