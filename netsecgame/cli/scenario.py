"""`nsg scenario list`, `show`, `check` and `generate`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from netsecgame import files
from netsecgame.cli import output
from netsecgame.cli.arguments import SWITCH, Parser, natural
from netsecgame.cli.output import print_table, say, text
from netsecgame.errors import InputError, suggest
from netsecgame.scenario.loading import (
    DEFAULT_SCENARIO,
    generate_scenario,
    load_scenario,
    shipped_scenarios,
)
from netsecgame.scenario.model import Scenario


def add_arguments(parser: Parser) -> None:
    parser.usage = (
        "nsg scenario list|show|check [NAME|FILE] [options]\n"
        "       nsg scenario generate --hosts N [--out FILE] [options]"
    )
    add = parser.add_argument
    add(
        "action",
        help="list the shipped ones; show one; check one for a way to win, and blind spots; "
        "generate a new one",
    )
    add("name", nargs="?", help=f"a shipped name or a file ({DEFAULT_SCENARIO})")
    add("--scenario", metavar="NAME|FILE", help="the same, as a flag")
    add("--yaml", action="store_true", help="show: print it whole, as a file to start from")
    add("--seed", type=natural, default=0, metavar="N", help="for generate and check (0)")
    add("--hosts", type=natural, metavar="N", help="generate: how many, from 10 to 5000")
    add("--out", metavar="FILE", help="generate: where to write it (standard output)")
    add("--overwrite", **SWITCH, help="generate: let --out replace a file")


def run(options: argparse.Namespace) -> int:
    actions = ("list", "show", "check", "generate")
    if options.action not in actions:
        raise InputError(f"unknown action {options.action!r}; {suggest(options.action, actions)}")
    if options.name and options.scenario:
        raise InputError("two scenarios are named; drop one")
    if options.yaml and (options.json or options.action != "show"):
        raise InputError("--yaml goes with `show`, and without --json; drop one")
    if options.action == "generate":
        return _generate(options)
    if options.hosts is not None or options.out is not None or options.overwrite:
        raise InputError("--hosts, --out and --overwrite go with `generate`; drop them")
    if options.action == "list":
        return _list(options.json)
    scenario = load_scenario(options.name or options.scenario or DEFAULT_SCENARIO)
    if options.action == "check":
        from netsecgame.cli.check import run_check

        return run_check(scenario, options.seed, options.json)
    if options.json:
        output.print_json({"name": scenario.name} | scenario.as_dict())
    elif options.yaml:
        print(scenario.as_yaml(), end="")
    else:
        _show(scenario)
    return 0


def _generate(options: argparse.Namespace) -> int:
    from netsecgame.scenario.generator.writing import generate_yaml

    if options.name or options.scenario:
        raise InputError("`generate` takes no scenario; give --hosts N, and --out for the file")
    if options.hosts is None:
        raise InputError("`generate` needs a size; add --hosts N, from 10 to 5000")
    content, path = generate_yaml(options.hosts, options.seed), None
    if options.out is not None:
        files.check_destination(Path(options.out), options.overwrite)
        path = str(files.save(Path(options.out), content.encode(), options.overwrite))
    facts = _facts(generate_scenario(options.hosts, options.seed))
    if options.json:
        output.print_json(facts | {"seed": options.seed, "file": path, "yaml": content})
    elif path:
        counts = (f"{facts[name]:,} {name}" for name in ("hosts", "networks", "sensors"))
        say(text(path, "bold"), f": {', '.join(counts)}")
        say(text(f"nsg scenario check {shlex.quote(path)}", "dim"))
    else:
        print(content, end="")
    return 0


def _facts(scenario: Scenario) -> dict[str, Any]:
    return {
        "name": scenario.name,
        "hosts": len({host.machine for host in scenario.hosts}),
        "networks": len(scenario.spec.networks),
        "sensors": len(scenario.spec.sensors),
        "description": scenario.spec.description,
    }


def _list(as_json: bool) -> int:
    rows = [_facts(load_scenario(name)) for name in shipped_scenarios()]
    if as_json:
        output.print_json({"scenarios": rows})
    else:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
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
