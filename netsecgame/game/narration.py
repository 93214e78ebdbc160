"""Moves in plain words."""

from netsecgame.game.moves import Move, Verb
from netsecgame.game_components import IP, Network
from netsecgame.scenario.model import Scenario


def narrate(scenario: Scenario, move: Move) -> str:
    if move.verb == Verb.Wait:
        return "wait"
    source = scenario.labels[move.source]
    if move.verb == Verb.ScanNetwork:
        network = Network.from_bounds(move.first_address, move.last_address)
        name = next((zone.name for zone in scenario.zones if zone.network == network), "")
        return f"scan {name or network} from {source}"
    target = scenario.labels[move.target]
    if move.verb == Verb.FindServices:
        return f"find services on {target} from {source}"
    if move.verb == Verb.ExploitService:
        return f"exploit {scenario.services[move.subject].name} on {target} from {source}"
    if move.verb == Verb.FindData:
        return f"find data on {target}" + (f" from {source}" if move.source != move.target else "")
    if move.verb == Verb.ExfiltrateData:
        return f"copy {scenario.items[move.subject].id} from {source} to {target}"
    return f"block {IP.from_int(move.subject)} at {target}"
