"""How long work tells its caller what is going on, and is told to stop."""

import contextlib
import logging
import signal
import threading
from collections.abc import Callable, Iterator

from netsecgame.errors import StoppedError

Tell = Callable[[str], None]  # is given a few words on what is going on

_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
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
    def part(self, name: str) -> Iterator[Tell]:
        """One of the things that `progress` counts. Threads may be at several at once."""
        yield lambda note: None

    def heed(self) -> None:
        """Work that has nothing to save calls this often."""
        if self.stop.is_set():
            raise StoppedError

    def resume_signal(self, number: int) -> None:
        """Called when the work is safe, with a signal that was held back until then."""
        signal.raise_signal(number)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """While there is something to lose, Ctrl-C and `kill` only ask the work to stop."""
        held: list[int] = []

        def hold(number: int, _frame: object) -> None:
            held.append(number)
            self.stop.set()

        def release() -> None:
            if held:
                self.resume_signal(held[0])

        with contextlib.ExitStack() as undo:
            undo.callback(release)
            if threading.current_thread() is threading.main_thread():
                for number in _SIGNALS:
                    if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                        undo.callback(signal.signal, number, signal.signal(number, hold))
            yield
