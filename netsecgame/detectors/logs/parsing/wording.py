"""Tells wording from values, and splits the groups in which Drain took one for the other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from netsecgame.detectors.logs.parsing.phrases import ANY, Phrase

# So many different words at one place are values:
SEVERAL = 4  # if all else is equal, and that is at least `CONTEXT` words
MANY = 10  # if at least one word is
CONTEXT = 2
OUTCOMES = frozenset(
    """ok success successful succeeded done complete completed finished passed fail failed failure
    error warn warning fatal critical timeout granted denied allow allowed deny accept accepted
    reject rejected refused blocked dropped start started starting stop stopped stopping begin end
    paused resumed killed aborted up down on off open opened close closed enabled disabled
    connected disconnected login logout valid invalid""".split()  # noqa: SIM905
)
_NAMING = frozenset(("user", "username", "account", "host", "hostname"))
_VALUE = re.compile(r"<\*>|^[a-z_-]+[.@][a-z._-]+$|^(?:(?i:true|false|null)|nil|None)$")
_VERB_OR_CONSTANT = re.compile(r"\w{3}(?:ed|ing)$|^[A-Z_]{3,}$")
_AFTER_A_KEY = ("=", " =", '":', "':")
_BETWEEN_FIELDS = ("|", " | ", ",", ";")
_QUOTES = ("'", '"', "`")


@lru_cache(maxsize=2**16)
def is_value(word: str | None) -> bool:
    """Whether its own shape shows it."""
    return word is None or bool(_VALUE.search(word))


def is_outcome(word: str | None) -> bool:
    return word is not None and word.lower() in OUTCOMES


def may_be_a_name(word: str) -> bool:
    return word.islower() and not (is_outcome(word) or _VERB_OR_CONSTANT.search(word))


def is_slot(phrase: Phrase, place: int) -> bool:
    """Whether its surroundings announce a value: `key=x`, `a|x|b`, `'x'` or `user x`."""
    before, after = phrase.gaps[place : place + 2]
    if after.startswith(_AFTER_A_KEY):
        return False
    is_named = place > 0 and (phrase.words[place - 1] or "").lower() in _NAMING
    return (
        before.endswith(("=", " = "))
        or (before in _BETWEEN_FIELDS and after in (before, ""))
        or (before.endswith(_QUOTES) and after.startswith(_QUOTES))
        or (is_named and before in (" ", ":", ": "))
    )


def without_values(phrase: Phrase) -> Phrase:
    placed = enumerate(phrase.words)
    words = (ANY if is_value(word) or is_slot(phrase, place) else word for place, word in placed)
    return Phrase(phrase.gaps, tuple(words))


def split_by_wording(members: Sequence[Phrase]) -> Iterator[Sequence[Phrase]]:
    """Divide one of Drain's groups until, within each part, only values differ."""
    waiting = [members]
    while waiting:
        group = waiting.pop()
        place = _dividing_place(group) if len(group) > 1 else None
        if place is None:
            yield group
            continue
        parts = defaultdict(list)
        for phrase in group:
            word = phrase.words[place]
            parts[None if is_value(word) else word].append(phrase)
        waiting.extend(parts.values())


def _dividing_place(group: Sequence[Phrase]) -> int | None:
    """The place that is likeliest to hold wording, if any is."""
    columns = [set(words) for words in zip(*(phrase.words for phrase in group), strict=True)]
    context = sum(len(words) == 1 and not is_value(*words) for words in columns)
    doubtful = {}
    for place, words in enumerate(columns):
        if len(words) == 1 or all(map(is_value, words)):
            continue
        if _tells_what_happened(group[0], place, words):
            return place
        if not (is_slot(group[0], place) or (context and len(words) >= MANY)):
            doubtful[place] = words
    if not doubtful:
        return None
    place, words = min(doubtful.items(), key=lambda each: len(each[1]))
    # In a message that is mostly values, one fixed word says as much as two.
    is_anchored = context >= CONTEXT or (context and len(columns) > CONTEXT + 1)
    is_varied = len(words) >= SEVERAL or any(map(is_value, words))
    return None if len(doubtful) == 1 and is_anchored and is_varied else place


def _tells_what_happened(example: Phrase, place: int, words: set[str | None]) -> bool:
    """Whether the `words` found at `place` are keys, or a third of them outcomes or verbs."""
    if example.gaps[place + 1].startswith(_AFTER_A_KEY):
        return len(words) < MANY
    telling = set(filter(is_outcome, words))
    if not is_slot(example, place):
        telling.update(word for word in words if word and _VERB_OR_CONSTANT.search(word))
    return 3 * len(telling) >= len(words)
