"""Checking a command's output files before its work."""

from collections.abc import Mapping
from pathlib import Path

from netsecgame.errors import InputError
from netsecgame.files import PathLike, check_destination, check_page_name


def check_destinations(wanted: Mapping[str, PathLike | None], overwrite: bool) -> dict[str, Path]:
    """The paths that were given, by flag."""
    paths = {flag: Path(path) for flag, path in wanted.items() if path is not None}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"--{' and --'.join(paths)} name one file twice; give each its own")
    if "figure" in paths:
        from netsecgame.experiments.reports import figures

        figures.check_format(paths["figure"])
    if "report" in paths:
        check_page_name(paths["report"])
    for path in paths.values():
        check_destination(path, overwrite)
    return paths
