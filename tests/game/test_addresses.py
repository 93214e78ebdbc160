import pytest

from netsecgame import IP, Game, InputError
from tests.builders import SECRET, SSH, move, play, toy


def moving(**changes):
    scenario = toy(dynamic_addresses=True, **changes)
    scenario["goal"]["description"] = "Send it to 203.0.113.9."
    return Game(scenario)


@pytest.mark.parametrize("seed", range(20))
def test_the_same_game_is_won_at_the_new_addresses(seed):
    game = moving()
    state = game.reset(seed, randomize_topology=True).state
    outside, desk = sorted(state.controlled_hosts, key=IP.is_private)
    server = IP.from_int(int(desk) + 256)
    assert (desk.is_private(), outside.is_private()) == (True, False)
    assert (int(desk) % 256, int(outside) % 256) == (2, 9)
    assert all(network.ip.endswith(".0") for network in state.known_networks)
    assert game.goal_description == f"Send it to {outside}."
    assert (
        play(
            game,
            move("FindServices", desk, server),
            move("ExploitService", desk, server, target_service=SSH),
            move("FindData", server, server),
            move("ExfiltrateData", server, outside, data=SECRET),
        ).reward
        == 99
    )


def test_addresses_follow_the_seed_and_last_until_the_next_move():
    game = moving()
    first = game.reset(1, randomize_topology=True)
    assert game.reset() == game.reset(9) == first
    assert game.reset(2, randomize_topology=True) != first
    assert game.reset(1, randomize_topology=True) == first


def test_networks_of_different_private_ranges_stay_private():
    game = moving(
        networks=toy()["networks"] | {"branch": "192.168.7.0/24"},
        start={"controlled_hosts": "desk", "known_networks": "branch"},
    )
    for seed in range(20):
        known = game.reset(seed, randomize_topology=True).state.known_networks
        assert {network.ip.split(".")[0] for network in known} == {"10", "192"}
        assert all(network.is_private() for network in known)


def test_moving_needs_the_scenarios_consent():
    with pytest.raises(InputError, match="dynamic_addresses"):
        Game(toy()).reset(1, randomize_topology=True)
