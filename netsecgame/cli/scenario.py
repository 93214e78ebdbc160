"""`nsg scenario list`, `show` and `check`."""

import argparse
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from netsecgame.cli import output
from netsecgame.cli.arguments import Parser, natural
from netsecgame.cli.output import print_table, say, text
from netsecgame.errors import InputError, suggest
from netsecgame.game.moves import Verb
from netsecgame.scenario.loading import DEFAULT_SCENARIO, load_scenario, shipped_scenarios
from netsecgame.scenario.model import NONE, Scenario

if TYPE_CHECKING:
    from netsecgame.analysis.reachability import Finding

UNWINNABLE = 1


def add_arguments(parser: Parser) -> None:
    parser.usage = "nsg scenario list|show|check [NAME|FILE] [options]"
    add = parser.add_argument
    add("action", help="list the shipped ones; show one; check whether one can be won")
    add("name", nargs="?", help=f"a shipped name or a file ({DEFAULT_SCENARIO})")
    add("--scenario", metavar="NAME|FILE", help="the same, as a flag")
    add("--yaml", action="store_true", help="show: print it whole, as a file to start from")
    add("--seed", type=natural, default=0, metavar="N", help="check: for random goals (0)")


def run(options: argparse.Namespace) -> int:
    actions = ("list", "show", "check")
    if options.action not in actions:
        raise InputError(f"unknown action {options.action!r}; {suggest(options.action, actions)}")
    if options.name and options.scenario:
        raise InputError("two scenarios are named; drop one")
    if options.yaml and (options.json or options.action != "show"):
        raise InputError("--yaml goes with `show`, and without --json; drop one")
    if options.action == "list":
        return _list(options.json)
    scenario = load_scenario(options.name or options.scenario or DEFAULT_SCENARIO)
    if options.action == "check":
        return _check(scenario, options.seed, options.json)
    if options.json:
        output.print_json({"name": scenario.name} | scenario.as_dict())
    elif options.yaml:
        print(scenario.as_yaml(), end="")
    else:
        _show(scenario)
    return 0


def _list(as_json: bool) -> int:
    rows = [
        {
            "name": scenario.name,
            "hosts": len({host.machine for host in scenario.hosts}),
            "networks": len(scenario.spec.networks),
            "sensors": len(scenario.spec.sensors),
            "description": scenario.spec.description,
        }
        for scenario in map(load_scenario, shipped_scenarios())
    ]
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


def _check(scenario: Scenario, seed: int, as_json: bool) -> int:
    from netsecgame.analysis.reachability import check
    from netsecgame.game import match
    from netsecgame.game.narration import narrate

    if not match.is_compiled():
        output.notice("compiling the rules, which takes some 10 seconds, once")
    findings = check(scenario, seed)
    if not scenario.spec.max_steps:
        output.notice("max_steps is 0, which `nsg train` refuses; set a limit")
    if all(f.route and f.route[0].verb == Verb.Wait for f in findings):
        output.notice("the goal is already met at the start")
    troubled = [finding for finding in findings if finding.obstacle]
    shown = (troubled or findings)[0]
    route = [narrate(scenario, move) for move in shown.route or ()]
    start = [scenario.hosts[host].name for host in shown.start]
    hops = _hops(scenario, shown)
    reachable = all(finding.route for finding in findings)
    if as_json:
        output.print_json(
            {"scenario": scenario.name, "reachable": reachable, "obstacle": shown.obstacle or None}
            | {"starts": len(findings), "starts_with_obstacles": len(troubled)}
            | {"start": start, "path": hops, "route": route}
        )
        return UNWINNABLE if troubled else 0
    verdict = "the goal can be reached" if reachable else "the goal cannot be reached"
    if troubled:
        share = f" ({len(troubled)} of {len(findings)} starts)" if len(findings) > 1 else ""
        verdict += f", but not by the learner{share}" if reachable else share
    say(text(scenario.name, "bold"), ": ", text(verdict, "red" if troubled else "green"))
    say(f"From {', '.join(start)}", f": {shown.obstacle}" if troubled else "")
    if route:
        say()
        say(text("Path", "bold"))
        for source, targets in hops.items():
            say(f"      {source} -> {', '.join(targets)}")
        say()
        say(
            text("Route", "bold"),
            f", played by the rules with no defender: won at step {len(route)}",
        )
        output.print_steps((move, 1) for move in route)
        say(
            text(
                "It knows which hosts to pick. A learner must search, and needs steps to spare.",
                "dim",
            )
        )
    return UNWINNABLE if troubled else 0


def _hops(scenario: Scenario, finding: "Finding") -> dict[str, list[str]]:
    """The edges of the attack graph that the route uses, by their source."""
    hops = defaultdict(list)
    edges = dict.fromkeys((move.source, move.target) for move in finding.route or ())
    for source, target in edges:
        if target not in (NONE, source):
            hops[scenario.hosts[source].name].append(scenario.hosts[target].name)
    return hops
