"""The moves that the attacker knows of and has not tried, grouped by concept action."""

from typing import NamedTuple

import numpy as np

from netsecgame.attack.vocabulary import ACTION_COUNT
from netsecgame.jit import inline
from netsecgame.primitives.bits import lowest_bit
from netsecgame.primitives.randomness import below
from netsecgame.primitives.records import Array, Record, new, record

ANY = -1
DISCARD = -1
# A full group takes no more. Only the leftovers of many footholds in a large network get there.
_MIN_GROUP_SIZE = 16_384

PLAN = record(verb=np.int64, source=np.int64, target=np.int64, subject=np.int64)
GROUPS = record(mask=np.int64, sizes=(np.int64, ACTION_COUNT))


class Agenda(NamedTuple):
    plans: Array  # [action, position] PLAN; the target of a scan is a zone
    groups: Record  # `mask` has a bit for each action with a plan


def new_agenda(hosts: int, zones: int) -> Agenda:
    # An odd length keeps the groups' first plans out of one another's cache lines.
    room = max(_MIN_GROUP_SIZE, 2 * hosts, zones) + 13
    return Agenda(np.zeros((ACTION_COUNT, room), PLAN), new(GROUPS))


@inline
def clear(agenda: Agenda) -> None:
    agenda.groups.mask = 0
    for action in range(ACTION_COUNT):
        agenda.groups.sizes[action] = 0


@inline
def add(agenda: Agenda, action: int, verb: int, source: int, target: int, subject: int) -> None:
    size = agenda.groups.sizes[action]
    if size < agenda.plans.shape[1]:
        plan = agenda.plans[action, size]
        plan.verb, plan.source, plan.target, plan.subject = verb, source, target, subject
        agenda.groups.sizes[action] = size + 1
        agenda.groups.mask |= 1 << action


@inline
def take(agenda: Agenda, action: int, stream: Record) -> tuple[int, int, int, int]:
    """Remove and return one plan of the group, each as likely as the next."""
    position = below(stream, agenda.groups.sizes[action])
    plan = agenda.plans[action, position]
    taken = plan.verb, plan.source, plan.target, plan.subject
    _remove(agenda, action, position)
    return taken


@inline
def regroup(
    agenda: Agenda, actions: int, into: int, source: int, target: int, subject: int
) -> None:
    """Move the plans that match, from the groups in the mask `actions`, `into` another or none."""
    actions &= agenda.groups.mask
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        for position in range(agenda.groups.sizes[action] - 1, -1, -1):
            plan = agenda.plans[action, position]
            if (
                _fits(plan.source, source)
                & _fits(plan.target, target)
                & _fits(plan.subject, subject)
            ):
                if into != DISCARD:
                    add(agenda, into, plan.verb, plan.source, plan.target, plan.subject)
                _remove(agenda, action, position)


@inline
def _fits(value: int, wanted: int) -> bool:
    return (wanted == ANY) | (value == wanted)


@inline
def _remove(agenda: Agenda, action: int, position: int) -> None:
    last = agenda.groups.sizes[action] - 1
    agenda.plans[action, position] = agenda.plans[action, last]
    agenda.groups.sizes[action] = last
    agenda.groups.mask &= ~((last == 0) << action)
