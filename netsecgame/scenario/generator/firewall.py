"""Draws the firewall of a network, and works out the routes that it leaves open."""

import itertools
from random import Random
from typing import NamedTuple, TypeAlias

import networkx as nx

from netsecgame.scenario.generator.kinds import OFFICE, WORKSTATION
from netsecgame.scenario.generator.zones import Subnet

INTERNET = "internet"
_FOR_ALL_STAFF = 0.7  # the chance that a zone for the staff serves every office
_TIERED = 0.5  # that a zone is closed to those nearer the offices than its innermost clients
_WHOLE_ZONE = 0.6  # that a rule opens all of a zone, and not just its first role
_REPORTS_BACK = 0.5  # that a zone without internet may call one of its clients

Reach: TypeAlias = "nx.DiGraph[str]"  # from each group of hosts to those that it can reach


class Opening(NamedTuple):
    """An `allow` rule between groups, zones, all offices or the internet."""

    name: str
    sources: list[str]
    targets: list[str]


def draw_openings(draw: Random, subnets: list[Subnet], pivots: int) -> list[Opening] | None:
    """Rules that aim to put the prize behind so many `pivots`. None if a zone has no clients."""
    depths = {subnet.name: 0 for subnet in subnets if subnet.kind == OFFICE}
    openings, outbound = [], [OFFICE.name]
    for subnet in subnets[len(depths) :]:
        outer = [s for s in subnets if s.name in depths and s.kind != subnet.kind]
        outer = [s for s in outer if any(map(s.names_of, subnet.kind.clients))]
        if not outer:
            return None
        if subnet.holder() or draw.random() < _TIERED:
            least = min(pivots, max(depths[zone.name] for zone in outer))
            outer = [zone for zone in outer if depths[zone.name] >= least]
        clients = _draw_clients(draw, subnet, outer)
        depths[subnet.name] = 1 + min(depths[z.name] for zones in clients.values() for z in zones)
        inward = [_draw_way_in(draw, subnet, role, zones) for role, zones in clients.items()]
        openings += inward
        if draw.random() < subnet.kind.outbound:
            outbound.append(subnet.name)
            continue
        outbound += [group.name for group in subnet.groups if group.role.goes_out]
        if WORKSTATION.name not in clients and draw.random() < _REPORTS_BACK:
            callee = draw.choice(inward).sources
            openings.append(Opening(f"{subnet.name}_reports", [subnet.name], callee))
    return [Opening("outbound", outbound, [INTERNET]), *openings]


def reach_of(subnets: list[Subnet], openings: list[Opening]) -> Reach:
    members = {subnet.name: [group.name for group in subnet.groups] for subnet in subnets}
    members[OFFICE.name] = [g.name for s in subnets if s.kind == OFFICE for g in s.groups]
    reach: Reach = nx.DiGraph()
    for subnet in subnets:
        reach.add_edges_from(itertools.product(members[subnet.name], members[subnet.name]))
    for opening in openings:
        sources, targets = (
            [group for name in names for group in members.get(name, [name])]
            for names in (opening.sources, opening.targets)
        )
        reach.add_edges_from(itertools.product(sources, targets))
    return reach


def pivots_by_start(reach: Reach, starts: list[str], holder: str, several: bool) -> dict[str, int]:
    """The starts from which the prize can be stolen, with the fewest hosts to take on the way.

    With `several`, only those from which no one group lies on every route to the holder.
    """
    if not nx.has_path(reach, holder, INTERNET):
        return {}
    hops = nx.single_source_shortest_path_length(reach.reverse(copy=False), holder)
    return {
        start: hops[start] - 1
        for start in starts
        if hops.get(start, 0) > 1
        and (not several or nx.immediate_dominators(reach, start)[holder] == start)
    }


def _draw_clients(draw: Random, subnet: Subnet, outer: list[Subnet]) -> dict[str, list[Subnet]]:
    """The roles that are let into `subnet`, each from some of the `outer` zones."""
    hosting = {role: [s for s in outer if s.names_of(role)] for role in subnet.kind.clients}
    roles = [role for role, zones in hosting.items() if zones]
    clients = {}
    for role in draw.sample(roles, min(len(roles), draw.choice([1, 2, 2, 3, 3]))):
        zones = hosting[role]
        if role != WORKSTATION.name or draw.random() >= _FOR_ALL_STAFF:
            zones = sorted(draw.sample(zones, draw.randint(1, min(len(zones), 3))), key=zones.index)
        clients[role] = zones
    return clients


def _draw_way_in(draw: Random, subnet: Subnet, role: str, zones: list[Subnet]) -> Opening:
    sources = [name for zone in zones for name in zone.names_of(role)]
    whole = role == WORKSTATION.name or draw.random() < _WHOLE_ZONE
    targets = [subnet.name] if whole else subnet.names_of(subnet.kind.roles[0].name)
    return Opening(f"{role}_to_{subnet.name}", sources, targets)
