"""Splits timestamps. What a day such as 01/02 means is left to `dates`, which sees whole files."""

import polars as pl

SECOND = 1_000_000  # Times are counted in microseconds.
_LATEST = 7_258_118_400 * SECOND  # the year 2200
_ISO = "%Y-%m-%dT%H:%M:%S%.f%#z"
_STAMP = (
    r"(?i)^(?<day>.{3,}?|.+)(?:[T\s,_@:-]+(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)"
    r"(?::(?<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?\s*(?:(?<half>[AP])\.?M\.?)?\s*"
    r"(?<zone>(?:Z|UTC|GMT)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)"
    r"(?<year> \d{4})?)?$"
)


def split_stamps(stamps: pl.Series) -> pl.DataFrame:
    """The `day` as written, the `clock` from its start, and whether that is `zoned`, so in UTC.

    A stamp that leaves nothing open has no day, and its clock runs from 1970.
    """
    clock = stamps.str.to_datetime(_ISO, time_unit="us", strict=False, cache=False).dt.epoch("us")
    clock = clock.set(~clock.is_between(0, _LATEST).fill_null(True), None)
    if clock.has_nulls():
        clock = clock.fill_null(pl.select(_from_epoch(pl.lit(stamps))).to_series())
    split = clock.to_frame("clock").select(
        day=pl.lit(None, pl.Categorical), clock="clock", zoned=pl.lit(True)
    )
    if not clock.has_nulls():
        return split
    is_open = pl.col("clock").is_null()
    parts = stamps.str.strip_chars().str.extract_groups(_STAMP).struct.unnest()
    day = pl.concat_str("day", pl.col("year").fill_null(""))
    return (
        split.select("clock")
        .hstack(parts)
        .select(
            day=pl.when(is_open).then(day).cast(pl.Categorical),
            clock=pl.coalesce("clock", _clock()),
            zoned=~is_open | (pl.col("zone").fill_null("") != ""),
        )
    )


def _from_epoch(stamp: pl.Expr) -> pl.Expr:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by their size."""
    number = _number(stamp)
    factor = (
        pl.when(number < 1e11)
        .then(1e6)
        .when(number < 1e14)
        .then(1e3)
        .when(number < 1e17)
        .then(1.0)
        .otherwise(1e-3)
    )
    rounded_by_a_spreadsheet = stamp.str.contains(r"^\d[.,]?\d{0,7}E\+")
    sound = (number * factor).is_between(0, _LATEST) & ~rounded_by_a_spreadsheet
    return pl.when(sound).then(number * factor).round().cast(pl.Int64, strict=False)


def _clock() -> pl.Expr:
    hour, minute, second, hours, minutes = (
        _number(pl.col(name)).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    afternoon = pl.col("half").is_in(["p", "P"])
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon)
    offset = (60 * hours + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (((60 * hour + minute - offset) * 60 + second) * SECOND).round().cast(pl.Int64)


def _number(text: pl.Expr) -> pl.Expr:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
