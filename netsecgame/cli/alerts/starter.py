"""`nsg alerts starter`."""

import argparse

from netsecgame.cli import output
from netsecgame.cli.arguments import Parser
from netsecgame.fusion.alerts.schema import STARTER, load_model


def add_arguments(parser: Parser) -> None:
    parser.usage = f"{parser.prog} > model.yaml"


def run(options: argparse.Namespace) -> int:
    if options.json:
        output.print_json(load_model().model_dump(exclude_unset=True))
    else:
        print(STARTER.read_text(), end="")
    return 0
