"""Can the goal be reached? Plan a route on the attack graph, then play it by the real rules."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import networkx as nx
import numpy as np

from netsecgame.analysis.graph import AttackGraph, Intruder, explore
from netsecgame.game import episode
from netsecgame.game.match import Match
from netsecgame.game.moves import Move, Outcome, Verb
from netsecgame.game_components import AgentRole
from netsecgame.primitives import bits
from netsecgame.primitives.records import Record
from netsecgame.scenario.model import NONE, RANDOM, FactKind, Scenario

DRAWS = 20  # of a goal or start that is random in more than its host


@dataclass(frozen=True)
class Finding:
    """The result for one start."""

    start: list[int]
    graph: AttackGraph
    route: list[Move] | None
    obstacle: str = ""  # why the learner cannot win; a route beside it is closed to the learner


class _BlockedError(Exception):
    """Its message says what stands in the way."""


def check(scenario: Scenario, seed: int = 0) -> list[Finding]:
    """One finding for each start that the firewall tells apart from the others."""
    match = Match(scenario, "none", [AgentRole.Attacker])
    match.players[0].seat.max_steps = 0
    limit = scenario.spec.max_steps
    findings = []
    for draw in _draws(match, seed):
        finding = _examine(match, draw, unrestricted=False)
        if finding.route is None and (other := _examine(match, draw, unrestricted=True)).route:
            finding = Finding(
                other.start, other.graph, other.route, _why_closed(match, draw, other)
            )
        elif finding.route and 0 < limit < len(finding.route):
            obstacle = f"the route takes {len(finding.route)} steps; raise max_steps from {limit}"
            finding = Finding(finding.start, finding.graph, finding.route, obstacle)
        findings.append(finding)
    return findings


def _draws(match: Match, seed: int) -> Iterator[list[int]]:
    """Fix the player's random start host in turn, and give seeds for whatever else is random."""
    player = match.players[0]
    drawn = (player.start["host"] == RANDOM) & (player.start["kind"] == FactKind.CONTROL)
    candidates = match.layout.random_start.tolist()[::-1] if drawn.any() else [0]
    for host in sorted({match.layout.hosts["group"][host]: host for host in candidates}.values()):
        player.start["host"][drawn] = host
        facts = np.concatenate([player.start, player.goal])
        varies = RANDOM in facts["host"] or RANDOM in facts["subject"]
        yield from ([seed, host, draw] for draw in range(DRAWS if varies else 1))


def _begin(match: Match, draw: list[int]) -> Intruder:
    match.seed(np.random.default_rng(draw))
    match.begin()
    return Intruder(match)


def _examine(match: Match, draw: list[int], unrestricted: bool) -> Finding:
    start = _begin(match, draw).footholds()
    graph = explore(match, unrestricted)
    planner = _Planner(_begin(match, draw), graph)
    try:
        return Finding(start, graph, planner.route())
    except _BlockedError as obstacle:
        return Finding(start, graph, None, str(obstacle))


def _why_closed(match: Match, draw: list[int], finding: Finding) -> str:
    known, scenario = _begin(match, draw).knowledge.zones, match.scenario
    targets = (move.target for move in finding.route or () if move.target != NONE)
    zones = [scenario.hosts[host].zone for host in targets]
    zones += [fact.subject for fact in match.players[0].goal if fact.kind == FactKind.NETWORK]
    scanned = {move.first_address for move in finding.route or ()}
    zones += np.flatnonzero(
        np.isin(match.layout.names.zones["first_address"], list(scanned))
    ).tolist()
    if unknown := dict.fromkeys(scenario.zones[zone].name for zone in zones if not known[zone]):
        return f"the attacker never hears of {', '.join(unknown)}; add to start.known_networks"
    return "it takes a move from a public host at a private one; start on a private host"


class _Planner:
    """Goes after one fact of the goal at a time, by the fewest hops."""

    def __init__(self, intruder: Intruder, graph: AttackGraph) -> None:
        self.intruder = intruder
        self.graph = graph
        self.match = intruder.match
        self.hosts = self.match.scenario.hosts

    def route(self) -> list[Move]:
        for fact in self.intruder.knowledge.goal:
            if not self._holds(fact):
                self._achieve(fact)
        if not self.intruder.moves:
            self.intruder.play(Verb.Wait, NONE, NONE)
        if self.match.outcome(0) != Outcome.WON:
            raise _BlockedError(
                "the goal names a service or network that cannot be found; check it"
            )
        return self.intruder.moves

    def _holds(self, fact: Record) -> bool:
        return episode.knows(self.match.layout, self.match.world, self.intruder.knowledge, fact)

    def _achieve(self, fact: Record) -> None:
        host, subject = int(fact.host), int(fact.subject)
        if fact.kind == FactKind.NETWORK:
            self._take_nearest(i for i, other in enumerate(self.hosts) if other.zone == subject)
        elif fact.kind == FactKind.HOST:
            self._approach(host)
        elif fact.kind == FactKind.CONTROL:
            self._take(host)
        elif fact.kind == FactKind.SERVICE:
            self.intruder.play(Verb.FindServices, self._approach(host), host)
            if not self._holds(fact):
                self._take(host)
                self.intruder.play(Verb.FindServices, host, host)
        elif subject == NONE or self._has(host, subject):
            self._take(host)
            self.intruder.play(Verb.FindData, host, host)
        else:
            self._deliver(subject, host)

    def _has(self, host: int, item: int) -> bool:
        return bits.has(self.match.world.items[self.hosts[host].machine], item)

    def _deliver(self, item: int, destination: int) -> None:
        name = self.match.scenario.items[item].id
        holders = [host for host in range(len(self.hosts)) if self._has(host, item)]
        if not holders:
            raise _BlockedError(f"no host holds {name}; add it to one")
        self._take(destination)
        leads_there = nx.ancestors(self.graph, destination)
        holder = self._take_nearest([host for host in holders if host in leads_there] or holders)
        if holder not in leads_there:
            raise _BlockedError(
                f"{name} cannot get from {self.hosts[holder].name} to "
                f"{self.hosts[destination].name}; allow that in the firewall"
            )
        if not bits.has(self.intruder.knowledge.items[holder], item):
            self.intruder.play(Verb.FindData, holder, holder)
        for source, target in itertools.pairwise(
            nx.shortest_path(self.graph, holder, destination)[::2]
        ):
            self._take(target)
            self.intruder.play(Verb.ExfiltrateData, source, target, item)

    def _take_nearest(self, candidates: Iterable[int]) -> int:
        wanted = set(candidates)
        if not wanted:
            raise _BlockedError("the goal names a network without hosts; check it")
        nodes = itertools.chain(*nx.bfs_layers(self.graph, self.intruder.footholds()))
        host = next((n for n in nodes if n in wanted and self.graph.out_degree(n)), min(wanted))
        self._take(host)
        return host  # type: ignore[no-any-return]

    def _take(self, host: int) -> None:
        if not self.intruder.controls(host):
            self.intruder.exploit(self._approach(host), host)
        if not self.intruder.controls(host):
            raise _BlockedError(f"{self.hosts[host].name} shows no service to exploit; give it one")

    def _approach(self, host: int) -> int:
        """Take a host from which `host` is reached, make `host` known, and return the former."""
        if self.intruder.controls(host):
            return host
        if host not in self.graph:
            problem = f"no host that the attacker can take reaches {self.hosts[host].name}"
            raise _BlockedError(f"{problem}; allow that in the firewall")
        _, path = nx.multi_source_dijkstra(self.graph, self.intruder.footholds(), host)
        for source, target in itertools.pairwise(path[::2]):
            if not self.intruder.knowledge.hosts["known"][target]:
                self.intruder.scan(source, self.hosts[target].zone)
            if target != host:
                self.intruder.exploit(source, target)
        return source  # type: ignore[no-any-return]
