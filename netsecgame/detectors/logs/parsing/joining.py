"""Joins templates that differ only in the shape of a value, as `got []` and `got [<*>, <*>]` do."""

import re
from collections import defaultdict
from collections.abc import Sequence

from netsecgame.detectors.logs.parsing.phrases import ANY, split_at_punctuation
from netsecgame.detectors.logs.parsing.wording import CONTEXT, is_outcome, is_value, may_be_a_name

Outline = tuple[str | tuple[str, ...], ...]  # A piece as it is or, for a value, its plain words.


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth else ""
    return rf"[(\[{{](?:[^()\[\]{{}}]++{inner})*+[)\]}}]"


_NOT_THE_MESSAGE = "".join(f"(?<!{key}=)" for key in ("msg", "message", "event", "text", "log"))
_ENCLOSED = re.compile(rf"""{_bracketed(4)}|{_NOT_THE_MESSAGE}(?:(?<==)"[^"]*+"|\B'[^']*+'\B)""")
_PIECE = re.compile(rf'(?:{_ENCLOSED.pattern}|=(?=")|[^ =|,;])++|.')
_HOLDS_A_VALUE = re.compile(r"""<\*>|^(?:null|nil|None)$|\[\]|\{\}|\(\)|=".*"|^'.*'""")


def join_shapes(templates: Sequence[str]) -> list[tuple[int, str]]:
    """For each template, the number of its group and the group's text."""
    pieces = [_PIECE.findall(template) for template in templates]
    outlines = [_outline(each) for each in pieces]
    bare = {outline for outline in outlines if () in outline and _context(outline) >= CONTEXT}
    groups: dict[Outline | str, list[int]] = defaultdict(list)
    for number, outline in enumerate(outlines):
        groups[_barest(outline, bare) if _context(outline) else templates[number]].append(number)
    joined = {}
    for group, members in enumerate(groups.values()):
        places = zip(*(pieces[member] for member in members), strict=True)
        joined.update(dict.fromkeys(members, (group, "".join(map(_common, places)))))
    return [joined[number] for number in range(len(templates))]


def _outline(pieces: Sequence[str]) -> Outline:
    return tuple(_plain_words(piece) if _is_compound_value(piece) else piece for piece in pieces)


def _is_compound_value(piece: str) -> bool:
    if not _HOLDS_A_VALUE.search(piece) or '{"' in piece:  # JSON may hold the message itself.
        return False
    return piece == ANY or not any(map(is_outcome, split_at_punctuation(piece).words))


def _plain_words(piece: str) -> tuple[str, ...]:
    words = split_at_punctuation(_ENCLOSED.sub(" ", piece)).words if piece != ANY else ()
    return tuple(word for word in words if word and not is_value(word))


def _context(outline: Outline) -> int:
    return sum(any(map(str.isalpha, piece)) for piece in outline if isinstance(piece, str))


def _barest(outline: Outline, bare: set[Outline]) -> Outline:
    """`to LOCAL(<*>)` goes with `to <*>`, if that exists."""
    named = [place for place, piece in enumerate(outline) if piece and isinstance(piece, tuple)]
    # Drain files messages by their first word, so it never compares that with a value.
    if isinstance(outline[0], str) and may_be_a_name(outline[0].rstrip(":")):
        named.append(0)
    for place in named[:10]:
        option = (*outline[:place], (), *outline[place + 1 :])
        outline = option if option in bare else outline
    return outline


def _common(pieces: tuple[str, ...]) -> str:
    if len(set(pieces)) == 1:
        return pieces[0]
    emptied = {_ENCLOSED.sub(lambda it: f"{it[0][0]}{ANY}{it[0][-1]}", piece) for piece in pieces}
    return emptied.pop() if len(emptied) == 1 else ANY
