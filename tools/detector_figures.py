"""The figures of docs/detectors.md, from the real data sets in a folder with wifi/ and devices/."""

import argparse
import contextlib
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from netsecgame.experiments.detection.jobs import fit, score

UNTRACKED: dict[str, Any] = {"tracking_uri": "none", "overwrite": True}


def spread(name: str, values: list[float]) -> str:
    return f"{name} {np.mean(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def wifi(folder: Path, splits: int) -> None:
    """The flood and the hour, split 66/34 at random; the 2014 capture is never fitted."""
    files = [folder / "awid2_auth_flood.csv.gz", folder / "awid2_normal_hour.csv.gz"]
    for method in ("forest", "knn"):
        runs = []
        for seed in range(splits):
            run = fit("wifi", files, method=method, holdout=0.34, seed=seed, **UNTRACKED).as_dict()
            older = score("wifi", folder / "awid2_normal_2014.csv.gz", **UNTRACKED).as_dict()
            runs.append(run | {"fp_2014": older["fp"]})
        names = ("recall", "fn", "fp", "false_alarm_rate", "fp_2014")
        print(f"wifi {method}:", *(spread(n, [run[n] for run in runs]) for n in names), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    folder = options.folder.resolve()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        wifi(folder / "wifi", options.splits)


if __name__ == "__main__":
    main()
