import json
from collections import Counter

import pytest

from netsecgame import IP, Action, ActionType, Data, Game, InputError, Network
from netsecgame.game_components import LOGFILE
from tests.builders import (
    BASH,
    DESK,
    EXPLOIT,
    OUTSIDE,
    PROBE,
    SCAN,
    SEARCH,
    SECRET,
    SEND,
    SERVER,
    SSH,
    VAULT,
    WAIT,
    move,
    play,
    toy,
)


def networks(state):
    return sorted(map(str, state.known_networks))


def test_the_start_knows_its_networks_and_guesses_private_neighbours():
    start = Game(toy()).observe()
    assert networks(start.state) == ["10.0.0.0/24", "10.0.1.0/24", "10.0.2.0/24", "203.0.113.0/24"]
    assert start.state.known_hosts == start.state.controlled_hosts == {DESK, OUTSIDE}
    assert start[1:] == (0, False, {})


def test_a_public_neighbour_is_not_guessed():
    scenario = toy(start={"controlled_hosts": "desk"})
    scenario["networks"]["office"] = "10.0.0.0/24"
    scenario["hosts"]["desk"]["address"] = "10.0.0.2"
    assert networks(Game(scenario).observe().state) == ["10.0.0.0/24", "10.0.1.0/24"]


def test_the_shortest_game_wins_on_its_last_allowed_step():
    game = Game(toy(max_steps=4))
    assert play(game, PROBE, EXPLOIT, SEARCH)[1:] == (-1, False, {})
    assert game.step(SEND)[1:] == (99, True, {"end_reason": "AgentStatus.Success"})
    with pytest.raises(InputError, match="call reset"):
        game.step(WAIT)


def test_waiting_changes_nothing_and_runs_out_the_clock():
    game = Game(toy(max_steps=2))
    start = game.observe().state
    assert play(game, WAIT, WAIT) == (
        start,
        -11,
        True,
        {"end_reason": "AgentStatus.TimeoutReached"},
    )


def test_a_scan_of_any_range_finds_what_the_firewall_lets_through():
    seen = Game(toy()).step(move("ScanNetwork", DESK, Network("10.0.0.7", 8)))
    assert seen.state.known_hosts == {DESK, OUTSIDE, SERVER}
    assert "10.0.3.0/24" not in networks(seen.state)


def test_local_services_show_only_on_a_controlled_host():
    game = Game(toy())
    assert game.step(PROBE).state.known_services == {SERVER: {SSH}}
    assert play(game, EXPLOIT, PROBE).state.known_services == {SERVER: {SSH, BASH}}


@pytest.mark.parametrize(
    "action",
    [
        EXPLOIT,
        SEARCH,
        move("FindData", DESK, SERVER),
        move("FindServices", DESK, VAULT),
        move("FindServices", DESK, IP("10.0.2.99")),
        move("ScanNetwork", SERVER, Network("10.0.3.0", 24)),
        move("ExfiltrateData", DESK, OUTSIDE, data=SECRET),
        move("ExfiltrateData", DESK, OUTSIDE, data=Data("no", "such")),
        move("BlockIP", DESK, DESK, blocked_host=DESK),
        move("BlockIP", DESK, SERVER, blocked_host=VAULT),
    ],
)
def test_an_action_whose_conditions_fail_only_costs_a_step(action):
    game = Game(toy())
    before = game.observe().state
    assert game.step(action) == (before, -1, False, {})


def test_a_deny_rule_beats_an_allow_rule_and_a_disabled_firewall_neither():
    scenario = toy()
    scenario["firewall"]["deny"] = {"no": {"from": "office", "to": "10.0.2.0/24"}}
    assert SERVER not in Game(scenario).step(SCAN).state.known_hosts
    scenario["firewall"]["enabled"] = False
    assert SERVER in Game(scenario).step(SCAN).state.known_hosts


def test_a_reset_restores_the_world():
    game = Game(toy())
    play(game, PROBE, EXPLOIT, SEARCH, SEND)
    game.reset()
    assert game.step(move("FindData", OUTSIDE, OUTSIDE)).state.known_data == {OUTSIDE: {LOGFILE}}


def test_an_observation_is_not_changed_by_later_steps_or_by_its_reader():
    game = Game(toy())
    first = game.step(PROBE).state
    first.known_services.clear()
    assert game.step(EXPLOIT).state.known_services == {SERVER: {SSH}}
    assert first.controlled_hosts == {DESK, OUTSIDE}


def test_the_logfile_is_read_as_it_is_now():
    def log(seen):
        (item,) = (item for item in seen.state.known_data[SERVER] if item == LOGFILE)
        assert item.size == len(item.content)
        return [
            entry["action_type"].removeprefix("ActionType.") for entry in json.loads(item.content)
        ]

    game = Game(toy())
    assert log(play(game, PROBE, EXPLOIT, SEARCH)) == ["FindServices", "ExploitService", "FindData"]
    assert len(log(game.step(SCAN))) == 3
    assert log(game.step(SEARCH))[3:] == ["ScanNetwork", "FindData"]


def test_more_hosts_services_and_items_than_a_word_has_bits():
    scenario = toy(goal={"known_data": {"outside": "item_199"}})
    scenario["services"] = {f"app_{n}": {} for n in range(200)}
    scenario["hosts"]["crowd"] = {"address": "10.0.1.10", "count": 200}
    scenario["hosts"]["server"]["services"] = [*scenario["services"], "ssh"]
    scenario["hosts"]["server"]["data"] = [f"boss/item_{n}" for n in range(200)]
    game = Game(scenario)
    state = play(
        game, move("ScanNetwork", DESK, Network("10.0.0.0", 8)), PROBE, EXPLOIT, SEARCH
    ).state
    assert [
        len(state.known_hosts),
        len(state.known_services[SERVER]),
        len(state.known_data[SERVER]),
    ] == [203, 201, 201]
    assert game.step(move("ExfiltrateData", SERVER, OUTSIDE, data=Data("boss", "item_199"))).end


def test_a_random_start_follows_its_weights():
    game = Game("two_networks", seed=0)
    starts = Counter(min(game.reset().state.controlled_hosts).ip for _ in range(3000))
    shares = [starts[f"192.168.2.{n}"] / 3000 for n in range(2, 7)]
    assert shares == pytest.approx([2 / 6] + [1 / 6] * 4, abs=0.03)


def test_random_services_and_data_at_the_start_are_the_hosts_own_and_never_its_log():
    start = {
        "controlled_hosts": "desk",
        "known_services": {"server": "random"},
        "known_data": {"server": "random"},
    }
    game = Game(toy(start=start), seed=0)
    states = [game.reset().state for _ in range(50)]
    assert {frozenset(s.known_services[SERVER]) for s in states} == {
        frozenset([SSH]),
        frozenset([BASH]),
    }
    assert all(state.known_data == {SERVER: {SECRET}} for state in states)


def test_a_random_goal_item_is_any_but_a_log():
    game, wins = Game(toy(goal={"known_data": {"outside": "random"}}), seed=0), 0
    for _ in range(400):
        game.reset()
        wins += play(game, PROBE, EXPLOIT, SEARCH, SEND).end
    assert wins / 400 == pytest.approx(1 / 2, abs=0.08)


def test_an_empty_list_in_a_goal_still_needs_something_known_there():
    game = Game(toy(goal={"known_services": {"server": []}}))
    assert [game.step(action).end for action in (SCAN, PROBE)] == [False, True]


def test_an_empty_goal_wins_on_the_first_step():
    assert Game(toy(goal={}, unchecked=True)).step(WAIT).reward == 99


def test_one_seed_gives_one_game_whatever_came_before():
    def history(game):
        game.reset(5)
        return [(game.step(WAIT), game.reports) for _ in range(30)]

    used = Game("enterprise", "kappa")
    play(used, *[WAIT] * 17)
    assert history(used) == history(Game("enterprise", "kappa"))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (Action(ActionType.FindData, {"source_host": DESK}), "needs the parameter 'target_host'"),
        (move("FindData", DESK, "10.0.1.2"), "of type IP"),
        (move("FindData", DESK, IP("ten")), "not an address"),
        (move("ScanNetwork", DESK, Network("10.0.0.0", 33)), "not a network"),
        ("scan", "expected Action"),
    ],
)
def test_a_malformed_action_is_refused(action, message):
    with pytest.raises(InputError, match=message):
        Game(toy()).step(action)


@pytest.mark.parametrize("action", [SCAN, EXPLOIT, SEND, WAIT])
def test_actions_survive_json_and_hash_alike(action):
    assert {Action.from_json(action.to_json())} == {action}
