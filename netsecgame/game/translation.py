"""Between the objects that players use and the numbers that the rules use."""

from collections.abc import Callable, Sequence

from netsecgame.errors import InputError
from netsecgame.game.layout import Names
from netsecgame.game.moves import Move, Verb
from netsecgame.game_components import (
    IP,
    PARAMETER_TYPES,
    PARAMETERS,
    Action,
    ActionType,
    Data,
    Network,
    Service,
)
from netsecgame.scenario.model import NONE, Scenario

_VERBS = {kind: Verb[kind.name].value for kind in PARAMETERS}


class Translator:
    """Knows a scenario under one set of addresses."""

    def __init__(self, scenario: Scenario, names: Names) -> None:
        self.scenario = scenario
        self.ips = [IP.from_int(address) for address in names.hosts["address"].tolist()]
        self.networks = [Network.from_bounds(first, last) for first, last in names.zones.tolist()]
        self._hosts = {ip.ip: index for index, ip in enumerate(self.ips)}
        self._ranges = dict(zip(self.networks, names.zones.tolist(), strict=True))
        self._services = {service: index for index, service in enumerate(scenario.services)}
        self._items = {item: index for index, item in enumerate(scenario.items)}

    def move(self, action: Action) -> Move:
        _check(action)
        given, verb = action.parameters, _VERBS[action.type]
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
        target = self._host(given["target_host"])
        needs_subject = len(PARAMETERS[action.type]) > 2
        if NONE in (source, target) or (needs_subject and subject == NONE):
            return Move(verb, source, target, subject, hash((*map(given.get, PARAMETER_TYPES),)))
        return Move(verb, source, target, subject)

    def action(self, move: Move) -> Action:
        return action_of(move, self.ips, self.scenario.services, self.scenario.items)

    def _host(self, ip: IP) -> int:
        if (host := self._hosts.get(ip.ip, NONE)) == NONE:
            int(ip)  # A wrong address is a wasted move, but a malformed one is the caller's bug.
        return host

    def _range(self, network: Network) -> tuple[int, int]:
        return self._ranges.get(network) or network.bounds()


def action_of(
    move: Move, ips: Sequence[IP], services: Sequence[Service], items: Sequence[Data]
) -> Action:
    action_type = ActionType[Verb(move.verb).name]
    values: dict[str, Callable[[], object]] = {
        "source_host": lambda: ips[move.source],
        "target_host": lambda: ips[move.target],
        "target_network": lambda: Network.from_bounds(move.first_address, move.last_address),
        "target_service": lambda: services[move.subject],
        "data": lambda: items[move.subject],
        "blocked_host": lambda: IP.from_int(move.subject),
    }
    return Action(action_type, {name: values[name]() for name in PARAMETERS[action_type]})


def _check(action: Action) -> None:
    if not (isinstance(action, Action) and isinstance(action.type, ActionType)):
        raise InputError(f"expected Action(ActionType.X, parameters), not {action!r}")
    if action.type not in PARAMETERS:
        raise InputError(f"{action.type.name} is a request to a server, not a move")
    for name in PARAMETERS[action.type]:
        if not isinstance(action.parameters.get(name), PARAMETER_TYPES[name]):
            wanted = PARAMETER_TYPES[name].__name__
            raise InputError(f"{action.type.name} needs the parameter {name!r}, of type {wanted}")
