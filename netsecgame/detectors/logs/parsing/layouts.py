"""What stands before a line's message: the presets, and users' own formats."""

import re
from dataclasses import dataclass, replace

from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.errors import InputError

TIME_FIELDS = ("year", "month", "day", "date", "time", "timestamp")


@dataclass(frozen=True)
class Layout:
    header: str = ""
    """A regular expression for the start of a line. Its named groups are the fields."""
    time_format: str | None = None
    identifier: str | None = None
    masks: tuple[str, ...] = ()

    @property
    def fields(self) -> list[str]:
        return re.findall(r"\(\?P<(\w+)>", self.header)


_SYSLOG_TIME = r"[A-Za-z]{3} +[0-9]{1,2} [0-9:.]{8,}"
_PROGRAM = r"(?:[^ ]+: +|[^ ]+ [0-9][^ ]*: +)?"  # `sshd[7]: `, `syslogd 1.4: ` or none
_LABEL_AND_EPOCH = r"(?P<label>[^ ]+) (?P<time>[0-9]{9,10}) [0-9.]{10} "
_CLUSTER = rf"{_LABEL_AND_EPOCH}[^ ]+ {_SYSLOG_TIME} [^ ]+ +{_PROGRAM}"
_MAIL_ID = r"[0-9]{14}.[0-9A-Z]{10,}(?:@[a-z-]*#[0-9]+#)?"

PRESETS = {
    "hdfs": Layout(
        r"(?P<time>[0-9]{6} [0-9]{6}) [0-9]+ [A-Z]+ [^ ]+:(?: +|$)",
        time_format="%y%m%d %H%M%S",
        identifier=r"blk_-?[0-9]+",
        masks=(r"blk_-?[0-9]+(?: blk_-?[0-9]+)*",),
    ),
    "bgl": Layout(
        # A few lines lack the second node and the type.
        rf"{_LABEL_AND_EPOCH}[^ ]+ [0-9.-]{{26}} (?:[^ ]+ ){{1,3}}?"
        r"(?:INFO|WARNING|SEVERE|ERROR|FATAL|FAILURE)(?: +|$)",
    ),
    "spirit": Layout(_CLUSTER, masks=(_MAIL_ID,)),
    "thunderbird": Layout(_CLUSTER, masks=(_MAIL_ID,)),
    "syslog": Layout(
        rf"(?:<[0-9]+>)?(?P<time>{_SYSLOG_TIME}|[0-9-]{{10}}T[^ ]+) [^ ]+ +{_PROGRAM}"
    ),
}


def layout_of(options: ParserOptions) -> Layout:
    """The preset, with whatever the user has set in its place."""
    layout = PRESETS[options.preset] if options.preset else Layout()
    if options.format is not None:
        layout = replace(layout, header=_header(options.format), time_format=None)
    return Layout(
        layout.header,
        options.time_format or layout.time_format,
        options.identifier or layout.identifier,
        options.mask + (() if options.plain else layout.masks),
    )


def _header(written: str) -> str:
    """A format as a regular expression. All is literal but `<Field>`, spaces and `(...)?`."""
    start = re.sub(r"(?i)<(content|message)>\s*$", "", written)
    if start == written:
        raise InputError(f"--format {written!r}: end it with <Content>, which is the message")
    return _translate(start.lstrip(), set())


def _translate(text: str, named: set[str]) -> str:
    def piece(found: re.Match[str]) -> str:
        if name := (found["field"] or "").lower():
            repeated = name in named
            named.add(name)
            return ".*?" if repeated else f"(?P<{name}>.*?)"
        if found["optional"]:
            return f"(?:{_translate(found['optional'], named)})?"
        return r"(?:[ \t]+|$)" if found["space"] else re.escape(found["literal"])

    pieces = (
        r"<(?P<field>[A-Za-z]\w*)>|\((?P<optional>(?:\\.|[^()\\])+)\)\?"
        r"|(?P<space>\s+)|\\?(?P<literal>.)"
    )
    return re.sub(pieces, piece, text, flags=re.ASCII)
