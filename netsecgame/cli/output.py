"""Terminal output. Names from files are always shown as text, never as markup or escapes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from netsecgame.errors import printable


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def text(words: object, style: str = "") -> Text:
    return Text(printable(str(words)), style)


def say(*parts: str | Text) -> None:
    """Print one line, which the terminal may wrap, so that paths in it can be copied whole."""
    console().print(
        Text.assemble(*(text(p) if isinstance(p, str) else p for p in parts)), soft_wrap=True
    )


def notice(message: str, screen: Console | None = None) -> None:
    (screen or console(stderr=True)).print(text(f"note: {message}", "yellow"), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    console().print(table)


def print_steps(steps: Iterable[tuple[str, int]]) -> None:
    """Numbered moves, each with how many times it is made in a row."""
    number = 1
    for move, times in steps:
        repeats = f" ({times} steps)" if times > 1 else ""
        say(text(f"{number:4}  ", "dim"), text(move + repeats, "dim" if move == "wait" else ""))
        number += times


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)
