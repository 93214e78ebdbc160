"""What stands before a line's message: the presets, and users' own formats."""

import re
from dataclasses import dataclass, replace

from netsecgame.detectors.logs.parsing.masks import Rule, V, check_pattern
from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.errors import InputError

_FIELDS = {"label": ("label",), "time": ("year", "month", "day", "date", "time", "timestamp")}
_FORMAT_PIECE = re.compile(
    r"<(?P<field>[A-Za-z][A-Za-z0-9_]*)>|\((?P<optional>(?:\\.|[^()\\])+)\)\?"
    r"|(?P<space>\s+)|\\?(?P<literal>.)"
)


@dataclass(frozen=True)
class Layout:
    header: str = ""
    """A regular expression for the start of a line. Its named groups are the fields."""
    opening: str | None = None
    """As much of the header as holds the fields, which is quicker to take apart."""
    time_format: str | None = None
    identifier: str | None = None
    masks: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    """For what the masks that all logs get would leave."""

    @property
    def fields(self) -> list[str]:
        return re.findall(r"\(\?P<(\w+)>", self.header)

    def fields_of(self, column: str) -> list[str]:
        if column == "time" and "timestamp" in self.fields:
            return ["timestamp"]
        return [field for field in self.fields if field in _FIELDS[column]]


_SYSLOG_TIME = r"[A-Za-z]{3} +[0-9]{1,2} [0-9:.]{8,}"
_ISO_TIME = r"[0-9-]{10}[T ][0-9:.]{8,}[^ ]*"
_PROGRAM = r"(?:[^ ]+:(?: +|$)|[^ ]+ [0-9][^ ]*: +)?"  # `sshd[7]: `, `syslogd 1.4: ` or none
_RFC_5424 = (
    rf"<[0-9]+>[0-9] (?P<date>{_ISO_TIME}|-) (?:[^ ]+ ){{4}}(?:-|(?:\[(?:\\.|[^\]\\])*\])+) *"
)
_HDFS_TIME = r"^(?P<time>[0-9]{6} [0-9]{6}) "
_LABEL_AND_EPOCH = r"^(?P<label>[^ ]+) (?P<time>[0-9]{9,10}) [0-9.]{10} "
_CLUSTER = rf"{_LABEL_AND_EPOCH}[^ ]+ {_SYSLOG_TIME} [^ ]+ +{_PROGRAM}"
_MAIL_ID = (rf"[\w{V}.]*{V}[\w{V}]*@[a-z-]*#{V}#", V)

PRESETS = {
    "hdfs": Layout(
        rf"{_HDFS_TIME}[0-9]+ [A-Z]+ [^ ]+:(?: +|$)",
        _HDFS_TIME,
        time_format="%y%m%d %H%M%S",
        identifier=r"blk_-?[0-9]+",
        rules=((rf"blk_-?{V}(?: blk_-?{V})+", f"blk_{V}"),),
    ),
    "bgl": Layout(
        # A few lines lack the second node and the type.
        rf"{_LABEL_AND_EPOCH}[^ ]+ [0-9.-]{{26}} (?:[^ ]+ ){{1,3}}?"
        r"(?:INFO|WARNING|SEVERE|ERROR|FATAL|FAILURE)(?: +|$)",
        _LABEL_AND_EPOCH,
        rules=((r":(?: [A-Z](?:[+-]|\b))+( |$)", f": {V}${{1}}"),),  # flags, as in `: X+ A C`
    ),
    "spirit": Layout(
        _CLUSTER,
        _LABEL_AND_EPOCH,
        rules=(
            _MAIL_ID,
            (rf"\b[A-Z]+{V}[A-Z{V}]*|\b[A-Z]{{10,}}\b", V),
            (rf"([:=])[\w{V}]+([>, \\]|$)", f"${{1}}{V}${{2}}"),
        ),
    ),
    "thunderbird": Layout(
        _CLUSTER, _LABEL_AND_EPOCH, rules=(_MAIL_ID, (rf"\b[a-d]n{V}(?: [a-d]n{V})*", V))
    ),
    "syslog": Layout(
        rf"^(?:{_RFC_5424}|(?:<[0-9]+>)?(?P<time>{_SYSLOG_TIME}|{_ISO_TIME}) [^ ]+ +{_PROGRAM})"
    ),
}


def layout_of(options: ParserOptions) -> Layout:
    """The preset, with whatever the user has set in its place."""
    layout = PRESETS[options.preset] if options.preset else Layout()
    if options.format is not None:
        layout = replace(layout, header=_header(options.format), opening=None, time_format=None)
    if options.identifier is not None:
        check_pattern("identifier", options.identifier, may_look_around=False)
    for mask in options.mask:
        check_pattern("mask", mask, may_look_around=True)
    return replace(
        layout,
        time_format=options.time_format or layout.time_format,
        identifier=options.identifier or layout.identifier,
        masks=options.mask,
    )


def _header(written: str) -> str:
    """A format as a regular expression. All is literal but `<Field>`, spaces and `(...)?`."""
    start = re.sub(r"(?i)<(content|message)>\s*$", "", written)
    if start == written:
        raise InputError(f"--format {written!r}: end it with <Content>, which is the message")
    if start.endswith(">") and not start.endswith("\\>") and re.search(r"<\w+>$", start):
        problem = "nothing shows where the message begins"
        raise InputError(f"--format {written!r}: {problem}; put what parts them before <Content>")
    return rf"^[ \t]*{_translate(start.lstrip(), set())}"


def _translate(text: str, named: set[str]) -> str:
    def piece(found: re.Match[str]) -> str:
        if name := (found["field"] or "").lower():
            opening = "?:" if name in named else f"?P<{name}>"
            named.add(name)
            return f"({opening}.*?)"
        if found["optional"]:
            return f"(?:{_translate(found['optional'], named)})?"
        return r"(?:[ \t]+|$)" if found["space"] else re.escape(found["literal"])

    return _FORMAT_PIECE.sub(piece, text)
