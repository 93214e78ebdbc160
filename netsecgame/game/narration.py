"""Moves in plain words."""

from collections.abc import Sequence

from netsecgame.game.moves import Move, Verb
from netsecgame.game_components import IP, Data, Network, Service
from netsecgame.scenario.model import Scenario, Zone


def narrate(scenario: Scenario, move: Move) -> str:
    return in_words(move, scenario.labels, scenario.services, scenario.items, scenario.zones)


def in_words(
    move: Move,
    hosts: Sequence[object],
    services: Sequence[Service],
    items: Sequence[Data],
    zones: Sequence[Zone] = (),
) -> str:
    if move.verb == Verb.Wait:
        return "wait"
    source = hosts[move.source]
    if move.verb == Verb.ScanNetwork:
        network = Network.from_bounds(move.first_address, move.last_address)
        name = next((zone.name for zone in zones if zone.network == network), "")
        return f"scan {name or network} from {source}"
    target = hosts[move.target]
    if move.verb == Verb.FindServices:
        return f"find services on {target} from {source}"
    if move.verb == Verb.ExploitService:
        return f"exploit {services[move.subject].name} on {target} from {source}"
    if move.verb == Verb.FindData:
        return f"find data on {target}" + (f" from {source}" if move.source != move.target else "")
    if move.verb == Verb.ExfiltrateData:
        return f"copy {items[move.subject].id} from {source} to {target}"
    return f"block {IP.from_int(move.subject)} at {target}"
