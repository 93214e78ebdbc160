"""Drain (He, Zhu, Zheng and Lyu, ICWS 2017): a tree leads each message to a few templates."""

import operator
from collections.abc import Sequence

ANY = "<*>"
Words = Sequence[str]


class Drain:
    def __init__(self, depth: int, similarity: float) -> None:
        self.templates: list[list[str]] = []
        self._leading, self._similarity = depth - 3, similarity
        self._leaves: dict[tuple[int | str, ...], list[int]] = {}

    def add(self, words: Words) -> int:
        leaf = self._leaves.setdefault((len(words), *words[: self._leading]), [])
        agreed = {each: sum(map(operator.eq, words, self.templates[each])) for each in leaf}
        best = max(agreed, key=agreed.__getitem__, default=None)
        if best is None or agreed[best] < self._similarity * len(words):
            leaf.append(len(self.templates))
            self.templates.append(list(words))
            return leaf[-1]
        pairs = zip(self.templates[best], words, strict=True)
        self.templates[best] = [old if old == new else ANY for old, new in pairs]
        return best
