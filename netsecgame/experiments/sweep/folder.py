"""A sweep's folder: a file for each finished cell, and the tables and figures made of them."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from netsecgame import files
from netsecgame.errors import InputError
from netsecgame.experiments.sweep.cell import FORMAT, Cell, Measures

OUTPUTS = ("cells.csv", "curves.csv", "curves.svg", "curves.pdf")


class Folder:
    """An output is replaced unasked only if nothing is lost: a sweep wrote it as it stands, and
    all its cells are in this grid too. A receipt, named after its content, says which those are."""

    def __init__(self, path: Path, cells: Iterable[Cell], overwrite: bool) -> None:
        self.path = path
        self._keys = {cell.key for cell in cells}
        self._overwrite = overwrite

    def prepare(self) -> None:
        """Fail now, not after the work, if anything cannot or should not be written."""
        for name in (*OUTPUTS, "cells/any.json", "receipts/any.json"):
            files.check_destination(self.path / name, overwrite=True)
            if name in OUTPUTS and (objection := self._objection(self.path / name)):
                raise InputError(
                    f"{self.path / name}: {objection}; choose another --out, or add --overwrite"
                )

    def load(self, cell: Cell) -> Measures | None:
        """None if the cell is not stored, or is damaged."""
        try:
            stored = self._cell_path(cell).read_bytes()
            measures = Measures.model_validate(json.loads(stored)["measures"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return None
        return measures if stored == _cell_file(cell, measures) else None

    def store(self, cell: Cell, measures: Measures) -> None:
        files.save(self._cell_path(cell), _cell_file(cell, measures), overwrite=True)

    def write(self, name: str, content: bytes, cells: Collection[Cell]) -> Path:
        """Where the output went: beside its place, if something else took that meanwhile."""
        replace = not self._objection(self.path / name)
        receipt = {"format": FORMAT, "cells": [cell.key for cell in cells]}
        # The receipt goes first, so that a kill between the two leaves no output without one.
        files.save(self._receipt_path(content), _as_json(receipt), overwrite=True)
        return files.save(self.path / name, content, replace)

    def _objection(self, output: Path) -> str | None:
        if self._overwrite or not os.path.lexists(output):
            return None
        try:
            keys = set(json.loads(self._receipt_path(output.read_bytes()).read_bytes())["cells"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return "already exists, and is not as a sweep left it"
        if keys <= self._keys:
            return None
        return "holds results of another grid, or of a scenario, strategy or release since changed"

    def _cell_path(self, cell: Cell) -> Path:
        return self.path / "cells" / f"{cell.key}.json"

    def _receipt_path(self, content: bytes) -> Path:
        return self.path / "receipts" / f"{_digest(content)}.json"


def _cell_file(cell: Cell, measures: Measures) -> bytes:
    content = cell.identity() | {"measures": measures.model_dump(mode="json")}
    return _as_json(content | {"checksum": _digest(_as_json(content))})


def _as_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
