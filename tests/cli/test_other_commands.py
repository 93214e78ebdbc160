import json
from pathlib import Path

import pytest

from netsecgame.scenario.loading import shipped_scenarios
from tests.builders import toy


def test_list_and_show(nsg):
    listed = {row["name"]: row for row in nsg.json("scenario", "list")["scenarios"]}
    assert (len(listed), listed["enterprise"]["hosts"], listed["enterprise"]["sensors"]) == (
        7,
        28,
        8,
    )
    assert nsg.json("scenario", "show", "scenario1_tiny")["networks"]["servers"] == "192.168.1.0/24"
    assert "workstation x10" in nsg("scenario", "show")


@pytest.mark.parametrize("name", shipped_scenarios())
def test_every_shipped_scenario_can_be_won(nsg, name):
    result = nsg.json("scenario", "check", name)
    steps = {"enterprise": 8, "three_net_scenario": 8, "smart_office": 9}.get(name, 5)
    assert (result["reachable"], len(result["route"])) == (True, steps)


def test_check_fails_with_the_obstacle(nsg):
    Path("closed.yaml").write_text(json.dumps(toy(firewall={})))
    out = nsg("scenario", "check", "--scenario", "closed.yaml", status=1)
    assert "cannot be reached" in out
    assert "reaches server" in out


def test_mistaken_commands_get_their_nearest_spelling(nsg):
    assert "did you mean 'train'?" in nsg.error("trian")
    assert "did you mean 'check'?" in nsg.error("scenario", "chek")
    assert "run `nsg train`" in nsg.error("inspect")
    assert "run `nsg train`" in nsg.error("ui", "--tracking_uri", "sqlite:///mlflow.db")
