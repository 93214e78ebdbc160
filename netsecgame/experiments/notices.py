"""What a user should hear about a scenario and its defender before they are played."""

from collections.abc import Iterator

from netsecgame.attack.arena import Arena

_MOST_NOTICES = 3  # about the networks of a pool


def arena_notices(arena: Arena) -> Iterator[str]:
    scenario, strategy = arena.scenario, arena.defender.strategy
    reads_reports = strategy.name not in ("none", "threshold")
    if reads_reports and not (scenario.spec.sensors and scenario.spec.events):
        yield (
            f"{scenario.name} lacks sensors or events, so the defender sees no attack; "
            "`extends: parts/monitoring` adds some"
        )
    if arena.defender.stepped:
        yield f"{strategy.name} is stepped from Python, some 50 times slower than a function"


def pool_notices(arenas: list[Arena]) -> list[str]:
    notices = list(dict.fromkeys(notice for arena in arenas for notice in arena_notices(arena)))
    if len(notices) > _MOST_NOTICES:
        notices[_MOST_NOTICES:] = [f"and {len(notices) - _MOST_NOTICES} more such notes"]
    return notices
