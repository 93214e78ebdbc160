"""What an attacker who knows the network can usefully do, with what each move needs and gains.

It need not scan: the rules let it aim at a host that it has not found.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from netsecgame.analysis.bounds import Facts, Problem, Step
from netsecgame.analysis.openings import likeness
from netsecgame.attack.script import Opening
from netsecgame.game.layout import LOGFILE_ITEM
from netsecgame.game.match import Match
from netsecgame.game.moves import Move, Verb
from netsecgame.scenario.model import NONE, Fact, FactKind

_EVERY_ADDRESS = (0, 2**32 - 1)


class _Option(NamedTuple):
    move: Move
    needs: frozenset[Hashable]
    gains: frozenset[Hashable]
    loses: frozenset[Hashable] = frozenset()


def problem_of(match: Match, opening: Opening, apart: bool) -> Problem:
    """Facts are numbered, and those that nothing asks for are left out.

    With `apart`, no host stands in for those that are like it.
    """
    options = _Options(match, opening, apart)
    listed = list(options.steps())
    asked = dict.fromkeys([*opening.goal, *(fact for each in listed for fact in each.needs)])
    numbers = {fact: number for number, fact in enumerate(asked)}

    def numbered(facts: Iterable[Hashable]) -> Facts:
        return frozenset(numbers[fact] for fact in facts if fact in numbers)

    steps = [Step(move, *map(numbered, facts)) for move, *facts in listed]
    return Problem(steps, numbered(options.start), numbered(opening.goal))


def _control(*hosts: int) -> frozenset[Hashable]:
    return frozenset(Fact(FactKind.CONTROL, host) for host in hosts)


def _listing(kind: FactKind, host: int, subjects: list[int]) -> frozenset[Hashable]:
    """Knowing these, and so knowing any at all."""
    return frozenset(Fact(kind, host, subject) for subject in (*subjects, NONE))


class _Options:
    def __init__(self, match: Match, opening: Opening, apart: bool) -> None:
        self.match, self.hosts, self.goal = match, match.scenario.hosts, opening.goal
        self.items = sorted({f.subject for f in self.goal if f.kind == FactKind.DATA} - {NONE})
        listed = (f for f in opening.start if f.kind in (FactKind.SERVICE, FactKind.DATA))
        self.start = frozenset([*opening.start, *(f._replace(subject=NONE) for f in listed)])
        # One host stands for all that are like it, and by choice one that must be taken anyway.
        alike = match.scenario.labels if apart else likeness(match, opening.start, self.goal)
        taken = [f.host for f in self.goal if f.kind in (FactKind.CONTROL, FactKind.DATA)]
        examples = {alike[host]: host for host in [*reversed(range(len(self.hosts))), *taken]}
        holders = (fact.host for fact in self.goal if fact.kind == FactKind.DATA)
        self.sources = sorted({*examples.values(), *holders})
        self.named = {fact.host for fact in self.goal} - {NONE}
        self.targets = sorted({*self.sources, *self.named})

    def steps(self) -> Iterator[_Option]:
        sources = set(self.sources)
        for target in self.targets:
            for source in self.sources if target in sources else [*self.sources, target]:
                if self.match.reaches(source, target):
                    yield from self._probes(source, target)
                    yield from self._exploits(source, target)
                    if target in sources:
                        yield from self._searches(source, target)
                        yield from self._copies(source, target)
        yield from self._scans()

    def _probes(self, source: int, target: int) -> Iterator[_Option]:
        host, services = self.hosts[target], self.match.scenario.services
        move = Move(Verb.FindServices.value, source, target)
        heard = self.start.intersection(_listing(FactKind.SERVICE, target, [*range(len(services))]))
        found: set[Hashable] = {Fact(FactKind.HOST, target)}
        if self.start.isdisjoint(found):
            found.add(Fact(FactKind.NETWORK, NONE, host.zone))
        remote = [service for service in host.services if not services[service].is_local]
        for needs, visible in (
            (_control(source), remote),
            (_control(source, target), host.services),
        ):
            # From inside it shows more, but no more that could lead in.
            if visible and (visible is remote or target in self.named):
                seen = _listing(FactKind.SERVICE, target, list(visible))
                yield _Option(move, needs, seen | found, loses=heard - seen)

    def _exploits(self, source: int, target: int) -> Iterator[_Option]:
        gains = _control(target) | {Fact(FactKind.NETWORK, NONE, self.hosts[target].zone)}
        for service in self.hosts[target].services if source != target else ():
            needs = _control(source) | {Fact(FactKind.SERVICE, target, service)}
            yield _Option(Move(Verb.ExploitService.value, source, target, service), needs, gains)

    def _searches(self, source: int, target: int) -> Iterator[_Option]:
        move, needs = Move(Verb.FindData.value, source, target), _control(source, target)
        native = [item for item in self.items if self._is_native(target, item)]
        gains = _listing(FactKind.DATA, target, native)
        if native or Fact(FactKind.DATA, target) in self.goal:
            yield _Option(move, needs, gains)
        if self.match.scenario.labels[target] != self.hosts[target].name:
            # What is copied to one address of a machine can be found at its others.
            for item in set(self.items).difference(native):
                copied = {Fact(FactKind.DATA, target, item)}
                yield _Option(move, needs | {self._copied(target, item)}, gains | copied)

    def _copies(self, source: int, target: int) -> Iterator[_Option]:
        for item in self.items if source != target else ():
            known = Fact(FactKind.DATA, source, item)
            needs = _control(source, target) | {known}
            if known in self.start and not self._is_native(source, item):
                needs |= {self._copied(source, item)}
            gains = _listing(FactKind.DATA, target, [item]) | {self._copied(target, item)}
            yield _Option(Move(Verb.ExfiltrateData.value, source, target, item), needs, gains)

    def _scans(self) -> Iterator[_Option]:
        wanted = [fact.host for fact in self.goal if fact.kind == FactKind.HOST]
        ranges = {_EVERY_ADDRESS: list(wanted)} if wanted else {}
        for host in (host for host in wanted if self.hosts[host].zone != NONE):
            zone = self.match.scenario.zones[self.hosts[host].zone]
            for addresses in (zone.network.bounds(), (int(self.hosts[host].ip),) * 2):
                ranges.setdefault(addresses, []).append(host)
        for source in self.sources:
            for addresses, hosts in ranges.items():
                if found := [host for host in hosts if self.match.reaches(source, host)]:
                    move = Move(Verb.ScanNetwork.value, source, NONE, NONE, *addresses)
                    gains = frozenset(Fact(FactKind.HOST, host) for host in found)
                    yield _Option(move, _control(source), gains)

    def _is_native(self, host: int, item: int) -> bool:
        return item == LOGFILE_ITEM or item in self.hosts[host].items

    def _copied(self, host: int, item: int) -> Hashable:
        return self.hosts[host].machine, item
