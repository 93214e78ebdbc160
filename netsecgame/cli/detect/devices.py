"""`nsg detect devices`."""

from netsecgame.cli.detect import commands
from netsecgame.detectors.kinds import Kind

COMMANDS = commands.PURPOSES
demo, fit, predict, score = commands.of(Kind("devices"))
