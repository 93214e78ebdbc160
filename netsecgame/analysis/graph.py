"""Who can reach whom, found by taking every host that the real rules allow."""

import itertools
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from netsecgame.game.match import Match
from netsecgame.game.moves import Move, Verb
from netsecgame.primitives import bits
from netsecgame.primitives.records import where
from netsecgame.scenario.model import NONE

# A host that can be taken leads to its `Vantage`, and that to every host that it reaches: an edge
# for each pair of hosts would not scale.
AttackGraph: TypeAlias = "nx.DiGraph[Any]"


class Vantage(NamedTuple):
    """Hosts from which the same others can be attacked."""

    firewall_group: int
    private: bool


class Intruder:
    """Plays the attacker of an undefended match, and keeps its moves."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.knowledge = match.players[0].knowledge
        self.moves: list[Move] = []

    def play(self, verb: Verb, source: int, target: int, subject: int = NONE) -> None:
        self._play(Move(verb.value, source, target, subject))

    def scan(self, source: int, zone: int) -> list[int]:
        addresses = self.match.layout.names.zones[zone].tolist()
        self._play(Move(Verb.ScanNetwork.value, source, NONE, NONE, *addresses))
        return self.match.logged()

    def exploit(self, source: int, target: int) -> None:
        """Take `target` if any of its services allows it."""
        if self.controls(target):
            return
        real = set(self.match.scenario.hosts[target].services)
        if not real.intersection(bits.members(self.knowledge.services[target])):
            self.play(Verb.FindServices, source, target)
        if usable := real.intersection(bits.members(self.knowledge.services[target])):
            self.play(Verb.ExploitService, source, target, min(usable))

    def controls(self, host: int) -> bool:
        return bool(self.knowledge.hosts["controlled"][host])

    def footholds(self) -> list[int]:
        return where(self.knowledge.hosts["controlled"])

    def _play(self, move: Move) -> None:
        self.moves.append(move)
        self.match.play(0, move)


def explore(match: Match, unrestricted: bool) -> AttackGraph:
    """Take all that can be taken in the episode just begun.

    Unless `unrestricted`, keep to what the learner may do: aim only at what is known, and never
    from a public host at a private one.
    """
    intruder, zones = Intruder(match), match.scenario.zones
    knowledge = intruder.knowledge
    rumours = set(where(knowledge.hosts["known"] | knowledge.services.any(axis=1)))
    private = [zone.network.is_private() for zone in zones]
    graph: AttackGraph = nx.DiGraph()
    sources: dict[Vantage, int] = {}
    scanned: set[tuple[Vantage, int, bool]] = set()
    while new_footholds := [h for h in intruder.footholds() if not graph.adj.get(h)]:
        for host in new_footholds:
            vantage = Vantage(
                int(match.layout.hosts["group"][host]), match.scenario.hosts[host].ip.is_private()
            )
            graph.add_edge(host, vantage)
            sources.setdefault(vantage, host)
        for vantage, zone in itertools.product(sources, range(len(zones))):
            known = unrestricted or bool(knowledge.zones[zone])
            allowed = unrestricted or vantage.private or not private[zone]
            if not (zones[zone].name and allowed) or (vantage, zone, known) in scanned:
                continue
            scanned.add((vantage, zone, known))
            for target in intruder.scan(sources[vantage], zone):
                if known or target in rumours:
                    graph.add_edge(vantage, target)
                    intruder.exploit(sources[vantage], target)
    return graph
