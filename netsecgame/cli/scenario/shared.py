"""What the `nsg scenario` commands have in common."""

import argparse
from typing import Any

from netsecgame.cli.arguments import Parser, one_of
from netsecgame.scenario.loading import DEFAULT_SCENARIO
from netsecgame.scenario.model import Scenario


def add_scenario(parser: Parser) -> None:
    parser.usage = f"{parser.prog} [NAME|FILE] [options]"
    words = f"see `nsg scenario list` ({DEFAULT_SCENARIO})"
    parser.add_argument("name", nargs="?", metavar="NAME|FILE", help=words)
    parser.add_argument("--scenario", metavar="NAME|FILE", help="the same, as a flag")


def named_scenario(options: argparse.Namespace) -> str:
    return one_of(options.name, options.scenario, "scenarios") or DEFAULT_SCENARIO


def facts(scenario: Scenario) -> dict[str, Any]:
    return {
        "name": scenario.name,
        "hosts": len({host.machine for host in scenario.hosts}),
        "networks": len(scenario.spec.networks),
        "sensors": len(scenario.spec.sensors),
        "description": scenario.spec.description,
    }
