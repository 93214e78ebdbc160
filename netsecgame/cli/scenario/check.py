"""`nsg scenario check`: whether the goal can be reached, and the blind spots."""

import argparse
from typing import TYPE_CHECKING, Any

from rich.text import Text

from netsecgame.cli import output
from netsecgame.cli.arguments import Parser, natural
from netsecgame.cli.output import say, text
from netsecgame.cli.scenario import shared
from netsecgame.scenario.model import Scenario

if TYPE_CHECKING:
    from netsecgame.analysis.blind_spots import Weakness

UNWINNABLE = 1
_ZONES_SHOWN = 8
_LINES_A_ZONE = 10


def add_arguments(parser: Parser) -> None:
    shared.add_scenario(parser)
    words = "one seed gives one result (0)"
    parser.add_argument("--seed", type=natural, default=0, metavar="N", help=words)


def run(options: argparse.Namespace) -> int:
    from netsecgame.cli.progress import watch
    from netsecgame.experiments.checking import check_scenario

    found = watch(check_scenario, shared.named_scenario(options), seed=options.seed)
    if options.json:
        output.print_json(found.as_dict())
    else:
        _print_verdict(found.reach)
        if found.reach["route"]:
            _print_route(found.reach)
        if found.weaknesses is not None:
            _print_weaknesses(found.scenario, found.weaknesses)
    return UNWINNABLE if found.reach["starts_with_obstacles"] else 0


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


def _print_weaknesses(scenario: Scenario, weaknesses: "list[Weakness]") -> None:
    from netsecgame.analysis.blind_spots import group_by_zones
    from netsecgame.analysis.flaws import listed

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
