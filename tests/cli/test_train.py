import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from netsecgame import load_model
from netsecgame.attack.settings import Settings
from netsecgame.scenario.loading import shipped_scenarios
from tests.builders import toy

QUICK = ("train", "--episodes", 300, "--test_for", 50)


def test_the_summary_has_rates_control_route_and_model(nsg):
    out = nsg("train", "--scenario", "two_networks_tiny", "--defender", "none")
    for line in (
        "update: backward",
        "100.0% (99.8-100.0)",
        "untrained",
        "1  scan servers from client_1",
        "models/two_networks_tiny-none.npz",
    ):
        assert line in out
    assert "learned to hide" not in out
    assert "learned to hide" in nsg("train", "--scenario", "two_networks_tiny", "--defender", "any")


@pytest.mark.parametrize("defender", ["none", "any", "kappa"])
@pytest.mark.parametrize("scenario", shipped_scenarios())
def test_every_scenario_plays_against_every_defender(nsg, scenario, defender):
    result = nsg.json(*QUICK, "--scenario", scenario, "--defender", defender)
    rates = [result["untrained"][f"{name}_rate"] for name in ("win", "detection", "timeout")]
    assert sum(rates) == pytest.approx(100)
    assert (rates[1] > 0) == (defender != "none")
    assert load_model(result["model"]).steps == result["steps"]


def test_every_setting_is_a_flag(nsg, capsys):
    with pytest.raises(SystemExit):
        nsg("train", "--help")
    shown = capsys.readouterr().out
    assert [name for name in Settings.model_fields if f"--{name} " not in shown] == []


@pytest.mark.parametrize(
    ("words", "testing"), [([], True), (["True"], True), (["False"], False), (["false"], False)]
)
def test_testing_means_what_it_says(nsg, words, testing):
    model = nsg.json(*QUICK)["model"]
    result = nsg.json("train", "--previous_model", model, "--testing", *words, "--episodes", 20)
    assert (result["testing"], result["total_episodes"]) == (testing, 300 if testing else 320)


def test_flags_select_update_and_objective(nsg):
    def chosen(*flags):
        settings = nsg.json(*QUICK, *flags, "--model_out", "m.npz", "--overwrite")["settings"]
        return [settings[name] for name in ("update", "alpha", "objective", "reward_detection")]

    assert chosen("--update", "Textbook", "--reward_detection", "-1e2") == [
        "textbook",
        0.1,
        "reward",
        -100,
    ]
    assert chosen("--alpha", 0.5, "--objective", "win") == ["textbook", 0.5, "win", 0]
    resumed = ("--previous_model", "m.npz", "--update", "backward", "--objective", "reward")
    assert chosen(*resumed) == ["backward", None, "reward", -1000]


def test_default_names_never_replace_a_model(nsg):
    paths = [nsg.json(*QUICK, "--experiment_id", "../x")["model"] for _ in range(2)]
    assert paths == ["models/enterprise-kappa-_x.npz", "models/enterprise-kappa-_x-2.npz"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--episode 5", "did you mean '--episodes'?"),
        ("--episodes many", "--episodes should be a valid integer"),
        ("--gamma 2", "--gamma should be less than or equal to 1"),
        ("--alpha nan", "--alpha should be"),
        ("--defender kapa", "did you mean 'kappa'?"),
        ("--scenario two_network", "did you mean 'two_networks'?"),
        ("--scenario scenario1 --env_conf enterprise", "drop one"),
        ("--testing maybe", "expected True or False"),
        ("--testing", "add --previous_model"),
        ("--testing --previous_model m.npz --model_out x.npz", "drop it or --model_out"),
        ("--alpha 0.1 --update backward", "drop it or --alpha"),
        ("--objective win --reward_step -1", "drop --reward_step"),
        ("--epsilon_start 0.1 --epsilon_end 0.2", "epsilon only falls"),
        ("--early_stop_threshold 90 --test_each 0", "needs tests"),
        ("--previous_model nowhere.npz", "nowhere.npz: No such file"),
        ("--previous_model cut.npz", "cut.npz: the model is cut short"),
        ("--model_out m.npz", "add --overwrite"),
        ("--model_out .", "give a file name"),
        ("--model_out m.npz/inside.npz", "cannot write to m.npz/"),
        ("--model_out new.npz --store_actions --logdir m.npz", "cannot write to m.npz/"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(nsg, flags, message):
    nsg(*QUICK, "--model_out", "m.npz")
    Path("cut.npz").write_bytes(Path("m.npz").read_bytes()[:5000])
    assert message in nsg.error("train", "--episodes", 10**12, *flags.split())
    assert sorted(path.name for path in Path().iterdir()) == ["cut.npz", "m.npz"]


def test_names_stay_text(nsg):
    scenario = json.dumps(toy(description="\x1b[2J")).replace('"server"', '"[/red]:smile:"')
    Path("odd.yaml").write_text(scenario)
    assert "[/red]:smile:" in nsg(*QUICK, "--scenario", "odd.yaml")
    assert "[/red]:smile:" in nsg("inspect", "--route")
    assert "\\x1b[2J" in nsg("scenario", "show", "odd.yaml")
    assert "\x1b" not in nsg.error("train", "--scenario", "\x1b[2J")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.usefixtures("signals_heard")
def test_a_signal_saves_the_model(number):
    flags = ["--episodes", str(10**7), "--store_models_every", "50000", "--model_out", "m.npz"]
    command = [sys.executable, "-m", "netsecgame", "train", "--json", *flags]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while not Path("m-episodes-50000.npz").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert load_model("m.npz").episodes == json.loads(out)["episodes"] >= 50_000
