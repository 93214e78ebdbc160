"""The same as `nsg inspect`; see `--help`."""

import sys

from netsecgame.cli import main

if __name__ == "__main__":
    sys.exit(main(["inspect", *sys.argv[1:]]))
