"""Train or test an attacker, with its control, its model file and its MLflow run."""

import contextlib
import dataclasses
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from netsecgame.attack import arena
from netsecgame.attack.arena import Series, pool_of
from netsecgame.attack.model import Model
from netsecgame.attack.model_file import save_model
from netsecgame.attack.scores import Score
from netsecgame.attack.table import QTable
from netsecgame.defense.names import DefenderSource, is_built_in
from netsecgame.errors import InputError, StoppedError, printable
from netsecgame.experiments.action_log import ActionLog
from netsecgame.experiments.job import Job, checkpoint_path, prepare, stored_scenarios
from netsecgame.experiments.metrics import score_metrics
from netsecgame.experiments.observer import Observer
from netsecgame.experiments.remote_job import find_remote
from netsecgame.experiments.result import TrainingResult
from netsecgame.experiments.route import typical_route
from netsecgame.files import PathLike
from netsecgame.game.moves import Outcome
from netsecgame.game.seeds import Purpose
from netsecgame.jit import COMPILING
from netsecgame.scenario.loading import PoolSource
from netsecgame.tracking.store import choose_uri
from netsecgame.tracking.tracker import RunDescription, Tracker

TRUST_GAMES = 1_000


def train(
    scenario: PoolSource | None = None,
    *,
    previous_model: PathLike | None = None,
    testing: bool = False,
    model_out: PathLike | None = None,
    overwrite: bool = False,
    store_actions: bool = False,
    logdir: PathLike = "logs",
    tracking_uri: str | None = None,
    host: str | None = None,
    port: int | None = None,
    apm: float | None = None,
    observer: Observer | None = None,
    **settings: Any,
) -> TrainingResult:
    """`nsg train`, whose flags are these arguments. `settings` are the fields of `Settings`."""
    observer = observer or Observer()
    actions_folder = logdir if store_actions else None
    remote = find_remote(observer.stop, host=host, port=port, apm=apm)
    job = prepare(
        scenario, previous_model, testing, model_out, overwrite, actions_folder, settings, remote
    )
    for notice in job.notices:
        observer.notice(notice)
    if not remote:
        if apm is not None:
            observer.notice("--apm has no effect without --host or --port")
        if not arena.is_compiled():
            observer.notice(COMPILING)
        Series(job.arenas, job.model, Purpose.EXAMPLE).finish(1)
    with contextlib.closing(job.arenas[0]), observer.working():
        return _Run(job, observer, choose_uri(tracking_uri)).carry_out()


class _Run:
    def __init__(self, job: Job, observer: Observer, uri: str) -> None:
        self.job, self.observer = job, observer
        self.model, self.settings = job.model, job.model.settings
        self.result = TrainingResult(job.model, job.previous_path, job.testing)
        self.result.server = job.remote and str(job.remote)
        self.log = ActionLog(job.actions_out) if job.actions_out else None
        self.tracker = _open_tracker(job, uri)
        self._reported: set[str] = set()
        self._saved = False

    def carry_out(self) -> TrainingResult:
        result, status = self.result, "FAILED"
        try:
            if self.job.model_out:
                self._train(self.job.model_out)
            else:
                self._test_only()
            status = "KILLED" if result.interrupted else "FINISHED"
        except StoppedError:  # while waiting for a server
            result.interrupted, status = True, "KILLED"
        except InputError as error:
            if not (self.job.remote and self._saved):
                raise
            raise InputError(f"{error} (what was learned is in {result.path})") from None
        finally:
            if self.log:
                self.log.close()
                result.actions = self.log.path
            self.tracker.finish(status, self.observer.stop)
            self._report_problems()
        result.run_id, result.tracking_uri = self.tracker.whereabouts
        return result

    def _test_only(self) -> None:
        for change in self.job.changes:
            self.observer.notice(f"{change} since the model was trained")
        self._final_test(Purpose.TESTING, self.settings.episodes)
        self.model.route = typical_route(self.job.arenas, self.model)

    def _train(self, path: Path) -> None:
        result = self.result
        if self.job.previous and self.job.changes:
            self._restart(self.job.previous)
        try:
            self._learn(path)
            self.model.route = typical_route(self.job.arenas, self.model)
        finally:
            result.path, self._saved = self._save(path), True
            self.tracker.log_file(result.path)
        if result.path != path:
            self.observer.notice(f"{path} appeared meanwhile, so the model is {result.path}")
        # The test that met the threshold was picked for being high, so another is reported.
        purpose = Purpose.CONFIRMATION if result.stopped_early else Purpose.TEST
        self._final_test(purpose, self.settings.test_for)

    def _learn(self, path: Path) -> None:
        model, settings, result = self.model, self.settings, self.result
        steps_before = model.steps
        first, end = model.episodes, model.episodes + settings.episodes
        series, note = Series(self.job.arenas, model, Purpose.TRAINING), ""
        periods = [period for period in (settings.test_each, settings.store_models_every) if period]
        while model.episodes < end and not self.observer.stop.is_set() and not result.stopped_early:
            goal = min([end, *((model.episodes // period + 1) * period for period in periods)])
            began = time.thread_time()
            with contextlib.suppress(StoppedError):  # while waiting for a server
                series.advance(goal, self.log.write if self.log else None)
            result.train_seconds += time.thread_time() - began
            if _is_due(model.episodes, settings.store_models_every):
                model.route = typical_route(self.job.arenas, model)
                self._save(checkpoint_path(path, model.episodes))
            if _is_due(model.episodes, settings.test_each) and model.episodes < end:
                note = self._test_round(series)
            self.observer.progress("training", model.episodes - first, end - first, note)
            self._report_problems()
        result.episodes, result.steps = model.episodes - first, model.steps - steps_before
        result.epsilon = series.epsilon
        self._log_training(series)

    def _restart(self, old: Model) -> None:
        """Keep the values, but believe them only as far as their policy still wins."""
        # Code that only the model names is never run; with no defender, the trust errs low.
        defender: DefenderSource = "none"
        if old.settings.defender == self.settings.defender and not self.job.remote:
            defender = self.job.arenas[0].defender.strategy
        elif is_built_in(old.settings.defender):
            defender = old.settings.defender
        old_arenas = self.job.arenas
        if old.knows_its_world:
            old_arenas = pool_of(stored_scenarios(old), defender)
        then, now = (
            fmean(
                end == Outcome.WON for end in Series(place, old, Purpose.TRUST).sample(TRUST_GAMES)
            )
            for place in (old_arenas, self.job.arenas)
        )
        self.model.trust = min(now / then, 1.0) if then else 0.0
        self.model.restarted_at = self.model.episodes
        self.model.table.restart_step_sizes()
        changes = "; ".join(self.job.changes)
        self.observer.notice(
            f"{changes}: keeping the values, restarting exploration and step sizes"
        )
        if self.settings.update != "textbook" and self.model.trust < 1:
            self.observer.notice(
                f"the old policy won {then:.0%} there and wins {now:.0%} here, so each state's "
                f"values are scaled by {self.model.trust:.2f} when training first returns to it"
            )

    def _test_round(self, training: Series) -> str:
        """Test the table as it stands, and return a few words for the progress bar."""
        score = self._play(self.model, Purpose.TEST, self.settings.test_for)
        if score is None:
            return ""
        wins, threshold = score.rate(Outcome.WON), self.settings.early_stop_threshold
        if threshold is not None and wins >= threshold:
            self.result.stopped_early = True
            self.tracker.log_metrics({"early_stop_win_rate": wins}, self.model.episodes)
        else:
            self._log_training(training)
            self.tracker.log_metrics(score_metrics("test", score), self.model.episodes)
        return f"wins {wins:.0f}%, epsilon {training.epsilon:.2f}"

    def _final_test(self, purpose: Purpose, episodes: int) -> None:
        result, untrained = self.result, dataclasses.replace(self.model, table=QTable.zeros())
        result.test = self._play(self.model, purpose, episodes, "testing")
        result.untrained = self._play(untrained, purpose, episodes, "testing the untrained")
        result.interrupted = self.observer.stop.is_set()
        for prefix, score in (("test", result.test), ("untrained", result.untrained)):
            if score:
                self.tracker.log_metrics(score_metrics(prefix, score), self.model.episodes)

    def _play(self, model: Model, purpose: Purpose, episodes: int, label: str = "") -> Score | None:
        """Greedy games, or None if they were interrupted."""
        series = Series(self.job.arenas, model, purpose)
        logged = self.log and self.job.testing and model is self.model
        while series.episode < episodes:
            if self.observer.stop.is_set():
                return None
            series.advance(episodes, self.log.write if self.log and logged else None)
            if label:
                self.observer.progress(label, series.episode, episodes, "")
            self._report_problems()
        return series.score()

    def _log_training(self, series: Series) -> None:
        table, score = self.model.table, series.score()
        metrics = {
            "current_epsilon": series.epsilon,
            "current_episode": self.model.episodes,
            "q_table_size": table.entry_count(),
            "unique_states": table.size,
        }
        scores = score_metrics("eval", score) if score.episodes else {}
        self.tracker.log_metrics(metrics | scores, self.model.episodes)

    def _save(self, path: Path) -> Path:
        self.tracker.await_run(self.observer.stop)
        self.model.run_id = self.tracker.run_id
        try:
            return save_model(self.model, path, self.job.overwrite)
        except OSError as error:
            problem = f"{path}: {error.strerror}"
        try:
            rescued = save_model(self.model, Path(tempfile.mkdtemp(), path.name))
        except OSError:
            raise InputError(f"{problem}; make room or choose another --model_out") from None
        raise InputError(f"{problem}; the model is at {rescued} instead, so move it from there")

    def _report_problems(self) -> None:
        for problem in (self.tracker.problem, self.log.problem if self.log else None):
            if problem and problem not in self._reported:
                self._reported.add(problem)
                self.observer.notice(problem)


def _is_due(episodes: int, period: int) -> bool:
    return period > 0 and episodes % period == 0


def _open_tracker(job: Job, uri: str) -> Tracker:
    model, settings = job.model, job.model.settings
    params = settings.model_dump() | {
        "scenario": model.scenario_name,
        "networks": len(job.arenas),
        "testing": job.testing,
        "previous_model": job.previous_path,
        "first_episode": model.episodes,
        "model_out": job.model_out,
        "store_actions": job.actions_out is not None,
    }
    game = f"{model.scenario_name} vs {settings.defender}"
    if job.remote:
        game, params = (
            f"on {job.remote}",
            params | {"server": str(job.remote), "apm": job.remote.apm},
        )
    name = f"{'test' if job.testing else 'train'} {game}"
    if settings.experiment_id:
        name += f". ID {settings.experiment_id}"
    tracker = Tracker(uri, RunDescription(settings.experiment_name, name, params, model.run_id))
    if job.remote:
        return tracker
    scenarios = [each.scenario for each in job.arenas]
    if model.pool:
        documents = (f"--- # {printable(each.name)}\n{each.as_yaml()}" for each in scenarios)
        tracker.log_text("pool.yaml", "".join(documents))
    else:
        tracker.log_text("scenario.yaml", scenarios[0].as_yaml())
    return tracker
