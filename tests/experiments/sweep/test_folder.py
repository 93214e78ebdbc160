from pathlib import Path

import pytest

from netsecgame import InputError
from netsecgame.experiments.sweep.cell import Measures
from netsecgame.experiments.sweep.folder import Folder
from netsecgame.experiments.sweep.grid import make_grid

MEASURES = Measures(curve={}, win_steps=7.25, false_alarms_per_1000=(2, 1, 3))


@pytest.fixture
def cells():
    return make_grid({"scenario": "two_networks_tiny", "seeds": 3}, print).cells


def opened(cells, overwrite=False):
    folder = Folder(Path("out"), cells, overwrite)
    folder.prepare()
    return folder


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: text.replace("7.25", "7.26"),
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: "[]",
        lambda text: "[" * 100_000,
    ],
)
def test_a_damaged_cell_counts_as_missing(cells, damage):
    folder = opened(cells)
    folder.store(cells[0], MEASURES)
    assert (folder.load(cells[0]), folder.load(cells[1])) == (MEASURES, None)
    (path,) = Path("out/cells").iterdir()
    path.write_text(damage(path.read_text()))
    assert folder.load(cells[0]) is None


def test_outputs_give_way_only_to_a_grid_that_holds_all_their_cells(cells):
    opened(cells[:1]).write("cells.csv", b"one", cells[:1])
    opened(cells[:2]).write("cells.csv", b"two", cells[:2])
    with pytest.raises(InputError, match=r"another grid.*--overwrite"):
        opened(cells[1:])
    assert Path("out/cells.csv").read_bytes() == b"two"
    assert opened(cells[1:], True).write("cells.csv", b"three", cells[1:]) == Path("out/cells.csv")


def test_a_file_that_the_user_made_or_changed_is_kept(cells):
    folder = opened(cells)
    folder.write("curves.svg", b"drawn", cells)
    Path("out/curves.svg").write_bytes(b"retouched")
    assert folder.write("curves.svg", b"drawn", cells) == Path("out/curves-2.svg")
    with pytest.raises(InputError, match="not as a sweep left it"):
        opened(cells)
    assert Path("out/curves.svg").read_bytes() == b"retouched"
