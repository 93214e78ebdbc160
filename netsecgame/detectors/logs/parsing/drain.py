"""Drain (He, Zhu, Zheng and Lyu, ICWS 2017): a tree leads each message to a few templates."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Iterable

from netsecgame.detectors.logs.parsing.phrases import ANY, Phrase, Words

MAX_CHILDREN = 100
MAX_CANDIDATES = 200  # Prose has as many templates as lines, and must not take quadratic time.
_FEW = 8  # A leaf with no more groups is searched through, not looked up.
_DIGIT = re.compile(r"\d")


class _Node:
    __slots__ = ("children", "groups", "having")

    def __init__(self) -> None:
        self.children: dict[str | None, _Node] = {}
        self.groups: list[int] = []
        # Beyond the first few, the groups that began with a given word at a given place.
        self.having: dict[tuple[int, str | None], list[int]] = {}


class Drain:
    def __init__(self, depth: int, similarity: float, values_agree: bool) -> None:
        """As published, two masked values at one place do not count as agreeing."""
        self._leading, self._similarity, self._values_agree = depth - 3, similarity, values_agree
        self._roots: dict[tuple[str, ...], _Node] = defaultdict(_Node)
        self._gaps: list[tuple[str, ...]] = []
        self._words: list[Words] = []

    def templates(self) -> list[Phrase]:
        """That of each group, by its number."""
        return list(map(Phrase, self._gaps, self._words))

    def add(self, phrase: Phrase) -> int:
        """The number of the group that `phrase` joins or begins."""
        gaps, words = phrase
        root, path = self._roots[gaps], words[:-1][: self._leading]
        leaf = _find_leaf(root, path)
        if leaf and (group := self._join(leaf, words)) is not None:
            return group
        leaf, group = _grow_leaf(root, path), len(self._words)
        if not self._values_agree:
            words = tuple(None if word == ANY else word for word in words)
        self._gaps.append(gaps)
        self._words.append(words)
        leaf.groups.append(group)
        for placed in enumerate(words) if len(leaf.groups) > _FEW else ():
            leaf.having.setdefault(placed, []).append(group)
        return group

    def _join(self, leaf: _Node, words: Words) -> int | None:
        """The group that agrees on the most words, and then the most general, if it is close."""
        needed = math.ceil(self._similarity * len(words) - 1e-9)
        best, most = None, (needed, -1)
        for group in _candidates(leaf, words, needed) if leaf.having else leaf.groups:
            template = self._words[group]
            agreed = sum(map(operator.eq, template, words))
            if agreed >= needed and (merit := (agreed, template.count(None))) > most:
                best, most = group, merit
        if best is not None and sum(most) != len(words):
            self._words[best] = common_words((self._words[best], words))
        return best


def common_words(members: Iterable[Words]) -> Words:
    places = zip(*members, strict=True)
    return tuple(words[0] if words.count(words[0]) == len(words) else None for words in places)


def _candidates(leaf: _Node, words: Words, needed: int) -> list[int]:
    """To agree on `needed` words, a group must have one of any `len(words) - needed + 1`."""
    holders = sorted((leaf.having.get(placed, []) for placed in enumerate(words)), key=len)
    found = set(leaf.groups[:_FEW])
    for groups in holders[: len(words) - needed + 1]:
        found.update(groups[: MAX_CANDIDATES - len(found)])
    return sorted(found)


def _find_leaf(node: _Node, path: Words) -> _Node | None:
    for word in path:
        if not (child := node.children.get(word) or node.children.get(ANY)):
            return None
        node = child
    return node


def _grow_leaf(node: _Node, path: Words) -> _Node:
    for word in path:
        is_full = len(node.children) + (ANY not in node.children) >= MAX_CHILDREN
        if word not in node.children and (is_full or _DIGIT.search(word or "")):
            word = ANY
        node = node.children.setdefault(word, _Node())
    return node
