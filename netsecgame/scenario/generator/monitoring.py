"""Draws the sensors and the benign activity of a network. The rates are illustrative."""

from random import Random
from typing import Any

from netsecgame.scenario.generator.zones import Subnet

_EXPLOITS = "web_exploit database_exploit share_exploit other_exploit"
_BACK_ROOMS = "servers lab management applications vault plant archive"
_FEWEST_SENSORS = 5

# The kinds of zones or the roles where each happens, and its usual rate.
_BENIGN = {
    "admin_login": (_BACK_ROOMS, 0.008),
    "vulnerability_scan": ("dmz servers applications lab", 0.004),
    "cloud_upload": ("workstation build_server", 0.004),
    "report_query": ("database historian app_server", 0.008),
    "backup": ("file_server repository vault archive", 0.008),
    "offsite_sync": ("backup_server tape_library", 0.008),
}
# The kinds of zones or the roles that each may cover, what it detects, and its usual miss rate.
_SENSORS = {
    "perimeter_ids": (
        "office dmz lab applications vault archive",
        "exfiltration web_exploit other_exploit cloud_upload offsite_sync",
        0.2,
    ),
    "internal_ids": (_BACK_ROOMS, f"port_scan {_EXPLOITS} vulnerability_scan", 0.3),
    "web_firewall": ("web_portal intranet app_server", "web_exploit vulnerability_scan", 0.15),
    "flow_monitor": (
        f"office dmz {_BACK_ROOMS}",
        "network_sweep staging exfiltration cloud_upload backup offsite_sync",
        0.4,
    ),
    "endpoint_agent": (
        "workstation dmz servers lab management applications vault operator_console",
        f"{_EXPLOITS} stolen_login admin_login",
        0.3,
    ),
    "login_audit": (f"workstation dmz {_BACK_ROOMS}", "stolen_login admin_login", 0.2),
    "database_audit": ("database historian", "database_exploit data_search report_query", 0.2),
    "data_loss_prevention": (
        "workstation dmz servers applications database storage",
        "staging exfiltration cloud_upload backup",
        0.2,
    ),
}


def draw_monitoring(draw: Random, subnets: list[Subnet]) -> dict[str, Any]:
    """The fields `window`, `benign`, `sensors` and `catalogue`."""
    present = {subnet.kind.name for subnet in subnets}
    present |= {group.role.name for subnet in subnets for group in subnet.groups}
    benign = {
        name: {"hosts": hosts, "rate": round(rate * draw.uniform(0.5, 1.5), 3)}
        for name, (places, rate) in _BENIGN.items()
        if (hosts := _among(places, present))
    }
    sensors, catalogue = {}, {}
    diligence = draw.uniform(0.6, 1)  # the share of its places that a sensor covers
    for name in _draw_installed(draw, present):
        places, events, fn = _among(_SENSORS[name][0], present), *_SENSORS[name][1:]
        covered = [place for place in places if draw.random() < diligence] or [draw.choice(places)]
        sensors[name] = {
            "covers": covered,
            "detects": [e for e in events.split() if e in benign or e not in _BENIGN],
            "fn": round(fn * draw.uniform(0.5, 1.5), 2),
            "fp": draw.choice([0.002, 0.002, 0.003, 0.005]),
        }
        if gaps := [place for place in places if place not in covered]:
            catalogue[name] = {"places": gaps}
    window = draw.choice([2, 3, 3, 4])
    return {"window": window, "benign": benign, "sensors": sensors, "catalogue": catalogue}


def _draw_installed(draw: Random, present: set[str]) -> list[str]:
    useful = [name for name, (places, _, _) in _SENSORS.items() if _among(places, present)]
    installed = draw.sample(useful, draw.randint(_FEWEST_SENSORS, len(useful)))
    return sorted(installed, key=useful.index)


def _among(places: str, present: set[str]) -> list[str]:
    return [place for place in places.split() if place in present]
