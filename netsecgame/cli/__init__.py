"""`nsg`: arguments and terminal output. A command's module is imported only when it is run."""

import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from netsecgame.cli.arguments import Parser
from netsecgame.errors import InputError, StoppedError, printable, suggest

COMMANDS = {
    "train": "train an attacker against a defender, resume one, or test one",
    "inspect": "read a model's Q-table in plain words",
    "evaluate": "compare detection strategies against attackers that adapt",
    "harden": "choose the sensors that would do the most, and write the new scenario",
    "replay": "step through a stored episode, in the terminal or as a page",
    "sweep": "train over a grid of seeds, scenarios, defenders and settings",
    "study": "measure the fusion rules' precision and recall on generated sensors",
    "scenario": "list, show, check or generate scenarios",
    "ui": "open MLflow's pages on the runs",
}
BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    # Until a command has something to save, Ctrl-C simply ends it, even inside the compiler.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The libraries make a million lasting objects; sweeping them costs a second, and frees none.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        return _run(name, rest)
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except StoppedError as error:
        print(f"stopped{': ' if error.args else ''}{printable(str(error))}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        signal.signal(signal.SIGINT, handler)


def _run(name: str, arguments: list[str]) -> int:
    if name in ("-h", "--help"):
        print("usage: nsg COMMAND [--help]\n")
        print("How well does a detection strategy hold against an attacker that learns?\n")
        print(*(f"  {command:10}{purpose}" for command, purpose in COMMANDS.items()), sep="\n")
        return 0
    if name == "--version":
        print(importlib.import_module("netsecgame.provenance").version())
        return 0
    if name not in COMMANDS:
        raise InputError(f"unknown command {name!r}; {suggest(name, COMMANDS)}")
    command = importlib.import_module(f"netsecgame.cli.{name}")
    parser = Parser(f"nsg {name}", f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.")
    command.add_arguments(parser)
    return int(command.run(parser.read(arguments)))
