"""Detection strategies. Each scores the reports on one host; a score above zero is an alarm."""

from collections.abc import Callable

from netsecgame.defense.posts import Post
from netsecgame.errors import InputError, suggest

Strategy = Callable[[frozenset[str], Post], float]


def never(reports: frozenset[str], post: Post) -> float:
    return 0


def any_report(reports: frozenset[str], post: Post) -> float:
    return len(reports)


def kappa(reports: frozenset[str], post: Post) -> float:
    """By how many ranks the best explanation beats every one without an attack."""
    return post.belief.attack_margin(reports)


STRATEGIES: dict[str, Strategy] = {"none": never, "any": any_report, "kappa": kappa}


def find_strategy(name: str) -> Strategy:
    if name.casefold() not in STRATEGIES:
        raise InputError(f"unknown defender {name!r}; {suggest(name, STRATEGIES)}")
    return STRATEGIES[name.casefold()]
