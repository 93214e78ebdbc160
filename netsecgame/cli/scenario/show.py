"""`nsg scenario show`."""

import argparse
from typing import Any

from netsecgame.cli import output
from netsecgame.cli.arguments import SWITCH, Parser
from netsecgame.cli.output import print_table, say, text
from netsecgame.cli.scenario import shared
from netsecgame.errors import InputError
from netsecgame.scenario.loading import load_scenario
from netsecgame.scenario.model import Scenario


def add_arguments(parser: Parser) -> None:
    shared.add_scenario(parser)
    parser.add_argument("--yaml", **SWITCH, help="print it whole, as a file to start from")


def run(options: argparse.Namespace) -> int:
    if options.yaml and options.json:
        raise InputError("--yaml and --json each choose the form; drop one")
    scenario = load_scenario(shared.named_scenario(options))
    if options.json:
        output.print_json({"name": scenario.name} | scenario.as_dict())
    elif options.yaml:
        print(scenario.as_yaml(), end="")
    else:
        _show(scenario)
    return 0


def _show(scenario: Scenario) -> None:
    spec = scenario.spec
    say(text(scenario.name, "bold"), f": {spec.description}" if spec.description else "")
    say(f"Start: {_position(spec.start.model_dump(mode='json'))}")
    if spec.random_start:
        say(f"Random start: {_join(spec.random_start)}")
    say(f"Goal: {_position(spec.goal.model_dump(mode='json', exclude={'description'}))}")
    say(f"Step limit: {spec.max_steps or 'none'}. Window: {spec.window} steps.")
    rules = [("allow", rule) for rule in spec.firewall.allow.values()]
    rules += [("deny", rule) for rule in spec.firewall.deny.values()]
    tables = {
        ("network", "addresses"): list(spec.networks.items()),
        ("host", "address", "has"): [
            (
                f"{name} x{host['count']}" if host["count"] else name,
                _join(host["address"]),
                "; ".join(f"{k} {_join(host[k])}" for k in ("services", "data", "tags") if host[k]),
            )
            for name, host in spec.model_dump(mode="json")["hosts"].items()
        ],
        ("firewall" if spec.firewall.enabled else "firewall (off)", "from", "to"): [
            (verb, _join(rule.source), _join(rule.to)) for verb, rule in rules
        ],
        ("attack event", "action", "seen at", "prior"): [
            (name, event["action"], event["at"], event["prior"])
            for name, event in spec.model_dump(mode="json")["events"].items()
        ],
        ("benign event", "hosts", "rate"): [
            (name, _join(activity.hosts), activity.rate) for name, activity in spec.benign.items()
        ],
        ("sensor", "covers", "detects", "fn", "fp"): [
            (name, _join(sensor.covers), _join(sensor.detects), sensor.fn, sensor.fp)
            for name, sensor in spec.sensors.items()
        ],
    }
    for headings, rows in tables.items():
        if rows:
            say()
            print_table(headings, rows)  # type: ignore[arg-type]


def _join(values: Any) -> str:
    if isinstance(values, dict):
        return "; ".join(f"{_join(listed) or 'any'} on {host}" for host, listed in values.items())
    return ", ".join(value if isinstance(value, str) else "/".join(value) for value in values)


def _position(fields: dict[str, Any]) -> str:
    return "; ".join(f"{name.replace('_', ' ')} {_join(v)}" for name, v in fields.items() if v)
