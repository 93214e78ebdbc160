import copy
import pickle

import pytest

from netsecgame import IP, Game, InputError
from tests.builders import (
    DESK,
    EXPLOIT,
    OUTSIDE,
    PROBE,
    SEARCH,
    SECRET,
    SEND,
    SERVER,
    WAIT,
    move,
    play,
    toy,
)

BOTH = ["Attacker", "Defender"]
BLOCK_DESK = move("BlockIP", SERVER, SERVER, blocked_host=DESK)


def test_players_share_the_world_but_not_their_knowledge():
    game = Game(toy(), players=["Attacker", "Attacker"])
    play(game, PROBE, EXPLOIT, SEARCH, SEND)
    assert game.observe(1).state.known_services == {}
    assert not game.over
    assert SECRET in game.step(move("FindData", OUTSIDE, OUTSIDE), 1).state.known_data[OUTSIDE]
    with pytest.raises(InputError, match="give a position"):
        game.observe("Attacker")


def test_a_block_stops_the_attacker_who_learns_of_it_only_by_looking():
    game = Game(toy(), players=BOTH)
    assert game.step(BLOCK_DESK, "Defender").state.known_blocks == {SERVER: {DESK}, DESK: {SERVER}}
    assert game.step(PROBE).state.known_services == game.observe().state.known_blocks == {}
    assert game.step(move("FindData", DESK, DESK)).state.known_blocks == {DESK: {SERVER}}
    assert game.reset().state.known_blocks == {}
    assert SERVER in game.step(PROBE).state.known_services


def test_any_number_of_addresses_can_be_blocked():
    game, strangers = Game(toy()), {IP(f"8.8.8.{n}") for n in range(70)}
    seen = play(game, *(move("BlockIP", DESK, DESK, blocked_host=ip) for ip in strangers))
    assert seen.state.known_blocks[DESK] == strangers


def test_the_defender_wins_when_the_attacker_does_not_and_pays_for_harmless_traffic_stopped():
    game = Game(toy(max_steps=1), players=BOTH)
    play(game, BLOCK_DESK, PROBE, PROBE, player="Defender")
    game.step(PROBE)
    assert game.step(WAIT, "Defender")[1:] == (89, True, {"end_reason": "AgentStatus.Success"})
    assert game.over


def test_a_defender_who_ends_first_gets_its_result_when_the_attacker_has_won():
    game = Game(toy(defender_player={"max_steps": 1}), players=BOTH)
    assert game.step(WAIT, "Defender")[1:3] == (-1, True)
    play(game, PROBE, EXPLOIT, SEARCH, SEND)
    assert game.observe("Defender")[1:] == (-11, True, {"end_reason": "AgentStatus.Fail"})


def test_a_goal_of_blocking_all_attackers_covers_the_hosts_that_they_take():
    goal = {"known_blocks": {"vault": "all_attackers"}}
    game, vault = Game(toy(defender_player={"goal": goal}), players=BOTH), IP("10.0.3.2")
    play(game, PROBE, EXPLOIT)
    blocks = [move("BlockIP", vault, vault, blocked_host=host) for host in (DESK, OUTSIDE, SERVER)]
    assert [game.step(block, "Defender").end for block in blocks] == [False, False, True]


def test_a_benign_player_gets_step_rewards_only():
    game = Game(toy(random_start="desk", max_steps=1), players=["Attacker", "Benign"])
    assert game.observe("Benign").state.controlled_hosts == {DESK}
    game.step(WAIT)
    assert game.step(WAIT, "benign")[1:3] == (-1, True)


def test_an_alarm_catches_only_the_attacker_who_caused_the_event():
    sensors = {"ids": {"covers": "server", "detects": "probe", "fn": 1, "fp": 0.3}}
    events = {"probe": {"action": "FindServices", "at": "target"}}
    game, caught = Game(toy(events=events, sensors=sensors), "any", ["Attacker"] * 2, seed=0), 0
    for _ in range(100):
        game.reset()
        if not game.step(PROBE, 0).end:
            assert not game.step(WAIT, 1).end
            caught += game.step(WAIT, 0).end
    assert caught > 0


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))])
def test_a_copy_of_a_game_goes_on_alike_and_apart(clone):
    def go_on(game):
        return [(game.step(WAIT), game.reports) for _ in range(20)]

    game = Game("enterprise", "kappa", seed=1)
    go_on(game)
    twin = clone(game)
    assert go_on(twin) == go_on(game)
