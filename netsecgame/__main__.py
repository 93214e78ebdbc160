"""`python -m netsecgame` is `nsg`."""

import sys

from netsecgame.cli import main

sys.exit(main())
