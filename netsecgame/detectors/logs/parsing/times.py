"""The times that headers give."""

from datetime import date, timedelta

import polars as pl

from netsecgame.fusion.alerts import dates
from netsecgame.fusion.alerts.stamps import split_stamps


def read_times(stamps: pl.Series, time_format: str | None) -> pl.Series:
    """The `stamps` as times, in UTC unless they name a zone. Null where one cannot be read."""
    distinct = stamps.drop_nulls().unique()
    texts = distinct.cast(pl.String)
    if time_format:
        times = texts.str.to_datetime(time_format, time_unit="us", time_zone="UTC", strict=False)
    else:
        times = _recognise(texts)
    known = pl.DataFrame({"stamp": distinct, "time": times})
    return stamps.to_frame("stamp").join(known, "stamp", "left", maintain_order="left")["time"]


def _recognise(texts: pl.Series) -> pl.Series:
    stamps = split_stamps(texts)
    written = stamps["day"].drop_nulls().unique().cast(pl.String).to_list()
    days = next(iter(dates.readings(written, list(dates.ORDERS)).values()))
    if yearless := {day for day in days.values() if day.year == dates.NO_YEAR}:
        placed = dates.place_in_years(yearless, None, date.today() + timedelta(days=1))
        days = {text: placed.get(day, day) for text, day in days.items()}
    unread = ~stamps["day"].cast(pl.String).is_in(list(days)).fill_null(True)
    return dates.instants(stamps, days, None).set(unread, None)
