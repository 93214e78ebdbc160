"""Times work in processes of its own, so that start-up counts and peak memory is the work's."""

import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.1f} CPU, {self.megabytes:,.0f} MB"


def python(*arguments: str, cold: bool = False) -> Cost:
    """One run of Python. A `cold` one finds no compiled kernel."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {}),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            sys.exit(f"python {' '.join(arguments)} failed:\n{errors.read()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def nsg(line: str, cold: bool = False) -> Cost:
    return python("-m", "netsecgame", *shlex.split(line), cold=cold)


def apart(work: Callable[..., Result], *arguments: object) -> Result:
    """In a new process. A child's peak memory is never below its parent's, so this stays small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def heading(*titles: str) -> None:
    print()
    row(*titles)
    print(f"|{'---|' * len(titles)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def brief(number: float) -> str:
    """To three digits."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
