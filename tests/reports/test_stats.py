import math

import numpy as np
import pytest
from scipy import stats as reference

from testbed.reports import stats

# Student's sleep data (1908): hours gained by ten patients under two drugs.
FIRST = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def assert_agrees(ours, theirs):
    low, high = theirs.confidence_interval()
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.mean - ours.margin, ours.mean + ours.margin) == pytest.approx((low, high))


def test_students_sleep_data():
    difference = stats.paired(FIRST, SECOND)
    assert difference.p == pytest.approx(0.002833, abs=1e-6)
    assert difference.effect == pytest.approx(-1.58 / 1.23 * (1 - 3 / 35), abs=0.002)
    assert stats.welch(FIRST, SECOND).p == pytest.approx(0.07939, abs=1e-5)


@pytest.mark.parametrize("count", [2, 3, 5, 30])
def test_agrees_with_scipy(count):
    rng = np.random.default_rng(count)
    first, second, longer = rng.normal(9, 1, count), rng.normal(8, 2, count), rng.normal(8, 3, 40)
    assert_agrees(stats.paired(first, second), reference.ttest_rel(first, second))
    assert_agrees(stats.welch(first, longer), reference.ttest_ind(first, longer, equal_var=False))
    assert_agrees(stats.welch(first, np.array([8.0])), reference.ttest_1samp(first - 8, 0))
    _, high = reference.t.interval(0.95, count - 1, scale=reference.sem(first))
    assert stats.margin(first) == pytest.approx(high)


@pytest.mark.parametrize("count", [3, 5, 10])
def test_intervals_cover_the_truth(count):
    # As a repetition's value is made: the mean of 15 flows of a few links each.
    samples = np.random.default_rng(1).uniform(1, 10, (2000, count, 15)).mean(axis=2)
    covered = [abs(sample.mean() - 5.5) <= stats.margin(sample) for sample in samples]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("sample", [[4.0], [0.3, 0.1 + 0.2, 0.3], [0.0, 0.0]])
def test_no_interval_or_test_without_variation(sample):
    sample = np.array(sample)
    assert math.isnan(stats.margin(sample))
    for test in stats.paired, stats.welch:
        difference = test(sample + 1, sample)
        assert difference.mean == pytest.approx(1)
        assert math.isnan(difference.p)


def test_identical_samples_do_not_differ():
    assert stats.paired(FIRST, FIRST).p == 1


def test_holm_steps_down_and_ignores_missing_tests():
    adjusted = stats.holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, np.nan, 0.06, 0.06, 0.02])
    np.testing.assert_allclose(stats.holm(np.array([0.6, 0.7])), [1, 1])
