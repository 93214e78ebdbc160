"""Speed and memory, beside peers that are timed in the same run. `make benchmark` runs it.

With `figures` it also prints the docs' other measured tables, and with `--data` those on real data.
"""

import argparse
import contextlib
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import apart, brief, heading, row

TOOLS = Path(__file__).resolve().parent
FIGURES = ("learning", "evaluation", "generalisation")
ON_REAL_DATA = (
    ("alert", "alerts/ait-ads"),
    ("detector", ".", "wifi"),
    ("detector", ".", "devices", "--seeds", "5"),
    ("log_parsing", "logs"),
    ("log_detector", "logs"),
)


def commands() -> None:
    from benchmarks.commands import report

    report()


def calls() -> None:
    from benchmarks.calls import report

    report()


def rates() -> None:
    from benchmarks.rates import report

    logging.disable()
    report()


def races() -> None:
    """Against peers that do the very same job."""
    from benchmarks.inputs import hdfs_log
    from log_parsing_figures import beside_drain3
    from remote_figures import speed

    hdfs_log(Path("made.log"), 200_000)
    heading("Beside the original and drain3", "", "")
    for name, amount, unit in (*speed(), *beside_drain3(Path("made.log"), "hdfs")):
        row(name, brief(amount), unit)


def figures(data: Path | None) -> None:
    jobs = [(name,) for name in FIGURES]
    real = [(name, str(data / part), *rest) for name, part, *rest in ON_REAL_DATA] if data else []
    for name, *arguments in (*jobs, *real):
        print(flush=True)
        subprocess.run([sys.executable, TOOLS / f"{name}_figures.py", *arguments], check=True)


def main() -> None:
    parts = {part.__name__: part for part in (commands, calls, rates, races)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (all these) and figures")
    parser.add_argument(
        "--data", type=lambda name: Path(name).resolve(), help="has alerts/, wifi/, devices/, logs/"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - {*parts, "figures"}:
        parser.error(f"unknown part {unknown.pop()!r}")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.parts or parts:
            if name == "figures":
                figures(options.data)
            else:
                apart(parts[name])


if __name__ == "__main__":
    main()
