"""Log files as a table with a row for every line."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from netsecgame.detectors.kinds import Listener
from netsecgame.detectors.logs.parsing.layouts import TIME_FIELDS, Layout, layout_of
from netsecgame.detectors.logs.parsing.masks import masked
from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.tables.blocks import read_blocks

COLUMNS = {
    "file": "its place among the files",
    "line": "its number in that file, from 1",
    "time": "in UTC; the line before's where there is none; all null if the header has no time",
    "identifiers": "a list of the sequences that it names, each once; may be empty",
    "label": "as written, so `-` for a normal line of BGL; null where there is none",
    "message": "the line without its header, unmasked",
    "raw": "the whole line",
}


@dataclass(frozen=True)
class Log:
    options: ParserOptions
    lines: pl.DataFrame
    """`text`, which is a place in `texts`, and the `COLUMNS` that were asked for."""
    texts: pl.Series
    """Each distinct message once, masked, in order of first appearance."""
    headerless: int
    """How many lines lack the header. Each is a message as a whole."""


def read_log(
    files: Sequence[Path],
    options: ParserOptions,
    columns: Collection[str] = (),
    listener: Listener | None = None,
) -> Log:
    """Read `files` one after the other, keeping only the `columns` of each line."""
    layout, parts, headerless = layout_of(options), [], 0
    for block in _blocks(files):
        raw = block["raw"]
        message = raw.str.replace(f"^{layout.header}", "") if layout.header else raw
        if layout.header:
            headerless += int((message.str.len_bytes() == raw.str.len_bytes()).sum())
        text = masked(message, layout.masks, options.plain).cast(pl.Categorical)
        block = block.with_columns(message=message, text=text)
        parts.append(block.select("text", *(_column(name, layout) for name in columns)))
        if listener:
            listener.heed()
    lines = pl.concat(parts)
    texts = lines["text"].unique(maintain_order=True).cast(pl.String)
    lines = lines.with_columns(pl.col("text").cast(pl.Enum(texts)).to_physical().cast(pl.UInt32))
    if "time" in columns:
        from netsecgame.detectors.logs.parsing.times import read_times

        times = read_times(lines["time"], layout.time_format)
        lines = lines.with_columns(times.forward_fill().backward_fill())
    return Log(options, lines, texts, headerless)


def _blocks(files: Sequence[Path]) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema={"line": pl.UInt32, "raw": pl.String, "file": pl.UInt32})
    for number, path in enumerate(files):
        for block in read_blocks(Path(path), "log message"):
            lines = pl.read_lines(
                f"\n{block.text}".encode(),
                name="raw",
                row_index_name="line",
                row_index_offset=block.first_line - 1,
            )
            yield lines.slice(1).with_columns(file=pl.lit(number, pl.UInt32))


def _column(name: str, layout: Layout) -> pl.Expr:
    raw = pl.col("raw")
    if name == "identifiers":
        if not layout.identifier:
            return pl.lit([], pl.List(pl.String)).alias(name)
        return raw.str.extract_all(layout.identifier).list.unique(maintain_order=True).alias(name)
    if name not in ("time", "label"):
        return pl.col(name)
    wanted = TIME_FIELDS if name == "time" else (name,)
    groups = raw.str.extract_groups(f"^{layout.header}").struct
    fields = [groups.field(field) for field in layout.fields if field in wanted]
    return (pl.concat_str(fields, separator=" ") if fields else pl.lit(None, pl.String)).alias(name)
