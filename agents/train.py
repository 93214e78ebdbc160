"""The same as `nsg train`; see `--help`."""

import sys

from netsecgame.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
