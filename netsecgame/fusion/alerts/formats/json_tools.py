"""Where Suricata, Wazuh, Zeek and AMiner put the parts of an alert in their JSON records."""

import contextlib
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from netsecgame.fusion.alerts.formats import zeek
from netsecgame.fusion.alerts.formats.fast import parse_fast

Value = str | int | float | None  # Exports turn numbers into text, and back.
Row = tuple[Value, ...]


class _Part(msgspec.Struct, gc=False):
    """Fields that are not declared are skipped without being built, which is most of a record."""


class _Signature(_Part):
    gid: Value = 1
    signature_id: Value = None
    signature: Value = None
    category: Value = None
    severity: Value = None


class _Eve(_Part):
    alert: _Signature | None = None
    proto: Value = None
    src_ip: Value = None
    src_port: Value = None
    dest_ip: Value = None
    dest_port: Value = None


class _Rule(_Part):
    id: Value = None
    description: Value = None
    level: Value = None
    groups: list[str] | str = ""


class _Machine(_Part):
    id: Value = None
    ip: Value = None
    name: Value = None
    hostname: Value = None


class Record(_Eve):
    """The fields of all four tools. Which are present tells whose record it is."""

    timestamp: Value = None
    event_type: Value = None
    # Wazuh
    indexed: Value = msgspec.field(default=None, name="@timestamp")
    rule: _Rule | str | None = None
    agent: _Machine | str | None = None
    predecoder: _Machine | None = None
    data: Any = None  # Each decoder puts fields of its own here.
    full_log: Value = None
    exported: "Record | None" = msgspec.field(default=None, name="_source")  # by a search index
    # Zeek
    ts: Value = None
    note: Value = None
    src: Value = None
    dst: Value = None
    p: Value = None
    orig_h: Value = msgspec.field(default=None, name="id.orig_h")
    orig_p: Value = msgspec.field(default=None, name="id.orig_p")
    resp_h: Value = msgspec.field(default=None, name="id.resp_h")
    # AMiner
    component: dict[str, Any] | None = msgspec.field(default=None, name="AnalysisComponent")
    log_data: dict[str, Any] | None = msgspec.field(default=None, name="LogData")
    aminer: dict[str, Any] | None = msgspec.field(default=None, name="AMiner")


_ENDS = ("source", "source_port", "destination", "destination_port")
_WAZUH = ("stamp", "host", "sensor", "rule", "category", "severity", *_ENDS, "relayed")
_AMINER = ("stamp", "host", "sensor", "category")
_NO_SIGNATURE = _Signature()


def alerts_among(records: Sequence[Record], lines: Sequence[int]) -> pl.DataFrame:
    """A row for each alert among `records`, which come from these `lines`."""
    records = [record.exported or record for record in records]
    eve, wazuh, notices, aminer = (list[int]() for _ in range(4))
    for place, record in enumerate(records):
        # A `drop` only repeats the alert that caused it.
        if record.event_type == "alert" or (record.alert and record.event_type != "drop"):
            eve.append(place)
        elif record.event_type:
            continue
        elif isinstance(record.rule, _Rule):
            (eve if _adopt_relayed_eve(record) else wazuh).append(place)
        elif record.note:
            notices.append(place)
        elif record.component:
            aminer.append(place)
    tools = ((eve, _suricata), (wazuh, _wazuh), (notices, _zeek), (aminer, _aminer))
    frames = [
        read([records[place] for place in places]).with_columns(
            line=pl.Series([lines[place] for place in places], dtype=pl.UInt32)
        )
        for places, read in tools
        if places or places is eve
    ]
    return pl.concat(frames, how="diagonal_relaxed").sort("line") if frames[1:] else frames[0]


def _column(values: list[Value]) -> pl.Series:
    try:
        column = pl.Series(values)
    except (TypeError, OverflowError):  # They are of several types.
        return pl.Series([None if value is None else str(value) for value in values])
    is_whole = column.dtype.is_float() and (column % 1 == 0).all()  # as pandas writes 80: 80.0
    return column.cast(pl.Int64, strict=False) if is_whole else column


def _frame(rows: Iterable[Row], names: Sequence[str]) -> pl.DataFrame:
    columns = (_column(list(values)) for values in zip(*rows, strict=True))
    return pl.DataFrame(dict(zip(names, columns, strict=True))).cast(pl.String)


def _suricata(records: list[Record]) -> pl.DataFrame:
    """A column at a time, which is quicker than by rows; these files are the largest."""
    alerts = [record.alert or _NO_SIGNATURE for record in records]
    columns = {
        "stamp": [record.timestamp or record.indexed for record in records],
        "protocol": [record.proto for record in records],
        "source": [record.src_ip for record in records],
        "source_port": [record.src_port for record in records],
        "destination": [record.dest_ip for record in records],
        "destination_port": [record.dest_port for record in records],
        "sensor": [alert.signature for alert in alerts],
        "category": [alert.category for alert in alerts],
        "severity": [alert.severity for alert in alerts],
        "gid": [alert.gid for alert in alerts],
        "sid": [alert.signature_id for alert in alerts],
    }
    return pl.DataFrame({name: _column(values) for name, values in columns.items()}).select(
        pl.col("source_port", "destination_port"),
        pl.exclude("source_port", "destination_port", "gid", "sid").cast(pl.String),
        rule=pl.concat_str("gid", "sid", separator=":"),
    )


def _adopt_relayed_eve(record: Record) -> bool:
    """If Wazuh only relays an alert of Suricata's, become that one, so as to pool with it."""
    if isinstance(record.data, dict) and record.data.get("event_type") == "alert":
        with contextlib.suppress(msgspec.ValidationError):
            if (eve := msgspec.convert(record.data, _Eve)).alert:
                for field in eve.__struct_fields__:
                    setattr(record, field, getattr(eve, field))
                return True
    return False


def _wazuh(records: list[Record]) -> pl.DataFrame:
    """Those that only relay a fast alert are read as that one."""
    own = _frame(map(_wazuh_row, records), _WAZUH)
    fast = parse_fast(own["relayed"])
    relays = fast["stamp"].is_not_null()
    both = pl.concat([own, fast.with_columns(own["stamp"])], how="diagonal")
    return both.gather(pl.int_range(len(own), eager=True) + len(own) * relays.cast(pl.Int64))


def _wazuh_row(record: Record) -> Row:
    rule = record.rule
    assert isinstance(rule, _Rule)
    groups = rule.groups if isinstance(rule.groups, str) else ",".join(rule.groups)
    data = record.data if isinstance(record.data, dict) else {}
    ends = (_value(data.get(name)) for name in ("srcip", "srcport", "dstip", "dstport"))
    # Other logs hold what an attacker typed, which must not pass for an alert of its choice.
    relayed = record.full_log if "ids" in groups.split(",") else None
    stamp, host = record.timestamp or record.indexed, _wazuh_host(record)
    return stamp, host, rule.description, rule.id, groups, rule.level, *ends, relayed


def _wazuh_host(record: Record) -> Value:
    """The address comes first, since network sensors know no names."""
    agent = record.agent if isinstance(record.agent, _Machine) else _Machine(name=record.agent)
    logged = record.predecoder.hostname if record.predecoder else None
    if agent.id == "000" and logged:  # the manager, which also receives other hosts' syslog
        return logged
    return (agent.ip if agent.ip != "any" else None) or agent.name or logged


def _zeek(records: list[Record]) -> pl.DataFrame:
    row = attrgetter("ts", "note", "proto", "src", "dst", "p", "orig_h", "orig_p", "resp_h")
    return _frame(map(row, records), zeek.FIELDS).select(**zeek.NOTICE)


def _aminer(records: list[Record]) -> pl.DataFrame:
    return _frame(map(_aminer_row, records), _AMINER)


def _aminer_row(record: Record) -> Row:
    component, log = record.component or {}, record.log_data or {}
    kind = _value(component.get("AnalysisComponentType"))
    stamp = _value(log.get("Timestamps")) or _value(log.get("DetectionTimestamp"))
    host = _value((record.aminer or {}).get("ID"))
    return stamp, host, _value(component.get("AnalysisComponentName")) or kind, kind


def _value(found: object) -> Value:
    """A single value, or the last of a list of them."""
    last = found[-1] if isinstance(found, list) and found else found
    return last if isinstance(last, str | int | float) else None
