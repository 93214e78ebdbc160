"""Tables as CSV and for JSON."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from netsecgame.files import CONTROLS, inert
from netsecgame.tables.cells import rewrite

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
_SLICE = 200_000


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    return table.with_columns(pl.col(pl.Datetime).dt.to_string(TIME_FORMAT)).to_dicts()


def csv_parts(table: pl.DataFrame) -> Iterator[bytes]:
    """`table` as a CSV file in which no text can pass for a spreadsheet's formula."""
    yield table.clear().write_csv().encode()
    for rows in table.iter_slices(_SLICE):
        texts = rows.select(pl.col(pl.Categorical, pl.String).cast(pl.String))
        rows = rows.with_columns(
            rewrite(column, inert, only=rf"^\W|{CONTROLS}") for column in texts
        )
        yield rows.write_csv(include_header=False, datetime_format=TIME_FORMAT).encode()
