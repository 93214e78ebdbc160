from pathlib import Path

import pytest

from netsecgame.errors import InputError
from netsecgame.fusion.cards import ErrorRate, load_card
from tests.shared import ROOT

STORED = ROOT / "tests/stored/card-format-1.yaml"


def test_a_rate_has_its_interval_and_rank():
    measured = ErrorRate.measured(10, 1000)
    assert (measured.rate, measured.low, measured.high) == (0.01, 0.005441, 0.01831)
    assert (measured.kappa, measured.upper_bound) == (2, False)


def test_no_error_seen_gives_an_upper_bound():
    measured = ErrorRate.measured(0, 78)
    assert (measured.rate, measured.kappa, measured.upper_bound) == (0.04694, 1, True)


def test_a_stored_card_reads_back_the_same():
    assert load_card(STORED).as_yaml() == STORED.read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rate: 0.006813", "rate: 0", "card.yaml:7: miss: no measurement shows a rate of 0"),
        ("rate: 0.007849", "rate: 0.5", "false_alarm: the rate, its interval and its counts"),
        ("format: 1", "format: 2", "upgrade netsecgame"),
        ("miss:", "hosts:", "not a sensor card"),
    ],
)
def test_a_bad_card_is_faulted_by_line(old, new, message):
    Path("card.yaml").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_card(Path("card.yaml"))
