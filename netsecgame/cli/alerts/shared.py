"""The flags and output that the commands which read alert files have in common."""

import argparse
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from netsecgame.cli import output
from netsecgame.cli.arguments import Parser, natural
from netsecgame.cli.output import counted
from netsecgame.cli.progress import busy
from netsecgame.fusion.alerts import Alerts, read_alerts
from netsecgame.fusion.alerts.rows import PRIVATE


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def pairs(text: str) -> list[tuple[str, str]]:
    parts = [word.rpartition("=") for word in words(text)]
    if not all(left and right for left, _, right in parts):
        raise argparse.ArgumentTypeError(f"expected pairs such as a=b,c=d, not {text!r}")
    return [(left.strip(), right.strip()) for left, _, right in parts]


def add_reading(parser: Parser, written: str = "--out") -> None:
    parser.usage = f"{parser.prog} FILE... [options]"
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="may be compressed")
    parser.add_overwrite(written)
    add = parser.add_argument_group("what files leave open").add_argument
    add("--year", type=natural, metavar="N", help="of the first alert that has none")
    add("--timezone", metavar="ZONE", help="of times that have none, as Europe/Prague (UTC)")
    add("--date_order", metavar="mdy|dmy|ymd", help="of dates such as 01/02/03")
    add(
        "--columns",
        type=pairs,
        action="extend",
        metavar="OURS=YOURS,...",
        help="a table's names for time, host, sensor or label",
    )
    add("--home", type=words, metavar="CIDR,...", help="the defended networks (all private ones)")


def read_files(options: argparse.Namespace) -> Alerts:
    with busy("reading alerts"):
        return read_alerts(
            options.files,
            year=options.year,
            timezone=options.timezone,
            date_order=options.date_order,
            columns=dict(options.columns or ()),
            home=options.home or PRIVATE,
        )


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        output.notice(note)


def account(alerts: Alerts) -> dict[str, Any]:
    """The part of the JSON that says what was read."""
    return {
        "alerts": len(alerts.table),
        "skipped": alerts.skipped,
        "files": [dataclasses.asdict(file) | {"path": str(file.path)} for file in alerts.sources],
        "notes": alerts.notes,
    }


def headline(alerts: Alerts) -> str:
    skipped = f" ({counted(alerts.skipped, 'other record')} skipped)" if alerts.skipped else ""
    return counted(len(alerts.table), "alert") + skipped
