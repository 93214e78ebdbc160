"""Finds the template that covers a message."""

from collections import defaultdict
from dataclasses import dataclass, field

from netsecgame.detectors.logs.parsing.phrases import ANY, Phrase
from netsecgame.detectors.logs.parsing.wording import is_outcome, is_value


@dataclass(slots=True)
class _Node:
    children: dict[str | None, "_Node"] = field(default_factory=dict)
    event: int | None = None


class Index:
    """Templates as a tree of their words, so that their number hardly matters."""

    def __init__(self, plain: bool) -> None:
        self._plain = plain
        self._roots: dict[tuple[str, ...], _Node] = defaultdict(_Node)

    def add(self, template: Phrase, event: int) -> None:
        node = self._roots[template.gaps]
        for word in template.words:
            node = node.children.get(word) or node.children.setdefault(word, _Node())
        node.event = event

    def find(self, phrase: Phrase) -> int | None:
        """Of several that cover it, the one that spells its words out the furthest."""
        root, words = self._roots.get(phrase.gaps), phrase.words
        waiting = [(root, 0)] if root else []
        while waiting:
            node, place = waiting.pop()
            if place == len(words):
                return node.event
            word, children = words[place], node.children
            # `Guest <*>` must not swallow the first `Guest failed`.
            if None in children and (self._plain or not is_outcome(word)):
                waiting.append((children[None], place + 1))
            if ANY in children and word != ANY and not self._plain and is_value(word):
                waiting.append((children[ANY], place + 1))
            if word in children:
                waiting.append((children[word], place + 1))
        return None
