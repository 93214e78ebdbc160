from pathlib import Path

import pytest

from tests.experiments.sweep.grids import STRATEGIES


@pytest.fixture(autouse=True)
def own_strategies(empty_folder):
    Path("own.py").write_text(STRATEGIES)
