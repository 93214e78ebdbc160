from collections import Counter

import numpy as np
import pytest

from tests.fusion.study.settings import configured, draw


def watchers(setting):
    counts = Counter(event for sensor in setting.sensors for event in sensor.detects)
    counts = [counts[event] for event in range(len(setting.events))]
    return counts[: setting.attacks], counts[setting.attacks :]


def test_every_attack_gets_its_sensors_and_benign_events_share_the_rest_evenly():
    for setting in draw(100, attacks=5, sensors_per_attack=2, sensor_size=3, overlap=0.5):
        attacks, benign = watchers(setting)
        assert attacks == [2] * 5
        assert all(len(set(s.detects)) == 3 and s.detects[0] < 5 for s in setting.sensors)
        assert not benign or max(benign) - 1 <= min(benign) <= max(benign) <= 3


def test_sizes_and_overlap_come_by_their_chances():
    sensors = [sensor for setting in draw(200, attacks=30) for sensor in setting.sensors]
    wide = [sensor for sensor in sensors if len(sensor.detects) == 2]
    assert len(wide) / len(sensors) == pytest.approx(0.2, abs=0.015)
    assert np.mean([sensor.detects[1] < 30 for sensor in wide]) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("count", "expected"), [(0, []), (1, [12]), (3, [8, 8, 8])])
def test_the_number_of_benign_events_can_be_given(count, expected):
    [setting] = draw(1, sensor_size=3, overlap=0, benign_events=count)
    assert watchers(setting)[1] == expected


def test_counts_and_ranks_can_be_random():
    settings = draw(30, attacks="1:.5 3:.5", sensors_per_attack="2:.5 4:.5", fp_kappa="0:.5 1:.5")
    assert {setting.attacks for setting in settings} == {1, 3}
    assert {count for setting in settings for count in watchers(setting)[0]} == {2, 4}
    assert {(s.fp_kappa, s.fp) for each in settings for s in each.sensors} == {(0, 0.5), (1, 0.01)}


def test_ranks_past_the_last_probability_keep_its_ratio():
    levels = map(configured(probabilities="0.2/0.1", p0=0.9).probability_of, range(5))
    assert list(levels) == pytest.approx([0.9, 0.2, 0.1, 0.05, 0.025])


def test_a_base_rate_changes_the_truth_about_attacks_and_nothing_else():
    for usual, rare in zip(draw(10), draw(10, attack_probability=1e-6), strict=True):
        assert rare == usual._replace(events=((2, 1e-6),) * 4 + usual.events[4:])


def test_beta_draws_have_the_mean_and_variance_asked_for_on_the_same_sensors():
    settings = draw(500, virtual_samples=100)
    fps = [sensor.fp for setting in settings for sensor in setting.sensors]
    assert np.mean(fps) == pytest.approx(0.01, rel=0.05)
    assert np.var(fps) == pytest.approx(0.01 * 0.99 / 101, rel=0.15)
    assert [s.detects for s in settings[-1].sensors] == [s.detects for s in draw(500)[-1].sensors]
