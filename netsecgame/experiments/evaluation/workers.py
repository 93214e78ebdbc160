"""Work on several cores. Threads will do, since the kernels let go of the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from netsecgame.errors import StoppedError
from netsecgame.experiments.observer import Observer

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    def __init__(self, count: int | None, observer: Observer) -> None:
        self.count = count or os.cpu_count() or 1
        self.observer = observer
        self._abandoned = threading.Event()

    def heed(self) -> None:
        """To be called often by the work, which then ends when it is no longer wanted."""
        self.observer.heed()
        if self._abandoned.is_set():
            raise StoppedError

    def each(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[int, Result]]:
        """Each item's position and result, as it is done. One failure ends them all."""
        with ThreadPoolExecutor(self.count) as pool:
            positions = {pool.submit(work, item): position for position, item in enumerate(items)}
            try:
                for future in as_completed(positions):
                    yield positions[future], future.result()
            except BaseException:
                self._abandoned.set()
                pool.shutdown(cancel_futures=True)
                raise

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return [result for _, result in sorted(self.each(work, items), key=lambda done: done[0])]
