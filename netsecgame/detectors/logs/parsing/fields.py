"""What can be kept of each line, beside its event."""

import polars as pl

from netsecgame.detectors.logs.parsing.layouts import Layout
from netsecgame.errors import InputError, suggest

COLUMNS = {
    "file": "its place among the files",
    "line": "its number in that file, from 1",
    "time": "in UTC; the line before's where there is none; all null if the header has no time",
    "identifiers": "a list of the sequences that it names, each once; may be empty",
    "label": "as written, so `-` for a normal line of BGL; null where there is none",
    "message": "the line without its header, unmasked",
    "raw": "the whole line",
}


def column(name: str, layout: Layout) -> pl.Expr:
    """One of `COLUMNS`, from `file`, `line` and `raw`. The `time` is still as written."""
    raw = pl.col("raw")
    match name:
        case "message":
            made = raw.str.replace(layout.header, "") if layout.header else raw
        case "identifiers" if layout.identifier:
            made = raw.str.extract_all(layout.identifier).list.unique(maintain_order=True)
        case "identifiers":
            made = pl.repeat([], pl.len(), dtype=pl.List(pl.String))
        case "time" | "label" if fields := layout.fields_of(name):
            groups = raw.str.extract_groups(layout.opening or layout.header).struct
            made = pl.concat_str(map(groups.field, fields), separator=" ", ignore_nulls=True)
            made = made.replace("", None)
        case "time" | "label":
            made = pl.repeat(None, pl.len(), dtype=pl.String)
        case _ if name in COLUMNS:
            made = pl.col(name)
        case _:
            raise InputError(f"unknown column {name!r}; {suggest(name, COLUMNS)}")
    return made.alias(name)
