"""`nsg detect logs parse`."""

import argparse
from pathlib import Path
from typing import Any

from netsecgame.cli.arguments import SWITCH, Parser, given
from netsecgame.cli.detect import commands
from netsecgame.detectors.logs.parsing.options import ParserOptions


def add_parser_flags(parser: Parser) -> None:
    """A flag for each field of `ParserOptions`. Those that are not given are None."""
    add = parser.add_argument_group("the parser").add_argument
    shapes: dict[str, dict[str, Any]] = {
        "preset": {"metavar": "hdfs|bgl|spirit|thunderbird|syslog"},
        "identifier": {"metavar": "REGEX"},
        "mask": {"metavar": "REGEX", "action": "append"},
        "plain": SWITCH | {"default": None},
        "similarity": {"metavar": "X"},
        "depth": {"metavar": "N"},
    }
    for name, field in ParserOptions.model_fields.items():
        words = f"{field.description}{f' ({field.default})' if field.default else ''}"
        add(f"--{name}", **shapes.get(name, {"metavar": "TEXT"}), help=words.replace("%", "%%"))


def add_arguments(parser: Parser) -> None:
    commands.add_files(parser)
    parser.add_argument("--out", type=Path, metavar="CSV", help="write each line's event, in order")
    parser.add_argument("--overwrite", **SWITCH, help="replace the files to write")
    add_parser_flags(parser)


def run(options: argparse.Namespace) -> int:
    import polars as pl

    from netsecgame.attack.settings import validate
    from netsecgame.cli import output
    from netsecgame.detectors.logs.parsing.parser import LogParser
    from netsecgame.detectors.logs.parsing.reading import read_log
    from netsecgame.files import check_output, save
    from netsecgame.tables.writing import csv_parts

    flags = {name: v for name, v in given(options).items() if name in ParserOptions.model_fields}
    check_output(options.out, options.files, options.overwrite)
    log = read_log(options.files, validate(ParserOptions, flags))
    events = LogParser.fit(log).match(log)
    if options.out:
        templates = pl.Series(events.templates, dtype=pl.String).gather(events.ids)
        table = pl.DataFrame({"event": events.ids, "template": templates})
        save(options.out, csv_parts(table), options.overwrite)
    if options.json:
        output.print_json({"lines": len(events.ids), "events": events.known})
    else:
        output.say(f"{len(events.ids):,} lines, {events.known:,} events")
    return 0
