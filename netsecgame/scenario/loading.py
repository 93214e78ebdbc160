"""Finds a scenario by name or path, and follows what it extends."""

import os
from pathlib import Path
from typing import Any

from netsecgame.documents import document
from netsecgame.documents.document import Node, fold
from netsecgame.errors import InputError, suggest
from netsecgame.scenario.model import Scenario
from netsecgame.scenario.resolve import resolve

DEFAULT_SCENARIO = "enterprise"
MAX_FILES = 32  # that one scenario is put together from

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folder inside the package, and a checkout beside it.
SHIPPED = (
    _PACKAGE / "scenarios" if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent / "scenarios"
)
ALIASES = {"scenario1_small": "two_networks_small", "scenario1_tiny": "two_networks_tiny"}

ScenarioSource = Scenario | str | os.PathLike[str] | dict[str, Any]


def shipped_scenarios() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_scenario(source: ScenarioSource, name: str = "custom") -> Scenario:
    """The scenario of a shipped name, a YAML file, or a dict shaped like one and called `name`."""
    if isinstance(source, Scenario):
        return source
    if isinstance(source, dict):
        return resolve(name, _inherit(document.from_python(source, name), Path(), (), []))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a scenario is a name, a path or a dict, not {source!r}")
    path = _find(os.fspath(source), Path())
    return resolve(path.stem, _inherit(document.read(path), path.parent, (path.resolve(),), []))


def _find(name: str, folder: Path) -> Path:
    """A shipped name always means the shipped file, whatever lies in the working folder."""
    shipped = {
        path.relative_to(SHIPPED).with_suffix("").as_posix(): path
        for path in sorted(SHIPPED.rglob("*.yaml"))
    }
    if found := shipped.get(ALIASES.get(fold(name), fold(name))):
        return found
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on ~typo)
    if name and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on long names)
        return path
    nearby = [file.name for file in folder.glob("*.y*ml")]
    raise InputError(f"{name}: no such scenario or file; {suggest(name, [*shipped, *nearby])}")


def _inherit(own: Node, folder: Path, chain: tuple[Path, ...], opened: list[Path]) -> Node:
    """`own` laid over the files that it extends, in their order."""
    if not isinstance(own.value, dict):
        raise own.error((), "not a scenario; `nsg scenario show two_networks --yaml` prints one")
    extends = own.child("extends")
    named = (extends.plain() if extends else None) or []
    base = Node({}, own.file, own.line)
    for name in named if isinstance(named, list) else str(named).split(","):
        try:
            path = _find(str(name).strip(), folder)
        except InputError as error:
            raise own.error(("extends",), str(error)) from None
        if path.resolve() in chain:
            raise own.error(("extends",), f"{name} extends this file in turn; break the circle")
        opened.append(path)
        if len(opened) > MAX_FILES:
            raise own.error(("extends",), f"more than {MAX_FILES} files; merge some")
        base = _inherit(document.read(path), path.parent, (*chain, path.resolve()), opened).over(
            base
        )
    return own.over(base)
