"""The log detector's speed on a generated log."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_JOBS, _COPIES = 5000, 25  # a million lines


def log_detector(command: Callable[..., tuple[float, float]]) -> Iterator[tuple[str, float, str]]:
    """`command` times one `nsg` command. A child writes the log, to keep this process small."""
    subprocess.run([sys.executable, __file__], check=True)
    header = ("--format", "<Label> <Time> <Host> <Content>", "--identifier", r"job-\d+")
    for job, flags in (("fit", header), ("predict", ("--out", "sequences.csv"))):
        seconds, megabytes = command("detect", "logs", job, "jobs.log", *flags)
        yield f"nsg detect logs {job}: a million lines", seconds, f"s, {megabytes:.0f} MB"


def write() -> None:
    import numpy as np

    from netsecgame.detectors.logs.generated import log

    text = log(range(_JOBS), np.random.default_rng(0))
    copies = (text.replace(b"job-", b"job-%d" % (100 + copy)) for copy in range(_COPIES))
    Path("jobs.log").write_bytes(b"".join(copies))


if __name__ == "__main__":
    write()
