"""From alerts to incidents: the windows of a host in which some attack is likely."""

from dataclasses import dataclass

import polars as pl

from netsecgame.errors import InputError
from netsecgame.fusion.alerts.judge import Finding, Judge
from netsecgame.fusion.alerts.matching import Matcher
from netsecgame.fusion.alerts.pooling import check_window, one_spelling, shares
from netsecgame.fusion.alerts.reading import Alerts
from netsecgame.fusion.alerts.schema import AlertModel, load_model

_KIND = ["sensor", "rule", "category"]  # all that decides which sensor an alert belongs to
_FINDING = {name: pl.Int64 if name == "margin" else pl.Categorical for name in Finding._fields}


@dataclass(frozen=True)
class Fused:
    incidents: pl.DataFrame
    """A row for each alarm, the highest margin first."""
    uncovered: pl.DataFrame
    """The kinds of alert that belong to no sensor, the most frequent first."""
    windows: int
    """How many windows of hosts held an alert."""
    window: int
    margin: int


def fuse(
    alerts: Alerts,
    model: AlertModel | None = None,
    *,
    window: int | None = None,
    margin: int | None = None,
) -> Fused:
    """Rank `alerts` under `model`, or the starter model. `window` and `margin` overrule its own."""
    model = model or load_model()
    window = model.window if window is None else window
    margin = model.margin if margin is None else margin
    check_window(window)
    if margin < 1:
        raise InputError(f"--margin: expected 1 or more, not {margin}; at 0 every window alarms")
    table = alerts.table.select("time", one_spelling(alerts.table["host"], model.hosts), *_KIND)
    kinds, judge = _kinds(table, model), Judge(model)
    alarms, windows = [], 0
    for share in shares(table, window):
        pooled = _pool(share, kinds)
        windows += len(pooled)
        alarms.append(_alarms(pooled, list(model.sensors), judge, margin))
    uncovered = kinds.filter(pl.col("number").is_null()).drop("number")
    return Fused(_ranked(pl.concat(alarms), window), uncovered, windows, window, margin)


def _kinds(table: pl.DataFrame, model: AlertModel) -> pl.DataFrame:
    """Each kind of alert, how many there are, and the `number` of its sensor in the model."""
    kinds = table.lazy().group_by(_KIND).len("alerts").collect()
    matcher = Matcher(model.sensors)
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(model.sensors)}
    found = [numbers.get(matcher.sensor(*kind)) for kind in kinds.select(_KIND).iter_rows()]
    kinds = kinds.with_columns(number=pl.Series(found, dtype=pl.UInt16))
    return kinds.sort("alerts", *_KIND, descending=[True, False, False, False])


def _pool(share: pl.LazyFrame, kinds: pl.DataFrame) -> pl.DataFrame:
    return (
        share.join(kinds.lazy().drop("alerts"), on=_KIND, nulls_equal=True)
        .group_by("host", "start")
        .agg(reports="number", alerts=pl.len())
        .with_columns(pl.col("reports").list.drop_nulls().list.unique().list.sort())
        .collect()
    )


def _alarms(pooled: pl.DataFrame, names: list[str], judge: Judge, margin: int) -> pl.DataFrame:
    distinct = pooled.select("reports").unique()
    sets = [frozenset(names[number] for number in row) for row in distinct["reports"].to_list()]
    alarming = [judge.margin(reports) >= margin for reports in sets]
    findings = [
        judge.finding(reports) for reports, alarm in zip(sets, alarming, strict=True) if alarm
    ]
    explained = pl.DataFrame(findings, _FINDING, orient="row").hstack(distinct.filter(alarming))
    return pooled.join(explained, on="reports").drop("reports")


def _ranked(alarms: pl.DataFrame, window: int) -> pl.DataFrame:
    start = pl.from_epoch("start").dt.replace_time_zone("UTC")
    return alarms.sort("margin", "start", "host", descending=[True, False, False]).select(
        "host",
        start.alias("window_start"),
        (start + pl.duration(seconds=window)).alias("window_end"),
        *Finding._fields,
        "alerts",
    )
