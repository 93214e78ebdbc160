"""Hides the values in messages, so that few distinct texts are left for Drain."""

import polars as pl

from netsecgame.detectors.logs.parsing.drain import ANY

_VALUES = (r"0[xX][0-9a-fA-F]+", r"[0-9a-fA-F]{8,}", r"-?[0-9]+(?:[.:][0-9]+)*")


def masked(messages: pl.Series, masks: tuple[str, ...], plain: bool) -> pl.Series:
    pattern = "|".join(f"(?:{mask})" for mask in masks + (() if plain else _VALUES))
    return messages.str.replace_all(pattern, ANY) if pattern else messages
