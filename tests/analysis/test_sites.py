import subprocess
import sys

import pytest

from netsecgame import load_scenario
from netsecgame.analysis.sites import event_sites
from tests.builders import toy


def sites_of(event, **changes):
    scenario = load_scenario(toy(events={"it": event}, **changes))
    return " ".join(scenario.hosts[host].name for host in event_sites(scenario)["it"])


@pytest.mark.parametrize(
    ("action", "at", "more", "expected"),
    [
        ("ScanNetwork", "target", {}, "desk server printer vault"),
        ("ScanNetwork", "source", {}, "desk server vault"),
        ("FindData", "target", {}, "desk server vault"),
        ("ExploitService", "target", {}, "server vault"),
        ("ExploitService", "target", {"service": "db"}, "vault"),
        ("ExploitService", "target", {"service": "unknown"}, ""),  # bash is local
        ("ExploitService", "source", {"service": "db"}, "desk server vault"),
        ("ExploitService", "source", {"service": "web"}, ""),
        ("ExploitService", "source", {"leaves_site": True}, ""),
        ("ExfiltrateData", "source", {"leaves_site": True}, "desk server vault"),
        ("ExfiltrateData", "target", {"leaves_site": True}, ""),
        ("ExfiltrateData", "target", {"leaves_site": False}, "desk server vault"),
    ],
)
def test_an_event_happens_where_a_working_move_causes_it(action, at, more, expected):
    hosts = toy()["hosts"] | {"printer": {"address": "10.0.2.9", "services": "bash"}}
    assert sites_of({"action": action, "at": at} | more, hosts=hosts) == expected


def test_a_public_host_counts_once_a_sensor_covers_it():
    sensors = {"tap": {"covers": "outside", "detects": "it", "fn": 0, "fp": 0}}
    arrival = {"action": "ExfiltrateData", "at": "target", "leaves_site": True}
    assert sites_of(arrival, sensors=sensors) == "outside"


def test_any_random_start_can_be_a_source():
    start = {"controlled_hosts": ["random", "outside"]}
    scan = {"action": "ScanNetwork", "at": "source"}
    assert sites_of(scan, start=start, random_start="desk") == "desk server vault"
    assert sites_of(scan, start=start, random_start="server") == "server vault"


def test_it_needs_no_compiler():
    code = "import sys, netsecgame.analysis.sites; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
