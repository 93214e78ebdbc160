"""A generated scenario as YAML, laid out as a person would: an entry a line."""

import sys
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from netsecgame.scenario.generator.network import generate_fields

_WIDTH = 100


def generate_yaml(hosts: int, seed: int) -> str:
    lines = [f"# nsg scenario generate --hosts {hosts} --seed {seed}"]
    for name, value in generate_fields(hosts, seed).items():
        if isinstance(value, dict) and value:
            lines += ["", *_block(name, value, "")]
        elif value:
            lines += [""] * lines[-1].startswith(" ") + _entry(name, value, "")
    return "\n".join(lines) + "\n"


def _block(name: str, entries: dict[str, Any], indent: str) -> Iterator[str]:
    yield f"{indent}{name}:"
    for key, value in entries.items():
        if name in ("firewall", "sensors"):
            yield from _block(key, value, f"{indent}  ")
        else:
            yield from _entry(key, value, f"{indent}  ")


def _entry(name: str, value: Any, indent: str) -> list[str]:
    flow = yaml.safe_dump(_bare(value), default_flow_style=True, sort_keys=False, width=sys.maxsize)
    # Lines break only after commas, so a field's name stays with its value.
    text = f"{name}: {flow.splitlines()[0]}".replace(": ", ":\0")
    lines = textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}    ",
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


def _bare(value: Any) -> Any:
    """A list of one needs no brackets."""
    if isinstance(value, dict):
        return {key: _bare(item) for key, item in value.items()}
    return value[0] if isinstance(value, list) and len(value) == 1 else value
