"""Can the goal be reached? From each start, explore the network and then play a route to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from netsecgame.analysis.graph import Intruder, explore
from netsecgame.analysis.planner import BlockedError, Planner
from netsecgame.game.match import Match
from netsecgame.game.moves import Move
from netsecgame.game_components import AgentRole
from netsecgame.scenario.model import NONE, RANDOM, FactKind, Scenario

DRAWS = 20  # of a goal or start that is random in more than its host


@dataclass(frozen=True)
class Finding:
    """The result for one start."""

    start: list[int]
    route: list[Move] | None
    obstacle: str = ""  # why the learner cannot win; a route beside it is closed to the learner


def check(scenario: Scenario, seed: int = 0) -> list[Finding]:
    """One finding for each start that the firewall tells apart from the others."""
    match = Match(scenario, "none", [AgentRole.Attacker])
    match.players[0].seat.max_steps = 0
    return [examine(match, draw) for draw in _draws(match, seed)]


def examine(match: Match, draw: int) -> Finding:
    """The episode that `draw` seeds, in a match with no defender and no step limit."""
    finding, limit = _examine(match, draw, unrestricted=False), match.scenario.spec.max_steps
    if finding.route is None:
        finding = _examine(match, draw, unrestricted=True)
        if finding.route:
            return replace(finding, obstacle=_why_closed(match, draw, finding.route))
    elif 0 < limit < len(finding.route):
        obstacle = f"the route takes {len(finding.route)} steps; raise max_steps from {limit}"
        return replace(finding, obstacle=obstacle)
    return finding


def _draws(match: Match, seed: int) -> Iterator[int]:
    """Fix the player's random start host in turn, and give seeds for whatever else is random."""
    player = match.players[0]
    drawn = (player.start["host"] == RANDOM) & (player.start["kind"] == FactKind.CONTROL)
    candidates = match.layout.random_start.tolist()[::-1] if drawn.any() else [0]
    for host in sorted({match.layout.hosts["group"][host]: host for host in candidates}.values()):
        player.start["host"][drawn] = host
        facts = np.concatenate([player.start, player.goal])
        varies = RANDOM in facts["host"] or RANDOM in facts["subject"]
        yield from range(seed * DRAWS, seed * DRAWS + (DRAWS if varies else 1))


def _begin(match: Match, draw: int) -> Intruder:
    match.seed(draw)
    match.begin()
    return Intruder(match)


def _examine(match: Match, draw: int, unrestricted: bool) -> Finding:
    start = _begin(match, draw).footholds()
    graph = explore(match, unrestricted)
    planner = Planner(_begin(match, draw), graph)
    try:
        return Finding(start, planner.route())
    except BlockedError as obstacle:
        return Finding(start, None, str(obstacle))


def _why_closed(match: Match, draw: int, route: list[Move]) -> str:
    """Why the learner cannot follow a route that the rules allow."""
    scenario, knowledge = match.scenario, _begin(match, draw).knowledge
    goal_hosts = knowledge.goal["host"].tolist()
    hosts = [host for host in (*(move.target for move in route), *goal_hosts) if host != NONE]
    zones = dict.fromkeys(scenario.hosts[host].zone for host in hosts)
    if unknown := [scenario.zones[zone].name for zone in zones if not knowledge.zones[zone]]:
        return f"the attacker never hears of {', '.join(unknown)}; add to start.known_networks"
    return "it takes a move from a public host at a private one; start on a private host"
