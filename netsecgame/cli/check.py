"""What `nsg scenario check` prints: whether the goal can be reached, and the blind spots."""

from collections import defaultdict
from typing import Any

from rich.text import Text

from netsecgame.analysis.blind_spots import Weakness, find_blind_spots, group_by_zones
from netsecgame.analysis.flaws import listed
from netsecgame.analysis.reachability import Finding, check
from netsecgame.cli import output
from netsecgame.cli.output import say, text
from netsecgame.errors import InputError
from netsecgame.game import match
from netsecgame.game.moves import Verb
from netsecgame.game.narration import narrate
from netsecgame.scenario.model import NONE, Scenario

UNWINNABLE = 1
_ZONES_SHOWN = 8
_LINES_A_ZONE = 10


def run_check(scenario: Scenario, seed: int, as_json: bool) -> int:
    reach = _reach(scenario, seed)
    weaknesses = _weaknesses(scenario)
    if as_json:
        rows = None if weaknesses is None else [weakness.as_dict() for weakness in weaknesses]
        output.print_json(reach | {"blind_spots": rows})
    else:
        _print_verdict(reach)
        if reach["route"]:
            _print_route(reach)
        if weaknesses is not None:
            _print_weaknesses(scenario, weaknesses)
    return UNWINNABLE if reach["starts_with_obstacles"] else 0


def _reach(scenario: Scenario, seed: int) -> dict[str, Any]:
    if not match.is_compiled():
        output.notice("compiling the rules, which takes some 10 seconds, once")
    findings = check(scenario, seed)
    if not scenario.spec.max_steps:
        output.notice("max_steps is 0, which `nsg train` refuses; set a limit")
    if all(f.route and f.route[0].verb == Verb.Wait for f in findings):
        output.notice("the goal is already met at the start")
    troubled = [finding for finding in findings if finding.obstacle]
    shown = (troubled or findings)[0]
    return {
        "scenario": scenario.name,
        "reachable": all(finding.route for finding in findings),
        "obstacle": shown.obstacle or None,
        "starts": len(findings),
        "starts_with_obstacles": len(troubled),
        "start": [scenario.hosts[host].name for host in shown.start],
        "path": _hops(scenario, shown),
        "route": [narrate(scenario, move) for move in shown.route or ()],
    }


def _hops(scenario: Scenario, finding: Finding) -> dict[str, list[str]]:
    """The edges of the attack graph that the route uses, by their source."""
    hops = defaultdict(list)
    edges = dict.fromkeys((move.source, move.target) for move in finding.route or ())
    for source, target in edges:
        if target not in (NONE, source):
            hops[scenario.hosts[source].name].append(scenario.hosts[target].name)
    return hops


def _weaknesses(scenario: Scenario) -> list[Weakness] | None:
    try:
        return find_blind_spots(scenario)
    except InputError as error:  # Too hard to rank, which has no bearing on the goal.
        output.notice(f"blind spots are left out; {error}")
        return None


def _print_verdict(reach: dict[str, Any]) -> None:
    troubled, starts = reach["starts_with_obstacles"], reach["starts"]
    verdict = "the goal can be reached" if reach["reachable"] else "the goal cannot be reached"
    if troubled:
        share = f" ({troubled} of {starts} starts)" if starts > 1 else ""
        verdict += f", but not by the learner{share}" if reach["reachable"] else share
    say(text(reach["scenario"], "bold"), ": ", text(verdict, "red" if troubled else "green"))
    say(f"From {', '.join(reach['start'])}", f": {reach['obstacle']}" if troubled else "")


def _print_route(reach: dict[str, Any]) -> None:
    say()
    say(text("Path", "bold"))
    for source, targets in reach["path"].items():
        say(f"      {source} -> {', '.join(targets)}")
    say()
    steps = len(reach["route"])
    say(text("Route", "bold"), f", played by the rules with no defender: won at step {steps}")
    output.print_steps((move, 1) for move in reach["route"])
    say(
        text(
            "It knows which hosts to pick. A learner must search, and needs steps to spare.", "dim"
        )
    )


def _print_weaknesses(scenario: Scenario, weaknesses: list[Weakness]) -> None:
    say()
    heading = text("Blind spots", "bold")
    if not (scenario.spec.sensors and scenario.spec.events):
        say(heading, ": everywhere; a defender needs `events` and `sensors` to see anything")
        return
    blind = [weakness for weakness in weaknesses if weakness.blind]
    say(heading, " of the kappa defender: ", f"{len(blind):,}" if blind else "none")
    zones = group_by_zones(weaknesses)
    for lines, names in list(zones.items())[:_ZONES_SHOWN]:
        say("  ", text(listed(names), "bold"))
        for line in lines[:_LINES_A_ZONE]:
            _print_flaw(*line)
        if len(lines) > _LINES_A_ZONE:
            say(text(f"    and {len(lines) - _LINES_A_ZONE:,} more; --json has all", "dim"))
    if unshown := sum(map(len, list(zones.values())[_ZONES_SHOWN:])):
        say(text(f"  and {unshown:,} more zones; --json has all", "dim"))


def _print_flaw(events: str, where: str, why: str, cure: str) -> None:
    """Indented, also where it wraps."""
    line = text(events or "kappa", "yellow")
    line = Text.assemble(line, text(f" on {where}: {why}"), text(f"; {cure}", "dim"))
    screen = output.console()
    for number, part in enumerate(line.wrap(screen, screen.width - 8)):
        part.rstrip()
        say(" " * (8 if number else 4), part, screen=screen)
