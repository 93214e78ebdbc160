"""Fitting a log detector to files, and judging files with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from netsecgame.detectors.kinds import Fitted, Listener, Verdicts
from netsecgame.detectors.logs.corpus import read_corpus
from netsecgame.detectors.logs.detector import Detector, Prepared, choose
from netsecgame.detectors.logs.events import Vocabulary
from netsecgame.detectors.logs.generated import generate as generate
from netsecgame.detectors.logs.options import STUDY_METHODS, Fitting, Judging, Reading
from netsecgame.detectors.logs.representations import Representation
from netsecgame.detectors.logs.side_tables import UNIT as UNIT
from netsecgame.detectors.logs.suspects import find_suspects
from netsecgame.detectors.logs.verdicts import judge_sequences

METHODS = dict.fromkeys(("auto", "ensemble", "lines", *STUDY_METHODS), Detector)
_SHOWN = 5  # alarms


def fit(files: Sequence[Path], options: Fitting, listener: Listener) -> Fitted:
    corpus = read_corpus(files, options, options, listener, messages=options.unparsed)
    training, test = corpus.split(options.holdout, options.split, options.seed)
    method, representation = choose(corpus, options)
    listener.progress("fitting", 0, 1, "")
    prepared = Prepared.fit(corpus, training, representation, options, listener)
    detector = Detector.fit(prepared, method, options.seed, options.epochs, listener)
    events, anomalous = prepared.events, int(corpus.truth[training].sum())
    facts = {
        "fitted": len(training),
        "labels": {"normal": len(training) - anomalous, "anomalous": anomalous},
        "classifier": method,
        "representation": representation,
        "events": events.known,
    }
    if not len(test):
        return Fitted(detector, facts, None)
    return Fitted(
        detector, facts, judge_sequences(detector, corpus, events, prepared.vectors, test)
    )


def judge(
    detector: Detector, files: Sequence[Path], options: Judging, labelled: bool, listener: Listener
) -> Verdicts:
    reading, vocabulary = Reading(**detector.reading), Vocabulary(**detector.vocabulary)
    messages = vocabulary.source == "words" or not labelled
    corpus = read_corpus(files, reading, options, listener, labelled=labelled, messages=messages)
    events = vocabulary.encode(corpus, listener)
    vectors = Representation(**detector.representation).vectors(events, listener)
    verdicts = judge_sequences(detector, corpus, events, vectors, np.arange(len(corpus.names)))
    if labelled:
        return verdicts
    alarms = np.flatnonzero(verdicts.table["alarm"])
    if not len(alarms):
        none = pl.lit(None, pl.String)
        return Verdicts(verdicts.unit, verdicts.table.with_columns(lines=none, reason=none))
    suspects = find_suspects(detector, corpus, files, events, vectors, alarms, listener)
    return _with_suspects(verdicts, suspects)


def _with_suspects(verdicts: Verdicts, suspects: pl.DataFrame) -> Verdicts:
    table = verdicts.table.with_row_index().cast({"index": pl.Int64})
    joined = suspects.group_by("index").agg(
        pl.col("lines").str.join(" ").replace("", None), pl.col("reason").str.join(" | ")
    )
    worst = table.filter("alarm").sort("score", descending=True, maintain_order=True).head(_SHOWN)
    shown = worst.join(suspects, "index", maintain_order="left_right").select(
        "sequence", "score", line=pl.col("lines").str.extract(r"^(.*?\d+)(?: |$)"), reason="reason"
    )
    table = table.join(joined, "index", "left", maintain_order="left").drop("index")
    return Verdicts(verdicts.unit, table, {"suspects": shown.to_dicts()} if len(shown) else {})
