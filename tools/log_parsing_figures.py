"""The figures of docs/log-parsing.md: accuracy and speed beside drain3."""

import argparse
import contextlib
import gzip
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import netsecgame

# Block ids, addresses, hexadecimal numbers and digits.
MASKS = (r"blk_-?\d+", r"(?:\d+\.){3}\d+(?::\d+)?", r"0x[0-9a-fA-F]+|\b[0-9a-fA-F]{8}\b", r"\d+")
HEADER_FIELDS = {"hdfs": 5, "bgl": 9}
ROUNDS = 5
Row = tuple[str, float, str]  # what, how much, and the unit


def same_grouping(ours: Iterable[Any], theirs: Iterable[Any]) -> float:
    """The share of lines whose group holds exactly the same lines on both sides."""
    import polars as pl

    a, b = pl.col("a"), pl.col("b")
    same = (a.n_unique().over(b) == 1) & (b.n_unique().over(a) == 1)
    return pl.DataFrame({"a": ours, "b": theirs}).select(same.mean()).item()


def drain3(path: Path, fields: int = 0, masks: Sequence[str] = (), **settings: Any) -> list[int]:
    """From file to event ids. The header is cut off in the quickest way, by counting fields."""
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(mask, "*") for mask in masks]
    vars(config).update(settings)
    add = TemplateMiner(config=config).add_log_message
    with path.open() as lines:
        return [add("".join(line.split(None, fields)[fields:]))["cluster_id"] for line in lines]


def beside_drain3(path: Path, preset: str) -> Iterator[Row]:
    """Each takes its turn in every round, so that a busy machine slows all alike."""
    runs: dict[str, Callable[[], Any]] = {
        "drain3": lambda: drain3(path, HEADER_FIELDS[preset], MASKS, drain_sim_th=0.5),
        "plain": lambda: netsecgame.parse_logs(path, preset=preset, plain=True, mask=MASKS).lines[
            "event"
        ],
        "default": lambda: netsecgame.parse_logs(path, preset=preset).lines["event"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    events = {}
    for name, run in ROUNDS * list(runs.items()):
        began = time.process_time()
        events[name] = run()
        seconds[name].append(time.process_time() - began)
    rates = {name: len(events[name]) / statistics.median(seconds[name]) for name in runs}
    for name, rate in rates.items():
        yield f"parsing {path.name}: {name}", rate, f"lines/s, {rate / rates['drain3']:.1f} drain3"
    agreement = 100 * same_grouping(events["plain"], events["drain3"])
    yield f"parsing {path.name}: plain as drain3", agreement, "% of lines"


def accuracy(folder: Path) -> None:
    import polars as pl

    scores = []
    for path in sorted(folder.glob("*_structured.csv.gz")):
        table, messages = pl.read_csv(path, infer_schema=False), Path("messages.log")
        messages.write_text("\n".join(table["Content"]))
        found = (netsecgame.parse_logs(messages).lines["event"], drain3(messages))
        scores.append([same_grouping(events, table["EventId"]) for events in found])
        print("{:12} ours {:.3f}  drain3 {:.3f}".format(path.name.split("_")[0], *scores[-1]))
    means = map(statistics.mean, zip(*scores, strict=True))
    print("{:12} ours {:.3f}  drain3 {:.3f}".format("mean", *means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with loghub_2k/, hdfs_2pct and bgl_sample")
    folder = parser.parse_args().folder.resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        accuracy(folder / "loghub_2k")
        for name, preset in (("hdfs_2pct.log", "hdfs"), ("bgl_sample.log", "bgl")):
            Path(name).write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
            for what, amount, unit in beside_drain3(Path(name), preset):
                print(f"{what:46}{amount:>14,.2f} {unit}")


if __name__ == "__main__":
    main()
