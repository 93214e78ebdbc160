import pytest

from netsecgame import IP, AgentStatus, Game
from tests.builders import DESK, EXPLOIT, PROBE, SCAN, SEARCH, SEND, SERVER, SSH, WAIT, move, toy

GAMES = 1_500
BLOCK = move("BlockIP", DESK, DESK, blocked_host=SERVER)
LOOK = move("FindData", DESK, DESK)
STRAY, OTHER_STRAY = (
    move("ExploitService", DESK, IP(f"10.9.9.{n}"), target_service=SSH) for n in (1, 2)
)
W = WAIT


def last_step_detections(actions, scenario=None):
    """Their share among the games that get as far as the last of the `actions`."""
    game, ends = Game(scenario or toy(), "threshold", seed=1), []
    for _ in range(GAMES):
        game.reset()
        if not any(game.step(action).end for action in actions[:-1]):
            ends.append(game.step(actions[-1]).info.get("end_reason"))
    return ends.count(AgentStatus.Fail) / len(ends)


@pytest.mark.parametrize(
    ("actions", "chance"),
    [
        ([SCAN] * 4, 0),
        ([SCAN, W, W, W, SCAN], 0.05),
        ([SCAN, W, W, W, W, SCAN], 0),
        ([SCAN, SCAN, SCAN, SCAN, PROBE], 0),
        ([W, PROBE, W, W, PROBE], 0.075),
        ([W, W, W, SEND, SEND], 0.025),
        ([STRAY, W, W, W, EXPLOIT], 0.1),
        ([STRAY, W, W, W, W, EXPLOIT], 0),
        ([EXPLOIT, W, W, W, W, W, EXPLOIT], 0.1),
        ([STRAY, W, W, W, W, OTHER_STRAY], 0),
        ([STRAY, W, W, W, W, STRAY], 0.1),
        ([W, W, W, LOOK, SEARCH], 0),
        ([W, W, LOOK, LOOK, SEARCH], 0.025),
        ([LOOK, W, W, W, W, LOOK], 0.025),
        ([BLOCK] * 5, 0),
    ],
)
def test_the_chance_of_detection(actions, chance):
    error = (chance / GAMES) ** 0.5
    assert last_step_detections(actions) == pytest.approx(chance, abs=3 * error)


def test_a_win_on_the_same_step_stands():
    scenario = toy(goal={"controlled_hosts": "server"})
    assert last_step_detections([PROBE, W, W, STRAY, EXPLOIT], scenario) == 0


def test_it_remembers_a_whole_episode_with_no_step_limit():
    actions = [EXPLOIT, *[W] * 9, EXPLOIT]
    assert last_step_detections(actions, toy(max_steps=0)) == pytest.approx(0.1, abs=0.025)
