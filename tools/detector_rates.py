"""The detectors' speed on generated files, beside the usual script of pandas and scikit-learn."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Row = tuple[str, float, str]
_AT_ONCE = 100_000


def detectors(frames: int, command: Callable[..., tuple[float, float]]) -> Iterator[Row]:
    """`command` times one `nsg` command. Other work goes to a child, to keep this process small."""
    subprocess.run([sys.executable, __file__, "write", str(frames)], check=True)
    for kind, name in (("wifi", f"{frames:,} frames"), ("devices", f"{_AT_ONCE:,} rows")):
        flags = ("--holdout", "0.34", "--tracking_uri", "none")
        seconds, megabytes = command("detect", kind, "fit", f"{kind}.csv", *flags)
        yield f"nsg detect {kind} fit, score: {name}", seconds, f"s, {megabytes:.0f} MB"
    began = time.perf_counter()
    subprocess.run([sys.executable, __file__, "peer", "wifi.csv"], check=True)
    yield "pandas and scikit-learn: the same frames", time.perf_counter() - began, "s"


def write(frames: str) -> None:
    import numpy as np

    from netsecgame.detectors.devices.generated import connections
    from netsecgame.detectors.wifi import generated

    random = np.random.default_rng(0)
    with Path("wifi.csv").open("wb") as file:
        for start in range(0, int(frames), _AT_ONCE):
            file.write(generated.frames(min(_AT_ONCE, int(frames) - start), random))
    connections(_AT_ONCE, random).write_csv("devices.csv")


def peer(path: str) -> None:
    """The same columns, forest and split."""
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import train_test_split

    from netsecgame.detectors.wifi.columns import COLUMNS, FEATURES

    places = [*map(COLUMNS.index, FEATURES), len(COLUMNS) - 1]
    table = pd.read_csv(path, header=None, usecols=places, na_values="?", comment="#")
    labels = table.pop(places[-1])
    for place in table.select_dtypes(exclude="number"):
        table[place] = table[place].map({x: int(x, 0) for x in table[place].dropna().unique()})
    table = table.astype("float32").fillna(-1e9)
    table = table.loc[:, table.nunique() > 1]
    rows, held, truth, held_truth = train_test_split(table, labels, test_size=0.34, random_state=0)
    forest = RandomForestClassifier(60, class_weight="balanced", n_jobs=-1)
    forest.fit(rows, truth).score(held, held_truth)


if __name__ == "__main__":
    {"write": write, "peer": peer}[sys.argv[1]](sys.argv[2])
