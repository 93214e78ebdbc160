from collections import Counter

import pytest

from netsecgame import IP, Action, Game, load_model, train
from tests.builders import logged, random_scenario, toy

EXPLORING = {"epsilon_start": 1, "epsilon_end": 1, "defender": "none"}


def is_valid(action, state):
    given, kind = action.parameters, action.type.name
    if kind == "Wait":
        return True
    source, target = given["source_host"], given.get("target_host") or given["target_network"]
    return (
        source in state.controlled_hosts
        and (source.is_private() or not (target.is_private() or target.ip == "0.0.0.0"))
        and {
            "ScanNetwork": target in state.known_networks,
            "FindServices": target in state.known_hosts | state.controlled_hosts,
            "ExploitService": given.get("target_service") in state.known_services.get(target, ()),
            "FindData": target == source,
            "ExfiltrateData": given.get("data") in state.known_data.get(source, ())
            and target in state.controlled_hosts - {source},
        }[kind]
    )


@pytest.mark.parametrize("seed", range(30))
def test_training_plays_only_valid_moves_and_by_the_rules_of_game(seed):
    scenario = random_scenario(seed) | {"max_steps": 40}
    game = Game(scenario)
    for line in logged(scenario, episodes=3, **EXPLORING)[1]:
        before = game.reset() if line["step"] == 1 else game.observe()
        action = Action.from_dict(line["action"])
        assert is_valid(action, before.state)
        after = game.step(action)
        assert (after.reward, after.end, after.info) == (line["reward"], line["end"], line["info"])
        state = after.state.as_dict
        for items in state["known_data"].values():
            items[:] = [item | {"size": 0, "content": ""} for item in items]
        assert state == line["state"]


def view(line):
    return line["concept_state"], line["values"], line["action"]


def test_worlds_that_differ_only_in_the_unseen_give_the_same_concepts_and_masks():
    other = toy(window=9)
    other["services"] = {"aaa": {}}
    other["networks"] |= {
        "hidden": "9.0.0.0/24",
        "between": "10.0.5.0/24",
        "guessed": "10.0.0.0/24",
    }
    other["hosts"] = {"first": {"address": "9.0.0.1", "services": "http"}} | other["hosts"]
    other["hosts"]["unreached"] = {"address": "10.0.0.1", "services": "smb", "data": "boss/secret"}
    other["hosts"]["vault"] = {"address": "10.0.3.77", "services": "http"}
    start = {"controlled_hosts": ["desk", "outside"], "known_networks": "10.0.9.0/24"}
    one, two = (
        logged(world | {"start": start}, episodes=200, defender="none")[1]
        for world in (toy(), other)
    )
    assert list(map(view, one)) == list(map(view, two))


def test_a_renumbered_network_gives_the_very_same_table():
    moved = {
        "extends": "two_networks_tiny",
        "networks": {
            "servers": "172.20.8.0/24",
            "clients": "172.20.9.0/24",
            "internet": "8.8.8.0/24",
        },
        "hosts": {
            "router1": {"address": ["172.20.8.7", "172.20.9.7"]},
            "smb_server": {"address": "172.20.8.99"},
            "client_1": {"address": "172.20.9.50"},
            "outside_node": {"address": "8.8.8.9"},
        },
    }
    one, two = (
        load_model(train(s, episodes=2000).path).table for s in ("two_networks_tiny", moved)
    )
    assert (one.keys.tolist(), one.values.tolist()) == (two.keys.tolist(), two.values.tolist())


def test_the_choice_among_hosts_of_one_concept_is_even():
    scenario = toy(max_steps=2)
    scenario["hosts"]["twin"] = {"address": "10.0.1.10", "count": 4}
    lines = logged(scenario, episodes=30_000, **EXPLORING)[1]
    probes = (
        line["action"]
        for line in lines
        if line["concept_action"] == "find services on an unknown host"
    )
    targets = Counter(IP(**probe["parameters"]["target_host"]) for probe in probes)
    twins = [targets[IP(f"10.0.1.{n}")] for n in range(10, 14)]
    assert twins == pytest.approx([sum(twins) / 4] * 4, rel=0.25)
    assert min(twins) > 100


def test_a_host_leaves_unknown_once_its_services_are_known():
    lines = logged(toy(), episodes=1, **EXPLORING)[1]
    probe = next(n for n, line in enumerate(lines) if line["state"]["known_services"])
    assert "find services on an unknown host" in lines[probe]["values"]
    assert "find services on an unknown host" not in lines[probe + 1]["values"]
    assert "exploit a terminal service on a terminal host" in lines[probe + 1]["values"]
    assert "just examined a terminal host" in lines[probe + 1]["concept_state"]


def test_a_part_of_the_goal_counts_once_however_often_it_is_seen():
    scenario = toy(goal={"known_data": {"outside": ["secret", "plan"]}})
    scenario["hosts"]["server"]["data"] = ["boss/secret", "boss/plan"]
    states = " ".join(
        line["concept_state"] for line in logged(scenario, episodes=200, **EXPLORING)[1]
    )
    assert ("1 of the goal's parts" in states, "2 of the goal's parts" in states) == (True, False)
