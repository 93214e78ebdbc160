from pathlib import Path

import pytest
import yaml

from netsecgame import IP, Data, Game, InputError, load_scenario, train
from tests.shared import reference
from tools.servers import position, usual_task

SERVER, OUTSIDE = "192.168.1.2", "213.47.23.195"


def task(env=(), **attacker):
    fields = usual_task(**dict(env))
    fields["coordinator"]["agents"]["Attacker"].update(attacker)
    Path("task.yaml").write_text(yaml.safe_dump(fields))
    return "task.yaml"


def test_what_a_task_leaves_out_takes_the_originals_default(caplog):
    spec = load_scenario(task({"rewards": None}, max_steps=None, goal=position())).spec
    assert set(spec.rewards.model_dump().values()) == {0}
    assert (spec.max_steps, spec.firewall.enabled, spec.defender) == (0, True, "none")
    assert (spec.server.players, spec.goal.known_data, caplog.text) == (1, {}, "")


def test_keywords_are_drawn_or_spelled_out():
    start = position(
        controlled_hosts=["random", "random"],
        known_hosts=["all_local"],
        known_services={SERVER: "all", OUTSIDE: [["mine", "passive", 1.5, False]]},
        known_data={SERVER: ["all"], "192.168.1.3": ["random"]},
    )
    game = Game(task(start_position=start), seed=0)
    states = [game.reset().state for _ in range(50)]
    assert len({state.controlled_hosts for state in states}) == 5
    state = states[0]
    assert (len(state.controlled_hosts), len(state.known_hosts)) == (1, 12)
    assert [len(part[IP(SERVER)]) for part in (state.known_services, state.known_data)] == [4, 3]
    assert [service.version for service in state.known_services[IP(OUTSIDE)]] == ["1.5"]
    assert state.known_data[IP("192.168.1.3")] == {Data("User1", "DatabaseData")}


def test_keys_without_effect_are_named_once(nsg, caplog):
    goal = position(controlled_hosts=[SERVER], known_networks=["all_local"], blocked_ips={})
    nsg("train", "--task_config", task({"random_seed": 1}, goal=goal), "--episodes", 1)
    assert caplog.messages == [
        "note: task.yaml: these keys have no effect: "
        "goal.blocked_ips, Attacker.goal.known_networks, env.random_seed"
    ]


def test_a_tasks_defender_plays_unless_another_is_named():
    def defender(*scenario, **flags):
        result = train(*scenario, episodes=1, test_for=1, **flags)
        return result.model.settings.defender, result.path

    assert defender(task())[0] == "none"
    watched = task({"use_global_defender": True})
    assert defender(watched)[0] == "threshold"
    name, model = defender(watched, defender="any")
    assert name == defender(watched, previous_model=model)[0] == "any"


def test_a_task_written_out_as_a_scenario_is_the_same_game(nsg):
    Path("own.yaml").write_text(nsg("scenario", "show", task(), "--yaml"))
    assert load_scenario("own.yaml").as_dict() == load_scenario("task.yaml").as_dict()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": {"scenario": "three_nets"}}, "env.scenario: .* 'three_net_scenario'"),
        ({"env": {"scenario": None}}, "env.scenario: missing"),
        ({"env": {"use_firewall": "maybe"}}, "use_firewall: should be a valid boolean"),
        ({"env": {"rewards": 5}}, "env.rewards: expected indented"),
        ({"max_steps": "many"}, "max_steps: should be a valid integer"),
        ({"goal": position(known_data={SERVER: ["a", "b"]})}, r"as \[\[owner, id\]\]"),
        ({"goal": position(known_hosts=["randm"])}, "known_hosts: unknown host"),
    ],
)
def test_a_mistake_is_placed_at_its_line(changes, message):
    with pytest.raises(InputError, match=rf"^task.yaml:\d+: .*{message}"):
        load_scenario(task(**changes))


def test_the_old_layout_is_told_what_to_change():
    with pytest.raises(InputError, match=r"old layout; move agents.attacker to coordinator"):
        load_scenario({"agents": {"attacker": {}}, "env": {"max_steps": 5}})


@pytest.mark.parametrize(
    "name", ["example_task_configuration", "netsecenv_conf", "netsecenv-task-for-testing"]
)
def test_the_originals_own_files_play(name):
    game = Game(reference(f"compat/tasks/{name}.yaml"), players=["Attacker", "Defender"])
    assert IP(OUTSIDE) in game.observe().state.controlled_hosts
