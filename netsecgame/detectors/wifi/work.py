"""Fitting a Wi-Fi detector to files, and judging files with it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from netsecgame.detectors.kinds import Fitted, Listener, Verdicts
from netsecgame.detectors.layout import Layout, key, some_of
from netsecgame.detectors.samples import LABEL, in_slices, label_counts, split
from netsecgame.detectors.wifi.columns import FEATURES, LEAKY, NORMAL, RECIPE_FEATURES, SHORTLIST
from netsecgame.detectors.wifi.frames import UNIT, clean, find_layouts, read_frames, shared_columns
from netsecgame.detectors.wifi.generated import generate as generate
from netsecgame.detectors.wifi.methods import Forest, Neighbours
from netsecgame.detectors.wifi.options import Fitting, Judging
from netsecgame.errors import InputError, suggest

Detector = Forest | Neighbours
METHODS: dict[str, type[Detector]] = {"forest": Forest, "knn": Neighbours}


def fit(files: Sequence[Path], options: Fitting, listener: Listener) -> Fitted:
    layouts = find_layouts(files)
    features = _choose_features(layouts, options, listener)
    cleaned = shared_columns(layouts, SHORTLIST) if options.method == "knn" else []
    table = read_frames(layouts, list(dict.fromkeys(features + cleaned)), options, listener)
    training, held_out = split(table, options)
    if options.method == "knn":
        training = clean(training, features, listener)
    labels = label_counts(training)
    if NORMAL not in labels or len(labels) < 2:
        found = ", ".join(list(labels)[:12]) or "none"
        raise InputError(
            f"fitting needs `normal` frames and an attack; those left to fit are: {found}"
        )
    listener.progress("fitting", 0, 1, "")
    detector = METHODS[options.method].fit(training, features, options)
    facts = {"fitted": len(training), "labels": labels, "features": detector.features}
    verdicts = None if held_out is None else _judge(detector, held_out, listener)
    return Fitted(detector, facts, verdicts)


def judge(
    detector: Detector, files: Sequence[Path], options: Judging, labelled: bool, listener: Listener
) -> Verdicts:
    layouts = find_layouts(files)
    table = read_frames(layouts, detector.features, options if labelled else None, listener)
    return _judge(detector, table, listener)


def _judge(detector: Detector, table: pl.DataFrame, listener: Listener) -> Verdicts:
    def answer(frames: pl.DataFrame) -> pl.DataFrame:
        attack, score = detector.suspect(frames)
        alarm = pl.col("score") > 0.5
        return pl.DataFrame({"attack": attack, "score": score.round(4)}).select(
            prediction=pl.when(alarm).then("attack").otherwise(pl.lit(NORMAL)),
            alarm=alarm,
            score="score",
        )

    answers = in_slices(answer, table, listener)
    if LABEL in table.columns:
        answers = answers.with_columns(table[LABEL], threat=table[LABEL] != NORMAL)
    return Verdicts(UNIT, answers)


def _choose_features(layouts: Sequence[Layout], options: Fitting, listener: Listener) -> list[str]:
    if options.features:
        return list(dict.fromkeys(map(_feature, options.features)))
    if options.method == "knn":
        return RECIPE_FEATURES
    features = shared_columns(layouts, FEATURES)
    if not features:
        return FEATURES  # Reading will name those that are missing.
    if missing := [name for name in FEATURES if name not in features]:
        listener.notice(f"fitting without the missing columns {some_of(missing)}")
    return features


def _feature(word: str) -> str:
    if key(word) in map(key, LEAKY):
        raise InputError(f"--features: {word} tells a frame's time or sender; choose another")
    if found := next((name for name in FEATURES if key(name) == key(word)), None):
        return found
    raise InputError(f"--features: unknown column {word!r}; {suggest(word, FEATURES)}")
