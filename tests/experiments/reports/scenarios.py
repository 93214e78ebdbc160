"""Scenarios that are hard on a page."""

from tests.builders import toy

HOST, ZONE = "<script>alert(1)</script>", "</script><img src=x onerror=alert(2)>"
SENSOR, EVENT, DATA = "[/red]", "$x$ <!--", "=1+1"


def odd_names():
    """One perfect sensor sees the exploit, on the only host that has data."""
    return {
        "extends": "parts/services",
        "description": "</title><b>bold</b> 防御",
        "networks": {"office": "10.0.1.0/24", ZONE: "10.0.2.0/24", "internet": "203.0.113.0/24"},
        "hosts": {
            "__proto__": {"address": "10.0.1.2"},
            HOST: {"address": "10.0.2.2", "services": "ssh", "data": f"boss/{DATA}"},
            "outside": {"address": "203.0.113.9"},
        },
        "firewall": {"enabled": False},
        "start": {"controlled_hosts": ["__proto__", "outside"]},
        "goal": {"known_data": {"outside": DATA}},
        "events": {
            EVENT: {"action": "ExploitService", "at": "target"},
            "<i>unseen</i>": {"action": "FindData", "at": "target"},
        },
        "sensors": {SENSOR: {"covers": [HOST], "detects": [EVENT], "fn": 0, "fp": 0}},
    }


def crowded(zones, hosts_each):
    """The toy scenario among many bystanders, all watched by a noisy sensor."""
    scenario = toy(
        events={"probe": {"action": "FindServices", "at": "target"}},
        sensors={"ids": {"covers": "all_local", "detects": "probe", "fn": 0.5, "fp": 0.02}},
    )
    for zone in range(zones):
        scenario["networks"][f"branch{zone}"] = f"10.{zone + 1}.0.0/16"
        scenario["hosts"][f"pc{zone}"] = {"address": f"10.{zone + 1}.0.1", "count": hosts_each}
    return scenario
