"""Fitting a device detector to files, and judging files with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from netsecgame.detectors.devices import connections
from netsecgame.detectors.devices.connections import DEVICE, UNIT, UNKNOWN, spelled_as
from netsecgame.detectors.devices.generated import generate as generate
from netsecgame.detectors.devices.methods import Isolation, Novelty
from netsecgame.detectors.devices.options import Fitting, Judging
from netsecgame.detectors.devices.policy import allowed_types, vote
from netsecgame.detectors.kinds import Fitted, Listener, Verdicts
from netsecgame.detectors.samples import LABEL, in_slices, label_counts, split
from netsecgame.errors import InputError

Detector = Novelty | Isolation
METHODS: dict[str, type[Detector]] = {"novelty": Novelty, "isolation": Isolation}
_LEAST_OF_A_TYPE = 3


def fit(files: Sequence[Path], options: Fitting, listener: Listener) -> Fitted:
    layouts = connections.find_layouts(files)
    candidates = connections.candidate_features(layouts, options, listener)
    table = connections.read_connections(layouts, candidates, options, True, listener)
    training, held_out = split(table.with_columns(spelled_as(table[LABEL], [])), options)
    features = _statistics(training, candidates, listener)
    training = _learnable(training, features, options, listener)
    labels = label_counts(training)
    allowed = allowed_types(options.whitelist, list(labels), listener)
    listener.progress("fitting", 0, 1, "")
    detector = METHODS[options.method].fit(training, features, options)
    facts = {"fitted": len(training), "labels": labels, "features": features}
    verdicts = None if held_out is None else _judge(detector, held_out, allowed, listener)
    return Fitted(detector, facts, verdicts)


def judge(
    detector: Detector, files: Sequence[Path], options: Judging, labelled: bool, listener: Listener
) -> Verdicts:
    allowed = allowed_types(options.whitelist, detector.types, listener)
    layouts = connections.find_layouts(files)
    table = connections.read_connections(layouts, detector.features, options, labelled, listener)
    return _judge(detector, table, allowed, listener)


def _statistics(table: pl.DataFrame, candidates: list[str], listener: Listener) -> list[str]:
    filled = [name for name in candidates if table[name].null_count() < len(table)]
    counters = [name for name in filled if connections.counts_rows(table[name])]
    if counters == filled:
        raise InputError("no column holds statistics of the rows to fit; give some that do")
    if counters:
        listener.notice(f"not learning from {', '.join(counters)}, which only count the rows")
    return [name for name in filled if name not in counters]


def _learnable(
    table: pl.DataFrame, features: list[str], options: Fitting, listener: Listener
) -> pl.DataFrame:
    known = table.filter(pl.col(LABEL) != UNKNOWN)
    if len(known) < len(table):
        listener.notice(f"rows labelled {UNKNOWN} are not learned: {len(table) - len(known):,}")
    whole = known.drop_nulls(features) if options.method == "isolation" else known
    if len(whole) < len(known):
        listener.notice(f"incomplete rows were dropped: {len(known) - len(whole):,}")
    distinct = whole.group_by(LABEL).agg(pl.struct(features).hash().n_unique().alias("rows"))
    enough = distinct.filter(pl.col("rows") >= _LEAST_OF_A_TYPE)[LABEL].to_list()
    if len(enough) < 2:
        need = f"two types with {_LEAST_OF_A_TYPE} different rows each"
        raise InputError(f"fitting needs {need}, and has {len(enough)}; give more")
    if rare := sorted(set(known[LABEL].unique()) - set(enough)):
        listener.notice(f"too few different rows to learn {', '.join(rare)}, which stay {UNKNOWN}")
    return whole.filter(pl.col(LABEL).is_in(enough))


def _judge(
    detector: Detector, table: pl.DataFrame, allowed: list[str], listener: Listener
) -> Verdicts:
    def answer(rows: pl.DataFrame) -> pl.DataFrame:
        numbers, score = detector.suspect(rows)
        nearest = pl.Series(detector.types).gather(numbers)
        # A row without a single value shows nothing that could vouch for it.
        blank = rows.select(pl.all_horizontal(pl.col(detector.features).is_null())).to_series()
        score = np.where(blank.to_numpy(), 1, score.clip(0, 1).round(4))
        return pl.DataFrame({"nearest": nearest, "score": score})

    prediction = pl.when(pl.col("score") > 0.5).then(pl.lit(UNKNOWN)).otherwise("nearest")
    answers = in_slices(answer, table, listener).select(
        prediction=prediction,
        alarm=~prediction.is_in(allowed),
        score=pl.when(pl.col("nearest").is_in(allowed)).then("score").otherwise(1.0),
        nearest="nearest",
    )
    if LABEL in table.columns:
        # The right answer for a type that was never learned is `unknown`.
        labels = spelled_as(table[LABEL], detector.types)
        truth = pl.when(labels.is_in(detector.types)).then(labels).otherwise(pl.lit(UNKNOWN))
        answers = answers.with_columns(truth.alias(LABEL), threat=~truth.is_in(allowed))
    if DEVICE not in table.columns:
        return Verdicts(UNIT, answers)
    answers = answers.with_columns(table[DEVICE])
    devices = vote(answers, allowed)
    verdicts = devices.select(DEVICE, "verdict")
    answers = answers.join(verdicts, DEVICE, "left", maintain_order="left")
    return Verdicts(UNIT, answers, {"devices": devices.to_dicts()})
