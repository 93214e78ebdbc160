import shutil
from pathlib import Path

import pytest

from netsecgame import InputError, load_scenario
from netsecgame.fusion.cards import ErrorRate, SensorCard, load_card
from netsecgame.scenario.loading import SHIPPED

WATCHING = "covers: all_local, detects: port_scan"


@pytest.fixture(autouse=True)
def card(empty_folder):
    rates = {"miss": ErrorRate.measured(10, 100), "false_alarm": ErrorRate.measured(1, 1000)}
    Path("site").mkdir()
    card = SensorCard(detector="test", unit="frame", source="none", **rates)
    Path("site/card.yaml").write_text(card.as_yaml())


def scenario(fields, section="sensors"):
    Path("site/s.yaml").write_text(f"extends: two_networks\n{section}:\n  radio: {{{fields}}}")
    return load_scenario("site/s.yaml")


@pytest.mark.parametrize(
    ("units", "fn", "fp"),
    [
        ("units_per_step: 1", 0.1, 0.001),
        ("units_per_step: 100", 0.1, 0.09521),
        ("Units per step: 0.5, units_per_event: 3", 0.001, 0.0005001),
    ],
)
def test_units_make_a_step(units, fn, fp):
    sensor = scenario(f"{WATCHING}, card: card.yaml, {units}").spec.sensors["radio"]
    assert (sensor.fn, sensor.fp) == (fn, fp)


def test_the_catalogue_takes_cards_too():
    offering = scenario("detects: port_scan, card: card.yaml, units_per_step: 1", "catalogue")
    assert offering.spec.catalogue["radio"].fn == 0.1


def test_an_heir_finds_the_card_and_once_written_out_needs_it_no_more():
    scenario(f"{WATCHING}, card: card.yaml, units_per_step: 1")
    heir = load_scenario({"extends": "site/s.yaml", "sensors": {"radio": {"units_per_step": 100}}})
    shutil.rmtree("site")
    assert load_scenario(heir.as_dict()).spec.sensors["radio"].fp == 0.09521


def test_a_rate_that_is_given_later_replaces_the_cards():
    changed = load_scenario({"extends": "smart_office", "sensors": {"wifi_ids": {"fn": 0.5}}})
    sensor, shipped = (s.spec.sensors["wifi_ids"] for s in (changed, load_scenario("smart_office")))
    assert (sensor.fn, sensor.fp) == (0.5, shipped.fp)


def test_a_card_that_is_given_later_replaces_the_rates():
    use = {"card": "site/card.yaml", "units_per_step": 1}
    changed = load_scenario({"extends": "two_networks", "sensors": {"login_audit": use}})
    assert (changed.spec.sensors["login_audit"].fn, changed.spec.sensors["login_audit"].fp) == (
        0.1,
        0.001,
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("card: card.yaml", "s.yaml:3: sensors.radio.units_per_step: missing; add how many"),
        ("card: card.yaml, units_per_step: 0", "units_per_step: should be greater than 0"),
        ("card: cart.yaml, units_per_step: 1", "no such card or file; did you mean 'card.yaml'"),
        ("card: enterprise, units_per_step: 1", "not a sensor card"),
        ("card: card.yaml, units_per_step: 1, fp: 0.1", "radio.fp: the card gives this"),
        ("fn: 0.1, fp: 0.1, units_per_step: 1", "units_per_step: goes with `card`"),
    ],
)
def test_a_mistake_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        scenario(f"{WATCHING}, {fields}")


def test_smart_office_takes_its_rates_from_the_shipped_cards():
    sensors = load_scenario("smart_office").spec.sensors
    for sensor, name, units in (
        ("wifi_ids", "wifi", 50),
        ("device_profiler", "devices", 0.1),
        ("log_monitor", "logs", 1),
    ):
        card = load_card(SHIPPED / f"cards/{name}.yaml")
        assert sensors[sensor].fn == card.miss.rate
        assert sensors[sensor].fp == pytest.approx(units * card.false_alarm.rate, rel=0.02)
