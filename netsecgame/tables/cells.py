"""From lines to cells, and from one spelling of a cell to another."""

import csv
import io
from collections.abc import Callable
from pathlib import Path

import polars as pl

from netsecgame.errors import InputError
from netsecgame.tables.blocks import Block

HEADER_LINES = 50  # The header is among the first so many.
SEPARATORS = ",;\t|"
UNQUOTED = "\x1f"  # the separator of rows whose quotes have been taken off


def split_cells(line: str, separator: str) -> list[str]:
    cells = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(cells)]


def unquote(block: Block, separator: str, path: Path) -> tuple[pl.DataFrame, Block | None]:
    """The rows as lines without quotes, and the last row if its quote is still open."""
    lines = io.StringIO(block.text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbers, texts, taken, rest = [], [], 0, None
    try:
        for cells in reader:
            numbers.append(block.first_line + taken)
            texts.append(UNQUOTED.join(cells))
            taken = reader.line_num
    except csv.Error as error:
        rest = Block("".join(lines[taken:]), block.first_line + taken)
        if "end of data" not in str(error):
            raise InputError(
                f"{path}:{rest.first_line}: {error}; check this row's quotes"
            ) from None
    return pl.DataFrame(
        [numbers, texts], {"line": pl.UInt32, "text": pl.String}, orient="col"
    ), rest


def rewrite(texts: pl.Series, change: Callable[[str], str | None], only: str = "") -> pl.Series:
    """Apply `change` once to each distinct text that matches the pattern `only`."""
    distinct = texts.unique(maintain_order=True).cast(pl.String)
    chosen = distinct.filter(distinct.str.contains(only)).to_list()
    changes = {old: new for old in chosen if (new := change(old)) != old}
    return texts.cast(pl.String).replace(changes).cast(texts.dtype) if changes else texts
