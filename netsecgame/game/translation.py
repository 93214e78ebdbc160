"""Between the objects that players use and the numbers that the rules use."""

import numpy as np

from netsecgame.errors import InputError
from netsecgame.game.layout import LOGFILE_ITEM, Names
from netsecgame.game.moves import Move, Verb
from netsecgame.game.state import Knowledge, World
from netsecgame.game_components import (
    IP,
    PARAMETER_TYPES,
    PARAMETERS,
    Action,
    ActionType,
    Data,
    GameState,
    Network,
)
from netsecgame.primitives import bits
from netsecgame.primitives.records import Array
from netsecgame.scenario.model import NONE, Scenario


class Translator:
    """Knows a scenario under one set of addresses."""

    def __init__(self, scenario: Scenario, names: Names) -> None:
        self.scenario = scenario
        self.ips = [IP.from_int(address) for address in names.hosts["address"].tolist()]
        self.networks = [_network(first, last) for first, last in names.zones.tolist()]
        self.hosts = {ip: index for index, ip in enumerate(self.ips)}
        self._ranges = dict(zip(self.networks, names.zones.tolist(), strict=True))
        self._services = {service: index for index, service in enumerate(scenario.services)}
        self._items = {item: index for index, item in enumerate(scenario.items)}

    def move(self, action: Action) -> Move:
        _check(action)
        given, verb = action.parameters, Verb[action.type.name].value
        if verb == Verb.Wait:
            return Move(verb)
        source = self._host(given["source_host"])
        if verb == Verb.ScanNetwork:
            return Move(verb, source, NONE, NONE, *self._range(given["target_network"]))
        subject = NONE
        if verb == Verb.ExploitService:
            subject = self._services.get(given["target_service"], NONE)
        elif verb == Verb.ExfiltrateData:
            subject = self._items.get(given["data"], NONE)
        elif verb == Verb.BlockIP:
            subject = int(given["blocked_host"])
        return Move(verb, source, self._host(given["target_host"]), subject)

    def action(self, move: Move) -> Action:
        action_type = ActionType[Verb(move.verb).name]
        values = {
            "source_host": lambda: self.ips[move.source],
            "target_host": lambda: self.ips[move.target],
            "target_network": lambda: _network(move.first_address, move.last_address),
            "target_service": lambda: self.scenario.services[move.subject],
            "data": lambda: self.scenario.items[move.subject],
            "blocked_host": lambda: IP.from_int(move.subject),
        }
        return Action(action_type, {name: values[name]() for name in PARAMETERS[action_type]})

    def state(self, knowledge: Knowledge, world: World, logs: dict[int, Data]) -> GameState:
        """The player's state. `logs` holds the logfile as it has seen it on each host."""

        def item(host: int, index: int) -> Data:
            return (index == LOGFILE_ITEM and logs.get(host)) or self.scenario.items[index]

        services = self.scenario.services
        return GameState(
            controlled_hosts=frozenset(self.ips[h] for h in _set(knowledge.hosts["controlled"])),
            known_hosts=frozenset(self.ips[h] for h in _set(knowledge.hosts["known"])),
            known_networks=frozenset(self.networks[zone] for zone in _set(knowledge.zones)),
            known_services={
                self.ips[host]: frozenset(
                    services[i] for i in bits.members(knowledge.services[host])
                )
                for host in _set(knowledge.services.any(axis=1))
            },
            known_data={
                self.ips[host]: frozenset(
                    item(host, i) for i in bits.members(knowledge.items[host])
                )
                for host in _set(knowledge.items.any(axis=1))
            },
            known_blocks=_known_blocks(knowledge, world),
        )

    def _host(self, ip: IP) -> int:
        if ip not in self.hosts:
            int(ip)  # A wrong address is a wasted move, but a malformed one is the caller's bug.
        return self.hosts.get(ip, NONE)

    def _range(self, network: Network) -> tuple[int, int]:
        if known := self._ranges.get(network):
            return known  # type: ignore[no-any-return]
        addresses = network.addresses()
        return int(addresses[0]), int(addresses[-1])


def _check(action: Action) -> None:
    if not (isinstance(action, Action) and isinstance(action.type, ActionType)):
        raise InputError(f"expected Action(ActionType.X, parameters), not {action!r}")
    for name in PARAMETERS[action.type]:
        if not isinstance(action.parameters.get(name), PARAMETER_TYPES[name]):
            wanted = PARAMETER_TYPES[name].__name__
            raise InputError(f"{action.type.name} needs the parameter {name!r}, of type {wanted}")


def _network(first_address: int, last_address: int) -> Network:
    return Network(
        IP.from_int(first_address).ip, 32 - int(last_address - first_address).bit_length()
    )


def _set(flags: Array) -> list[int]:
    return flags.nonzero()[0].tolist()


def _known_blocks(knowledge: Knowledge, world: World) -> dict[IP, frozenset[IP]]:
    blocks: dict[IP, frozenset[IP]] = {}
    for block, side in np.argwhere(knowledge.blocks).tolist():
        pair = [IP.from_int(address) for address in world.blocks["addresses"][block]]
        blocks[pair[side]] = blocks.get(pair[side], frozenset()) | {pair[1 - side]}
    return blocks
