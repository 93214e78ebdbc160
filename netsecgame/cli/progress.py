"""Notices and a progress bar, on standard error."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from netsecgame.cli import output
from netsecgame.experiments.observer import Observer

_SECONDS_BETWEEN_LINES = 10  # where standard error is a file, and cannot show a bar


class TerminalObserver(Observer):
    def __init__(self) -> None:
        super().__init__()
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # Its failures come as notes.
        self._screen = output.console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}"),
            console=self._screen,
            transient=True,
            disable=not self._screen.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None, note="")
        self._next_line = 0.0

    def notice(self, message: str) -> None:
        output.notice(message, self._screen)

    def progress(self, label: str, done: int, total: int, note: str) -> None:
        self._bar.update(self._task, description=label, completed=done, total=total, note=note)
        if self._bar.disable and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self._screen.print(f"{label}: {done:,} of {total:,}  {note}".rstrip())

    def resume_signal(self, number: int) -> None:
        """The command has yet to say where the model is, and exits by itself."""

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        with contextlib.ExitStack() as undo:
            undo.enter_context(super().working())
            # MLflow starts up in a thread, which would hold up each return from a kernel by 5 ms.
            undo.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(1e-4)
            if not self._bar.disable:
                undo.enter_context(self._bar)
            yield
