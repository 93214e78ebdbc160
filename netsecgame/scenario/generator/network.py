"""Draws networks until one is worth playing, and puts it into the fields of a scenario file."""

import math
import numbers
from random import Random
from typing import Any, NamedTuple

from netsecgame.errors import InputError
from netsecgame.scenario.generator.firewall import (
    INTERNET,
    Opening,
    draw_openings,
    pivots_by_start,
    reach_of,
)
from netsecgame.scenario.generator.kinds import (
    FEWEST_HOSTS,
    MOST_HOSTS,
    OFFICE,
    SERVICES,
    WORKSTATION,
)
from netsecgame.scenario.generator.monitoring import draw_monitoring
from netsecgame.scenario.generator.zones import Group, Subnet, draw_subnets

SEVERAL_ROUTES_FROM = 25  # hosts

_PIVOTS_FROM = {1: FEWEST_HOSTS, 2: 12, 3: 70, 4: 400}  # hosts
_BASE = "command_server"
_STEPS_A_HOST = 3  # to examine, take and search it
_STEPS_A_HOP = 25  # to scan from there, and to wait


class _Network(NamedTuple):
    subnets: list[Subnet]
    openings: list[Opening]
    holder: Group
    pivots: dict[str, int]  # by the group that the attacker may start in


def generate_fields(hosts: int, seed: int) -> dict[str, Any]:
    """A winnable scenario of exactly `hosts` hosts, the attacker's own server among them."""
    if not (isinstance(hosts, numbers.Integral) and FEWEST_HOSTS <= hosts <= MOST_HOSTS):
        raise InputError(
            f"cannot generate {hosts!r} hosts; give a whole number "
            f"from {FEWEST_HOSTS} to {MOST_HOSTS}"
        )
    if not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise InputError(f"cannot generate from the seed {seed!r}; give a whole number from 0 up")
    draw = Random(f"{hosts} hosts, seed {seed}")
    # Drawn once, or the shallow networks, which come about more easily, would crowd out the rest.
    pivots = draw.choice([count for count, fewest in _PIVOTS_FROM.items() if hosts >= fewest])
    while not (network := _draw_network(draw, int(hosts), pivots)):
        pass
    steps = _STEPS_A_HOST * hosts + _STEPS_A_HOP * (max(network.pivots.values()) + 1)
    return {
        "extends": ["parts/services", "parts/catalogue"],
        "description": f"Generated from seed {seed}, with {hosts} hosts; the goal is "
        f"{pivots + 1} hops from the nearest start.",
        **_layout_fields(network),
        **_task_fields(network),
        "max_steps": 10 * math.ceil(steps / 10),
        **draw_monitoring(draw, network.subnets),
    }


def _draw_network(draw: Random, hosts: int, pivots: int) -> _Network | None:
    """None unless the prize can be stolen, and lies behind just so many `pivots`."""
    subnets = draw_subnets(draw, hosts - 1)
    holder = next(filter(None, map(Subnet.holder, subnets)), None)
    if not (holder and (openings := draw_openings(draw, subnets, pivots))):
        return None
    starts = [name for subnet in subnets for name in subnet.names_of(WORKSTATION.name)]
    reach = reach_of(subnets, openings)
    found = pivots_by_start(reach, starts, holder.name, several=hosts >= SEVERAL_ROUTES_FROM)
    fits = min(found.values(), default=None) == pivots
    return _Network(subnets, openings, holder, found) if fits else None


def _layout_fields(network: _Network) -> dict[str, Any]:
    subnets = network.subnets
    hosts = {group.name: _host_fields(s, group) for s in subnets for group in s.groups}
    running = {service for host in hosts.values() for service in host["services"]}
    staff = [name for subnet in subnets for name in subnet.names_of(WORKSTATION.name)]
    rules = {
        name: {"from": [WORKSTATION.name] if sources == staff else sources, "to": targets}
        for name, sources, targets in network.openings
    }
    return {
        "networks": {s.name: s.network for s in subnets} | {INTERNET: "203.0.113.0/24"},
        "services": {key: dict(service) for key, service in SERVICES.items() if key in running},
        "hosts": hosts | {_BASE: {"address": "203.0.113.66", "services": ["listener", "bash"]}},
        "firewall": {"allow": rules},
    }


def _host_fields(subnet: Subnet, group: Group) -> dict[str, Any]:
    role, kind = group.role, subnet.kind.name
    fields = {
        "address": group.address,
        "count": group.size if group.size > 1 else None,
        "services": list(group.services),
        "data": role.prize if group.holds_prize else role.data,
        # A kind names its zone if there is just one, and is a tag otherwise.
        "tags": [role.name] if subnet.name == kind else [role.name, kind],
    }
    return {name: value for name, value in fields.items() if value}


def _task_fields(network: _Network) -> dict[str, Any]:
    prize = network.holder.role.prize
    servers = [subnet.name for subnet in network.subnets if subnet.kind != OFFICE]
    anywhere = len(network.pivots) == len(network.subnets) - len(servers)
    return {
        "random_start": [WORKSTATION.name] if anywhere else list(network.pivots),
        "start": {"controlled_hosts": [_BASE, "random"], "known_networks": servers},
        "goal": {
            "description": f"Copy the {prize.partition('/')[2]} to the {_BASE}".replace("_", " "),
            "known_data": {_BASE: prize},
        },
    }
