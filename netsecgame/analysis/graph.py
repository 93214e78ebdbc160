"""Who can reach whom, found by taking every host that the real rules allow."""

from typing import Any, TypeAlias

import networkx as nx

from netsecgame.game.layout import is_private_host
from netsecgame.game.match import Match
from netsecgame.game.moves import Move, Verb
from netsecgame.primitives import bits
from netsecgame.scenario.model import NONE

# Nodes are hosts, and firewall groups as ("group", number). A host that can be taken leads to its
# group, and a group to all that it reaches: an edge for each pair of hosts would not scale.
AttackGraph: TypeAlias = "nx.DiGraph[Any]"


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
        real = set(self.match.scenario.hosts[target].services)
        if not real.intersection(bits.members(self.knowledge.services[target])):
            self.play(Verb.FindServices, source, target)
        if usable := real.intersection(bits.members(self.knowledge.services[target])):
            self.play(Verb.ExploitService, source, target, min(usable))

    def controls(self, host: int) -> bool:
        return bool(self.knowledge.hosts["controlled"][host])

    def footholds(self) -> list[int]:
        return self.knowledge.hosts["controlled"].nonzero()[0].tolist()  # type: ignore[no-any-return]

    def _play(self, move: Move) -> None:
        self.moves.append(move)
        self.match.play(0, move)


def explore(match: Match, unrestricted: bool) -> AttackGraph:
    """Take all that can be taken in the episode just begun.

    Unless `unrestricted`, keep to what the learner may do: aim only at what is known, and never
    from a public host at a private one.
    """
    intruder, names = Intruder(match), match.layout.names
    graph: AttackGraph = nx.DiGraph()
    rumours = set(
        (intruder.knowledge.hosts["known"] | intruder.knowledge.services.any(1)).nonzero()[0]
    )
    private = [zone.network.is_private() for zone in match.scenario.zones]
    zones = [index for index, zone in enumerate(match.scenario.zones) if zone.name]
    sources: dict[tuple[str, int, bool], int] = {}
    done: set[tuple[Any, int, bool]] = set()
    progress = -1
    while progress < (progress := len(done) + len(intruder.footholds())):
        for host in intruder.footholds():
            group = ("group", int(match.layout.hosts["group"][host]), is_private_host(names, host))
            graph.add_edge(host, group)
            sources.setdefault(group, host)
        for group, source in sources.items():
            for zone in zones:
                known = unrestricted or bool(intruder.knowledge.zones[zone])
                if (group, zone, known) in done or not (
                    unrestricted or group[2] or not private[zone]
                ):
                    continue
                done.add((group, zone, known))
                for target in intruder.scan(source, zone):
                    if known or target in rumours:
                        graph.add_edge(group, target)
                        if not intruder.controls(target):
                            intruder.exploit(source, target)
    return graph
