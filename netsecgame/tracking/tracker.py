"""Logging to MLflow from a background thread, so that it can neither slow nor stop the work."""

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsecgame.errors import InputError
from netsecgame.provenance import provenance
from netsecgame.tracking.store import OFF, configure, connect, redact, sqlite_file

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SECONDS_TO_CONNECT = 12
_SECONDS_TO_CREATE = 60  # a new local store takes two on an idle machine
_SECONDS_OF_SILENCE = 20
_BATCH = 1000
_FAILURES_IN_A_ROW = 3

_Job = Callable[["MlflowClient", str], object]


class Tracker:
    """One run. Calls return at once and never raise; `problem` says what went wrong."""

    def __init__(
        self, uri: str, experiment: str, name: str, params: Mapping[str, Any], parent: str | None
    ) -> None:
        self.uri = uri
        self.run_id: str | None = None
        self._failure: str | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._metrics: deque[tuple[str, float, int, int]] = deque()
        self._heard_at = time.monotonic()
        self._opened = threading.Event()
        self._deadline = time.monotonic() + (
            _SECONDS_TO_CREATE if sqlite_file(uri) else _SECONDS_TO_CONNECT
        )
        opening = (experiment, name, params, parent)
        self._thread = threading.Thread(target=self._work, args=opening, daemon=True)
        configure()
        self._thread.start()

    @property
    def problem(self) -> str | None:
        if not self._opened.is_set() and time.monotonic() > self._deadline:
            self._failure = "no answer"
        if self._failure is None:
            return None
        extent = "not fully" if self.run_id else "not"
        return redact(f"this run is {extent} tracked at {self.uri}: {self._failure}")

    def log_metrics(self, metrics: Mapping[str, float], step: int) -> None:
        if self._thread.is_alive():
            now = int(time.time() * 1000)
            self._metrics.extend(
                (key, float(value), now, int(step)) for key, value in metrics.items()
            )
            self._jobs.put(self._send_metrics)

    def log_text(self, name: str, text: str) -> None:
        self._submit(lambda client, run_id: client.log_text(run_id, text, name))

    def log_file(self, path: Path) -> None:
        self._submit(lambda client, run_id: client.log_artifact(run_id, str(path)))

    def await_run(self, hurry: threading.Event) -> None:
        """Wait until `run_id` is known, or will never be, or `hurry` is set."""
        while not (self._opened.wait(0.02) or self.problem or hurry.is_set()):
            pass

    def finish(self, status: str, hurry: threading.Event) -> None:
        """End the run and wait for what is queued, but only for a moment once `hurry` is set."""
        self._submit(lambda client, run_id: client.set_terminated(run_id, status))
        self._jobs.put(None)
        self.await_run(hurry)
        self._heard_at = time.monotonic()
        while self.run_id and self._thread.is_alive():
            self._thread.join(0.25)
            if hurry.is_set() or time.monotonic() > self._heard_at + _SECONDS_OF_SILENCE:
                break
        if self._thread.is_alive() and self.uri != OFF:
            self._failure = self._failure or "stopped waiting for it"

    def _send_metrics(self, client: "MlflowClient", run_id: str) -> None:
        """Whatever has piled up goes in one batch, which costs little more than one value."""
        from mlflow.entities import Metric

        if count := min(len(self._metrics), _BATCH):
            client.log_batch(run_id, [Metric(*self._metrics.popleft()) for _ in range(count)])

    def _submit(self, job: _Job) -> None:
        if self._thread.is_alive():
            self._jobs.put(job)

    def _work(
        self, experiment: str, name: str, params: Mapping[str, Any], parent: str | None
    ) -> None:
        try:
            if self.uri == OFF:
                return
            client = connect(self.uri)
            self.run_id = run_id = _open_run(client, experiment, name, params, parent)
        except Exception as error:
            self._failure = _explain(error)
            return
        finally:
            self._opened.set()
        failures = 0
        while failures < _FAILURES_IN_A_ROW and (job := self._jobs.get()):
            try:
                job(client, run_id)
                failures, self._heard_at = 0, time.monotonic()
            except Exception as error:
                self._failure, failures = _explain(error), failures + 1


def _explain(error: Exception) -> str:
    if "Max retries exceeded" in str(error) or "timed out" in str(error):
        return "the server does not answer; start it, or change --tracking_uri"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}; change --tracking_uri"
    return " ".join(str(error).split())[:300] or type(error).__name__


def _open_run(
    client: "MlflowClient",
    experiment: str,
    name: str,
    params: Mapping[str, Any],
    parent: str | None,
) -> str:
    from mlflow.entities import Param
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(experiment) is None:
        with contextlib.suppress(MlflowException):  # Another process may just have made it.
            client.create_experiment(experiment)
    found = client.get_experiment_by_name(experiment)
    if found is None or found.lifecycle_stage != "active":
        raise InputError(
            f"the experiment {experiment!r} is deleted or closed; change --experiment_name"
        )
    tags = provenance() | {"experiment_name": experiment}
    if parent:
        tags["parent_run_id"] = parent
        with contextlib.suppress(MlflowException):  # The parent may lie in another store.
            if client.get_run(parent).info.experiment_id == found.experiment_id:
                tags["mlflow.parentRunId"] = parent
    run_id: str = client.create_run(found.experiment_id, tags=tags, run_name=name).info.run_id
    client.log_batch(run_id, params=[Param(key, str(value)) for key, value in params.items()])
    return run_id
