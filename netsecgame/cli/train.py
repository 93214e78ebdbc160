"""`nsg train`: its flags."""

import argparse
import os

from netsecgame.attack.settings import Settings
from netsecgame.cli import INTERRUPTED, output
from netsecgame.cli.arguments import SWITCH, Parser
from netsecgame.errors import InputError

_GROUPS = {
    "the game": ("defender", "episodes", "seed"),
    "learning": (
        *("objective", "update", "alpha", "gamma"),
        *("epsilon_start", "epsilon_end", "epsilon_max_episodes"),
        *("reward_step", "reward_win", "reward_detection", "reward_timeout"),
    ),
    "tests": ("test_each", "test_for", "early_stop_threshold"),
    "files": ("store_models_every",),
    "MLflow": ("experiment_name", "experiment_id"),
}
_WORDS = {
    "defender": "NAME",
    "objective": "reward|win",
    "update": "backward|textbook",
    "experiment_name": "NAME",
    "experiment_id": "LABEL",
}


def add_arguments(parser: Parser) -> None:
    parser.epilog = "With --previous_model, the scenario and settings left out come from the model."
    groups = {title: parser.add_argument_group(title) for title in _GROUPS}
    game, files = groups["the game"].add_argument, groups["files"].add_argument
    game("--scenario", metavar="NAME|FILE", help="see `nsg scenario list` (enterprise)")
    game("--env_conf", metavar="NAME|FILE", help="another name for --scenario")
    files("--previous_model", metavar="FILE", help="go on from this model")
    groups["tests"].add_argument("--testing", **SWITCH, help="only play --episodes games (10000)")
    files("--model_out", metavar="FILE", help="where to save the model (a new file in models/)")
    files("--overwrite", **SWITCH, help="let --model_out replace a file")
    files("--store_actions", **SWITCH, help="log every step as JSON; some 3 kB a step")
    files("--logdir", metavar="FOLDER", default="logs", help="where that log goes (logs)")
    groups["MLflow"].add_argument(
        "--tracking_uri", metavar="URI", help="a store or server, or `none` (sqlite:///mlflow.db)"
    )
    for title, names in _GROUPS.items():
        for name in names:
            field = Settings.model_fields[name]
            default = "" if field.default in (None, "") else f" ({field.default})"
            groups[title].add_argument(
                f"--{name}", metavar=_WORDS.get(name, "N"), help=f"{field.description}{default}"
            )


def run(options: argparse.Namespace) -> int:
    from netsecgame.cli.progress import TerminalObserver
    from netsecgame.cli.summary import print_summary
    from netsecgame.experiments.training import train

    given = {name: value for name, value in vars(options).items() if value is not None}
    as_json = given.pop("json")
    if "env_conf" in given:
        if options.scenario not in (None, options.env_conf):
            raise InputError("--scenario and --env_conf name different scenarios; drop one")
        given["scenario"] = given.pop("env_conf")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # Its failures come as notes.
    result = train(**given, observer=TerminalObserver())
    if as_json:
        output.print_json(result.as_dict())
    else:
        print_summary(result)
    return INTERRUPTED if result.interrupted else 0
