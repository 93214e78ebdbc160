import contextlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from netsecgame import InputError, load_model, train
from netsecgame.attack.model_file import save_model
from tests.shared import ROOT

STORED = ROOT / "tests/stored/model-format-1.npz"


def contents(model):
    table = model.table
    rows = [(str(table.state(state)), table.entries(state)) for state in range(table.size)]
    return vars(model) | {"table": rows}


def rewritten(header=None, **arrays):
    with np.load(STORED) as archive:
        parts = dict(archive)
    text = json.dumps(json.loads(parts["header"].tobytes()) | (header or {}))
    parts["header"] = np.frombuffer(text.encode(), np.uint8)
    np.savez("edited.npz", **parts | {name: edit(parts[name]) for name, edit in arrays.items()})
    return "edited.npz"


def test_a_model_reads_back_whole():
    result = train("two_networks", episodes=500)
    assert contents(load_model(result.path)) == contents(result.model)


def test_a_model_of_format_1_opens_means_the_same_and_goes_on():
    model = load_model(STORED)
    assert str(model.table.state(0)) == "on a host in the home network; foothold not searched"
    assert model.table.entries(0)[0].action == "scan network -1"
    played = train(previous_model=STORED, testing=True).as_dict()["test"]
    assert (played["win_rate"], played["unseen_state_rate"]) == (100, 0)
    assert train(previous_model=STORED, episodes=10).model.episodes == model.episodes + 10


def test_a_file_that_appeared_meanwhile_is_not_replaced():
    Path("m.npz").write_text("theirs")
    assert save_model(load_model(STORED), "m.npz") == Path("m-2.npz")
    assert sorted(path.name for path in Path().iterdir()) == ["m-2.npz", "m.npz"]
    assert Path("m.npz").read_text() == "theirs"


def test_a_newer_model_asks_for_an_upgrade():
    with pytest.raises(InputError, match="format 2 is newer"):
        load_model(rewritten({"format": 2}))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_foreign_files_are_refused_and_run_nothing():
    Path("a.pickle").write_bytes(pickle.dumps(Trap()))
    np.savez("b.npz", weights=np.zeros(3))
    for path in ("a.pickle", "b.npz", rewritten({"kind": "other"})):
        with pytest.raises(InputError, match="not a model of this program"):
            load_model(path)
    with pytest.raises(InputError, match="damaged"):
        load_model(rewritten(keys=lambda _: np.array([Trap()])))
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "edit",
    [
        {"values": lambda values: values * np.nan},
        {"values": lambda values: values[1:]},
        {"updates": lambda updates: updates - 1},
        {"keys": np.zeros_like},
        {"keys": lambda keys: keys + 2**40},
        {"offered": lambda offered: offered | 1 << 62},
        {"header": {"settings": {"gamma": 7}}},
        {"header": {"restarted_at": 10**9}},
    ],
)
def test_contents_that_make_no_sense_are_refused(edit):
    with pytest.raises(InputError, match="damaged"):
        load_model(rewritten(**edit))


def test_a_cut_or_flipped_byte_is_refused_or_harmless():
    whole, expected = STORED.read_bytes(), contents(load_model(STORED))
    # The archive's and the arrays' own headers lie at its two ends.
    for position in [
        *range(200),
        *range(200, len(whole), 97),
        *range(len(whole) - 500, len(whole)),
    ]:
        Path("cut.npz").write_bytes(whole[:position])
        with pytest.raises(InputError):
            load_model("cut.npz")
        flipped = bytearray(whole)
        flipped[position] ^= 0x21
        Path("flipped.npz").write_bytes(flipped)
        with contextlib.suppress(InputError):
            assert contents(load_model("flipped.npz")) == expected
