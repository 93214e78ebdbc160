"""`nsg scenario list`."""

import argparse

from netsecgame.cli import output
from netsecgame.cli.arguments import Parser
from netsecgame.cli.scenario.shared import facts
from netsecgame.scenario.loading import load_scenario, shipped_scenarios


def add_arguments(parser: Parser) -> None:
    """It has none of its own."""


def run(options: argparse.Namespace) -> int:
    rows = [facts(load_scenario(name)) for name in shipped_scenarios()]
    if options.json:
        output.print_json({"scenarios": rows})
    else:
        output.print_table(list(rows[0]), [list(row.values()) for row in rows])
    return 0
