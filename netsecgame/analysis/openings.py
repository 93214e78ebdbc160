"""The ways in which an episode can begin, with hosts that are alike counted as one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from netsecgame.attack.script import Opening
from netsecgame.game.match import Match
from netsecgame.game.state import FACT
from netsecgame.primitives import bits
from netsecgame.primitives.records import where
from netsecgame.scenario.model import NONE, RANDOM, Fact, FactKind

DRAWS = 40  # of a goal or start that is random in more than the host to start on


def likeness(match: Match, start: Iterable[Fact], goal: Iterable[Fact]) -> list[Hashable]:
    """By host, a value that it shares with those that serve an attacker equally well."""
    scenario, groups = match.scenario, match.layout.hosts["group"].tolist()
    known = defaultdict(set)
    for fact in start:
        known[fact.host].add((fact.kind, fact.subject))
    wanted = {fact.subject for fact in goal if fact.kind == FactKind.DATA}
    return [
        (
            (group, host.ip.is_private(), post, host.services),
            frozenset(wanted.intersection(host.items)),
            frozenset(known.get(index, ())),
            label if label != host.name else None,  # It shares its data with other addresses.
        )
        for index, (host, group, post, label) in enumerate(
            zip(scenario.hosts, groups, match.defender.posts, scenario.labels, strict=True)
        )
    ]


def openings(match: Match, seed: int, every_start: bool = False) -> list[Opening]:
    """Exact where only the starting host is random, and otherwise a sample.

    With `every_start`, starting hosts that are alike do not stand in for one another.
    """
    player = match.players[0]
    start, goal = (tuple(map(Fact._make, facts.tolist())) for facts in (player.start, player.goal))
    random_host = Fact(FactKind.CONTROL, RANDOM)
    varies = any(RANDOM in f[1:] for f in (*start, *goal) if f != random_host or f in goal)
    if varies or (every_start and len(set(match.scenario.random_start)) > DRAWS):
        match.seed(seed)
        drawn = Counter(_begin(match) for _ in range(DRAWS))
        return [Opening(count / DRAWS, *facts) for facts, count in drawn.items()]
    if random_host not in start:
        return [Opening(1, *_begin(match))]
    alike, named = likeness(match, start, goal), {fact.host for fact in goal}
    groups = defaultdict(list)
    for host in match.scenario.random_start:
        groups[host if every_start or host in named else alike[host]].append(host)
    found = []
    for hosts in groups.values():
        fixed = tuple(
            fact._replace(host=hosts[0]) if fact == random_host else fact for fact in start
        )
        seat(match, Opening(1, fixed, goal))
        found.append(Opening(len(hosts) / len(match.scenario.random_start), *_begin(match)))
    return found


def seat(match: Match, opening: Opening) -> None:
    """Make every episode of the match open so."""
    start, goal = (np.array(list(facts), FACT) for facts in (opening.start, opening.goal))
    match.players[0] = match.players[0]._replace(start=start, goal=goal)


def _begin(match: Match) -> tuple[tuple[Fact, ...], tuple[Fact, ...]]:
    """All that the player knows as a new episode begins, and its goal."""
    match.begin()
    knowledge = match.players[0].knowledge
    start = [Fact(FactKind.NETWORK, NONE, zone) for zone in where(knowledge.zones)]
    for kind, field in ((FactKind.HOST, "known"), (FactKind.CONTROL, "controlled")):
        start += [Fact(kind, host) for host in where(knowledge.hosts[field])]
    for kind, rows in ((FactKind.SERVICE, knowledge.services), (FactKind.DATA, knowledge.items)):
        for host in where(rows.any(axis=1)):
            start += [Fact(kind, host, subject) for subject in bits.members(rows[host])]
    return tuple(start), tuple(map(Fact._make, knowledge.goal.tolist()))
