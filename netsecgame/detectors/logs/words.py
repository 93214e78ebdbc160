"""The words of a template or message."""

import polars as pl


def words_of(texts: pl.Series) -> pl.Series:
    """In lower case with spaces between. `addBlock` is two words; what holds a digit is none."""
    return (
        texts.str.replace_all(r"[\p{L}0-9]*[0-9][\p{L}0-9]*", " ")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace_all(r"\P{L}+", " ")
        .str.strip_chars()
        .str.to_lowercase()
    )
