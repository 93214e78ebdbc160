"""Reference recordings that are kept beside the repository, not in it."""

import gzip
import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDER = Path(os.environ.get("NSG_REFERENCE_DATA", ROOT.parent / "shared"))


def reference(name):
    """The path of a reference file. Skips the test where there is none."""
    if not (FOLDER / name).exists():
        pytest.skip(f"no reference data: set NSG_REFERENCE_DATA to a folder that holds {name}")
    return FOLDER / name


def reference_lines(name):
    with gzip.open(reference(name), "rt") as lines:
        return [json.loads(line) for line in lines]
