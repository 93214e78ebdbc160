"""Picks values out of a document that may hold more than is needed, and tells what was left."""

from collections.abc import Iterator
from typing import Any

from netsecgame.documents.document import REMOVED, Node, fold

Keys = tuple[str, ...]
_EMPTY: tuple[object, ...] = (None, REMOVED, "", [], {})


class Picker:
    def __init__(self, document: Node) -> None:
        self.error = document.error
        self._document = document
        self._taken: set[Keys] = set()
        self._entered: set[Keys] = set()

    def look(self, *path: str) -> Node | None:
        """The value there, unless it is absent or empty."""
        node = self._document
        for depth, key in enumerate(path):
            if not (isinstance(node.value, dict) or node.value in _EMPTY):
                raise self.error(path[:depth], "expected indented `key: value` lines here")
            self._entered.add(_folded(path[:depth]))
            if (child := node.child(key)) is None:
                return None
            node = child
        if node.value not in _EMPTY:
            return node
        self._taken.add(_folded(path))
        return None

    def take(self, *path: str) -> Node | None:
        """As `look`, and all of the value counts as used."""
        self._taken.add(_folded(path))
        return self.look(*path)

    def node(self, value: Any) -> Node:
        """A tree of plain values and of picked ones, which keep their lines."""
        if isinstance(value, dict):
            value = {key: self.node(item) for key, item in value.items() if item is not None}
        elif isinstance(value, list):
            value = list(map(self.node, value))
        return value if isinstance(value, Node) else Node(value, self._document.file, 0)

    def left(self) -> Iterator[Keys]:
        """The outermost keys of which nothing was used."""
        return self._left(self._document, ())

    def _left(self, node: Node, path: Keys) -> Iterator[Keys]:
        if _folded(path) in self._taken:
            return
        if _folded(path) not in self._entered:
            yield path
        elif isinstance(node.value, dict):
            for key, child in node.value.items():
                yield from self._left(child, (*path, key))


def _folded(path: Keys) -> Keys:
    return tuple(map(fold, path))
