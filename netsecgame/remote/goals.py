"""What to go for on a server, which tells its players the goal only in words."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from netsecgame.game.api import ADDRESS
from netsecgame.game_components import IP, AgentRole, Data, GameState
from netsecgame.scenario.model import NONE, RANDOM, FactKind, Host, Scenario


class Aim(NamedTuple):
    kind: FactKind
    host: IP
    item: Data | None = None  # Where data is asked for, None makes every item a candidate.


def aims(task: Scenario | None, start: GameState, description: str) -> list[Aim]:
    """The `task`'s goal at this episode's addresses; with no task, any data to the way out."""
    named = [IP(address) for address in ADDRESS.findall(description)]
    if task is None:
        own = sorted(start.controlled_hosts)
        outside = [ip for ip in own if not ip.is_private()]
        mentioned = [ip for ip in own if ip in named]
        return [Aim(FactKind.DATA, ip) for ip in mentioned or outside or own]
    # The server keeps the addresses in its description up to date.
    written = [IP(address) for address in ADDRESS.findall(task.spec.goal.description)]
    told = dict(zip(written, named, strict=True)) if len(written) == len(named) else {}
    found = []
    for kind, number, subject in task.tasks[AgentRole.Attacker].goal or ():
        if number not in (NONE, RANDOM):  # What the server draws, it keeps to itself.
            host = task.hosts[number]
            item = task.items[subject] if kind == FactKind.DATA and subject >= 0 else None
            known = told.get(host.ip)
            ip = known if known and _may_be(task, host, known) else _moved(task, host, start)
            found.append(Aim(kind, ip, item))
    return found


def _moved(task: Scenario, host: Host, start: GameState) -> IP:
    """Hosts move with their networks, so the start shows how far. No move is the likeliest."""
    votes = Counter(_shifts(task, host, start))
    shift = max(votes, key=lambda shift: (votes[shift], -abs(shift)), default=0)
    return IP.from_int((int(host.ip) + shift) % 2**32)


def _shifts(task: Scenario, host: Host, start: GameState) -> Iterator[int]:
    """How far each host of the task's start that moves along with `host` could have moved."""
    starters = {fact.host for fact in task.tasks[AgentRole.Attacker].start} - {NONE}
    if RANDOM in starters:
        starters = starters - {RANDOM} | set(task.random_start)
    private = host.ip.is_private()
    for starter in (task.hosts[number] for number in starters):
        if starter.ip.is_private() if private else starter.zone == host.zone:
            for ip in start.known_hosts:
                if _may_be(task, starter, ip):
                    yield int(ip) - int(starter.ip)


def _may_be(task: Scenario, host: Host, ip: IP) -> bool:
    """A host keeps its side of the firewall, and its offset within its network."""
    size = 2**32 if host.zone == NONE else 2 ** (32 - task.zones[host.zone].network.mask)
    return (int(ip) - int(host.ip)) % size == 0 and ip.is_private() == host.ip.is_private()
