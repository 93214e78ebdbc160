"""The names of generated pools: `generated:HOSTS[-HOSTS][:COUNT][@FIRST_SEED]`."""

import re
from random import Random

from netsecgame.errors import InputError
from netsecgame.scenario.generator.kinds import FEWEST_HOSTS, MOST_HOSTS

PREFIX = "generated:"
USUAL_COUNT = 100  # for a range of sizes; one size alone means one network
MAX_NETWORKS = 1_000
MAX_POOL_HOSTS = 500_000

_NAME = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?(?::(\d{1,9}))?(?:@(\d{1,18}))?", re.ASCII)


def is_generated(source: object) -> bool:
    return isinstance(source, str) and source.casefold().startswith(PREFIX)


def generated_name(hosts: int, seed: int) -> str:
    return f"{PREFIX}{hosts}@{seed}"


def members(name: str) -> list[tuple[int, int]]:
    """The hosts and the seed of each network. A seed has one size, wherever its pool begins."""
    if not (match := _NAME.fullmatch(name[len(PREFIX) :])):
        raise InputError(
            f"{name}: not a pool's name; write {PREFIX}HOSTS[-HOSTS][:COUNT][@FIRST_SEED], "
            f"as in {PREFIX}30-100:50@1000"
        )
    fewest, most, first = int(match[1]), int(match[2] or match[1]), int(match[4] or 0)
    count = int(match[3] or (USUAL_COUNT if match[2] else 1))
    if not FEWEST_HOSTS <= fewest <= most <= MOST_HOSTS:
        raise InputError(
            f"{name}: networks have {FEWEST_HOSTS} to {MOST_HOSTS} hosts; "
            "give sizes within that, the smaller first"
        )
    room = min(MAX_NETWORKS, MAX_POOL_HOSTS // most)
    if not 1 <= count <= room:
        raise InputError(
            f"{name}: a pool holds 1 to {room} networks of up to {most} hosts; change the count"
        )
    seeds = range(first, first + count)
    return [(Random(f"size {seed}").randint(fewest, most), seed) for seed in seeds]
