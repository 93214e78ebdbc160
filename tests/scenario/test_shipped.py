import json
from pathlib import Path

import pytest

from netsecgame import IP, Game, Network, load_scenario
from netsecgame.scenario.categories import Category, categorize
from netsecgame.scenario.loading import shipped_scenarios
from tests.builders import move
from tests.shared import reference

WORLDS = [name for name in shipped_scenarios() if name not in ("enterprise", "smart_office")]


@pytest.mark.parametrize("name", WORLDS)
def test_a_world_is_the_originals(name):
    world, scenario = (
        json.loads(reference(f"compat/worlds/{name}.json").read_text()),
        load_scenario(name),
    )
    assert set(scenario.spec.networks.values()) == set(world["networks"])
    assert [scenario.hosts[h].ip.ip for h in scenario.random_start] == world[
        "random_start_candidates"
    ]
    assert {
        host.ip.ip: (
            host.name,
            {scenario.services[s].name for s in host.services},
            {scenario.items[i].id for i in (0, *host.items)},
        )
        for host in scenario.hosts
    } == {
        ip: (host["name"], {s["name"] for s in host["services"]}, {d["id"] for d in host["data"]})
        for host in world["hosts"]
        for ip in host["ips"]
    }
    for source, reached in world["reachable_with_firewall"].items():
        game = Game({"extends": name, "start": {"controlled_hosts": source}})
        found = game.step(move("ScanNetwork", IP(source), Network("0.0.0.0", 0))).state.known_hosts
        assert {host.ip for host in found} == set(reached)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_scenario_written_out_whole_reads_back_the_same(name):
    scenario = load_scenario(name)
    Path("whole.yaml").write_text(scenario.as_yaml())
    again = load_scenario("whole.yaml")
    assert (again.as_dict(), again.hosts, again.tasks) == (
        scenario.as_dict(),
        scenario.hosts,
        scenario.tasks,
    )


@pytest.mark.parametrize(
    ("name", "category"),
    [
        ("5432/tcp, PostgreSQL", Category.DB),
        ("microsoft-ds", Category.FILES),
        ("https", Category.WEB),
        ("powershell", Category.TERMINAL),
        ("bash", Category.UNKNOWN),
    ],
)
def test_services_are_categorized_by_name(name, category):
    assert categorize(name) == category
