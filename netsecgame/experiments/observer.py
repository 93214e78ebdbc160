"""How long work tells its caller what is going on, and is told to stop."""

import contextlib
import logging
import threading
from collections.abc import Iterator

_log = logging.getLogger("netsecgame")


class Observer:
    """Sends notices to `logging` and shows no progress. The command line has its own."""

    def __init__(self) -> None:
        self.stop = threading.Event()  # set it, and the work saves what it has and returns

    def notice(self, message: str) -> None:
        _log.warning(message)

    def progress(self, label: str, done: int, total: int, note: str) -> None:
        pass

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Surrounds the part of the work in which there is something to lose."""
        yield
