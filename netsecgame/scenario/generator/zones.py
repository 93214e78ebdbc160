"""Draws the zones of a network, and shares its hosts out among them."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from netsecgame.scenario.generator.kinds import OFFICE, SERVER_KINDS, Kind, Role

_FIRST_ADDRESS = 10
_ZONE_ROOM = 240  # hosts in a /24
_USUAL_OFFICE = 150  # at most


class Group(NamedTuple):
    """Hosts that are alike: one entry of `hosts`."""

    name: str
    role: Role
    address: str  # of the first
    size: int
    services: tuple[str, ...]
    holds_prize: bool


class Subnet(NamedTuple):
    name: str
    kind: Kind
    network: str
    groups: list[Group]

    def names_of(self, role: str) -> list[str]:
        return [group.name for group in self.groups if group.role.name == role]

    def holder(self) -> Group | None:
        return next((group for group in self.groups if group.holds_prize), None)


def draw_subnets(draw: Random, hosts: int) -> list[Subnet]:
    """Offices first, then server zones from the office inwards. At most one host holds a prize."""
    kinds, sizes = _draw_sizes(draw, hosts)
    while max(sizes) > _ZONE_ROOM:
        kinds, sizes = _draw_sizes(draw, hosts)
    # Prizes mostly lie in the innermost zones.
    appeal = [any(role.prize for role in kind.roles) * n**2 for n, kind in enumerate(kinds)]
    prized = draw.choices(range(len(kinds)), appeal)[0] if any(appeal) else None
    subnets = []
    for index, prefix in enumerate(_draw_prefixes(draw, len(kinds))):
        kind = kinds[index]
        name = kind.name + (str(kinds[: index + 1].count(kind)) if kinds.count(kind) > 1 else "")
        groups = _draw_groups(draw, name, kind, prefix, sizes[index], index == prized)
        subnets.append(Subnet(name, kind, f"{prefix}.0/24", groups))
    return subnets


def _draw_sizes(draw: Random, hosts: int) -> tuple[list[Kind], list[int]]:
    zones = round(hosts ** (1 / 3) * draw.uniform(0.9, 1.4))
    kinds = draw.sample(SERVER_KINDS, min(zones, len(SERVER_KINDS) - draw.randint(0, 2)))
    kinds += draw.choices(kinds, k=zones - len(kinds))
    kinds.sort(key=SERVER_KINDS.index)
    servers = max(round(hosts * draw.uniform(0.25, 0.55)), 2 * zones)
    usual_office = min(hosts**0.6 * draw.uniform(1, 3), _USUAL_OFFICE)
    offices = math.ceil((hosts - servers) / usual_office)
    sizes = _share_out(draw, hosts - servers, [1] * offices, least=1)
    return [OFFICE] * offices + kinds, sizes + _share_out(draw, servers, [1] * zones, least=2)


def _draw_prefixes(draw: Random, count: int) -> list[str]:
    """In no order, so that an address tells nothing of what lies there."""
    site = draw.choice([f"10.{draw.randrange(256)}", f"172.{draw.randrange(16, 32)}", "192.168"])
    spacing = draw.choice([step for step in (1, 2, 10) if step * (count + 2) < 255])
    return [f"{site}.{spacing * number}" for number in draw.sample(range(1, count + 3), count)]


def _draw_groups(
    draw: Random, zone: str, kind: Kind, prefix: str, size: int, prized: bool
) -> list[Group]:
    counts = _share_out(draw, size - 1 - prized, [role.weight for role in kind.roles], least=0)
    counts[0] += 1
    builds = {role: tuple(draw.choice(role.builds).split()) for role in kind.roles}
    members = [(role, n, False) for role, n in zip(kind.roles, counts, strict=True) if n]
    if prized:
        members.append((next(role for role in kind.roles if role.prize), 1, True))
    draw.shuffle(members)
    groups, number = [], _FIRST_ADDRESS
    for role, count, holds_prize in members:
        name = f"{zone}_{'main_' if holds_prize else ''}{role.name}"
        groups.append(Group(name, role, f"{prefix}.{number}", count, builds[role], holds_prize))
        number += count
    return groups


def _share_out(draw: Random, total: int, weights: Sequence[float], least: int) -> list[int]:
    """Whole numbers that come to `total`, roughly in proportion to `weights`."""
    skewed = [weight * draw.uniform(0.5, 1.5) for weight in weights]
    shares = [least] * len(weights)
    for index in draw.choices(range(len(weights)), skewed, k=total - sum(shares)):
        shares[index] += 1
    return shares
