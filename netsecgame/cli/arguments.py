"""Argument parsing that is the same in every command."""

import argparse
import re
from typing import Any, NoReturn

from netsecgame.errors import InputError, suggest

_TRUTH = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def truth(word: str) -> bool:
    if word.casefold() not in _TRUTH:
        raise argparse.ArgumentTypeError(f"expected True or False, not {word!r}")
    return _TRUTH[word.casefold()]


def natural(word: str) -> int:
    if not (word.isdecimal() and len(word) < 19):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {word!r}")
    return int(word)


# A switch that may also be given a value, as in `--testing False`.
SWITCH: dict[str, Any] = {
    "type": truth,
    "nargs": "?",
    "const": True,
    "default": False,
    "metavar": "BOOL",
}


def given(options: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as the keyword arguments of a command's function."""
    return {name: v for name, v in vars(options).items() if v is not None and name != "json"}


class Parser(argparse.ArgumentParser):
    """Adds `--json`, and turns mistakes into one line."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, f"{prog} [options]", description, allow_abbrev=False)
        # argparse would take the value in `--reward_detection -1e3` for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")
        self.add_argument("--json", action="store_true", help="print one JSON object")

    def add_tracking_uri(self) -> None:
        self.add_argument(
            "--tracking_uri", metavar="URI", help="MLflow's store, or `none` (sqlite:///mlflow.db)"
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.removeprefix('argument ')}; see `{self.prog} --help`")

    def read(self, arguments: list[str]) -> argparse.Namespace:
        options, unknown = self.parse_known_intermixed_args(arguments)
        if unknown and unknown[0].startswith("-"):
            flag = unknown[0].partition("=")[0]
            cure = suggest(flag, self._option_string_actions)
            cure = cure if cure.endswith("?") else f"see `{self.prog} --help`"
            raise InputError(f"unknown flag {flag}; {cure}")
        if unknown:
            self.error(f"unexpected {unknown[0]!r}")
        return options
