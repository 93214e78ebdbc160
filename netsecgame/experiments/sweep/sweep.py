"""Run a grid's unfinished cells, and write its files and its MLflow run."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from pydantic import BaseModel, Field

from netsecgame.attack.settings import Settings
from netsecgame.errors import InputError, StoppedError
from netsecgame.experiments.observer import Observer
from netsecgame.experiments.sweep.cell import Cell, Failure, Measures
from netsecgame.experiments.sweep.folder import Folder
from netsecgame.experiments.sweep.grid import Grid, make_grid
from netsecgame.experiments.sweep.local import play_locally
from netsecgame.experiments.sweep.outputs import write_outputs
from netsecgame.experiments.sweep.results import SweepResult
from netsecgame.experiments.warm_up import compile_kernels
from netsecgame.files import PathLike
from netsecgame.flags import validate
from netsecgame.tracking.store import choose_uri
from netsecgame.tracking.tracker import RunDescription, Tracker, tracked

Outcomes = Generator[tuple[Cell, Measures | Failure]]


class _Cores(BaseModel):
    workers: int = Field(default_factory=joblib.cpu_count, ge=1, le=1_000)


def sweep(
    scenarios: Any = None,
    *,
    out: PathLike = "sweep",
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    experiment_name: str = Settings().experiment_name,
    tracking_uri: str | None = None,
    observer: Observer | None = None,
    **axes: Any,
) -> SweepResult:
    """`nsg sweep`, whose flags are these arguments. Each of the `axes` is a value or a list.

    A cell that fails raises nothing, and is among the result's `failures`.
    """
    observer = observer or Observer()
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts local cores, which --scheduler does not use; drop one")
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler is empty; give an address such as tcp://HOST:8786")
    cores = validate(_Cores, {} if workers is None else {"workers": workers}).workers
    validate(Settings, {"experiment_name": experiment_name})
    given = {name: v for name, v in {"scenarios": scenarios, **axes}.items() if v is not None}
    grid = make_grid(given, observer.notice)
    folder = Folder(Path(out), grid.cells, overwrite)
    folder.prepare()
    stored = {cell: measures for cell in grid.cells if (measures := folder.load(cell))}
    missing = [cell for cell in grid.cells if cell not in stored]
    run = _description(grid, folder, experiment_name)
    with (
        _player(missing, cores, scheduler, observer) as play,
        observer.working(),
        tracked(choose_uri(tracking_uri), run, observer.stop, observer.notice) as tracker,
    ):
        result = _gather(grid, folder, stored, play(), observer)
        if result.finished:
            write_outputs(result, folder, observer.notice)
        _log(tracker, result)
    result.run_id, result.tracking_uri = tracker.whereabouts
    return result


@contextlib.contextmanager
def _player(
    cells: Sequence[Cell], cores: int, scheduler: str | None, observer: Observer
) -> Iterator[Callable[[], Outcomes]]:
    if scheduler is not None:
        from netsecgame.experiments.sweep import cluster

        with cluster.connect(scheduler) as client:
            yield partial(cluster.play_on_cluster, cells, client, observer)
        return
    if cells:
        compile_kernels(observer)  # or each worker would do so
    yield partial(play_locally, cells, cores, observer.heed)


def _gather(
    grid: Grid, folder: Folder, stored: dict[Cell, Measures], played: Outcomes, observer: Observer
) -> SweepResult:
    outcomes: dict[Cell, Measures | Failure] = dict(stored)
    total, failed = len(grid.cells), 0
    observer.progress("cells", len(outcomes), total, "")
    try:
        for cell, outcome in played:
            if isinstance(outcome, Measures):
                folder.store(cell, outcome)
            elif (failed := failed + 1) == 1:  # The rest may take hours.
                observer.notice(f"a cell of {grid.label(cell)} failed: {outcome.cause}")
            outcomes[cell] = outcome
            observer.progress("cells", len(outcomes), total, f"{failed} failed" if failed else "")
    except StoppedError:
        raise StoppedError(
            f"{len(outcomes) - failed:,} of {total:,} cells are stored in {folder.path}; "
            "the same command goes on from there"
        ) from None
    finally:
        played.close()
    return SweepResult(grid, folder.path, {c: outcomes[c] for c in grid.cells}, len(stored))


def _description(grid: Grid, folder: Folder, experiment: str) -> RunDescription:
    params = {name: ",".join(map(str, values)) for name, values in grid.axes.items()}
    return RunDescription(experiment, f"sweep {folder.path.name}", params | {"out": folder.path})


def _log(tracker: Tracker, result: SweepResult) -> None:
    counts = {"finished": len(result.finished), "failed": len(result.failures)}
    counts["reused"] = result.reused
    tracker.log_metrics({f"cells_{name}": count for name, count in counts.items()}, 0)
    for path in result.files.values():
        tracker.log_file(path)
