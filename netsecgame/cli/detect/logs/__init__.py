"""`nsg detect logs`."""

from netsecgame.cli.arguments import Parser
from netsecgame.cli.detect import commands
from netsecgame.cli.detect.logs.parse import add_parser_flags
from netsecgame.detectors.kinds import Kind
from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.detectors.options import Options

COMMANDS = {
    "parse": "find each line's event and template",
    **commands.PURPOSES,
    "compare": "rank representations and models, with and without parsing",
    "export": "write a split and its representation as NumPy arrays",
}


def add_flags(parser: Parser, options: type[Options]) -> None:
    commands.add_files(parser)
    _add_fields(parser, options)


def _add_fields(parser: Parser, options: type[Options]) -> None:
    commands.add_fields(parser, options, but=ParserOptions.model_fields)
    add_parser_flags(parser)


demo, fit, predict, score = commands.of(Kind("logs"), _add_fields)
