"""The list of every action in a world, for agents that want a fixed set of them."""

import itertools
from typing import Any

import msgspec

from netsecgame.errors import InputError
from netsecgame.game_components import PARAMETERS, Action, ActionType
from netsecgame.scenario.model import NONE, Scenario

MAX_ACTIONS = 1_000_000


def all_actions(scenario: Scenario) -> str:
    """A JSON list: from each address, every move at every network, address, service and item."""
    hosts = [host for host in scenario.hosts if host.zone != NONE]
    ips = [host.ip for host in hosts]
    held = sorted({0, *(item for host in hosts for item in host.items)})  # 0 is the logfile
    if len(ips) ** 2 * (len(ips) + len(held)) > MAX_ACTIONS:
        raise InputError(
            f"{scenario.name}: over {MAX_ACTIONS:,} actions to list; "
            "drop --white_box, or serve a smaller network"
        )
    aims: dict[ActionType, list[tuple[Any, ...]]] = {
        ActionType.ScanNetwork: [(zone.network,) for zone in scenario.zones if zone.name],
        ActionType.FindServices: [(ip,) for ip in ips],
        ActionType.ExploitService: [
            (host.ip, scenario.services[service]) for host in hosts for service in host.services
        ],
        ActionType.FindData: [(ip,) for ip in ips],
        ActionType.ExfiltrateData: [(ip, scenario.items[item]) for ip in ips for item in held],
        ActionType.BlockIP: list(itertools.product(ips, ips)),
    }
    actions = [
        Action(kind, dict(zip(PARAMETERS[kind], (source, *aim), strict=True)))
        for kind in aims
        for source in ips
        for aim in aims[kind]
    ]
    return msgspec.json.encode(actions).decode()
