import numpy as np
import pytest

from bench._measure.sampling import take_samples
from bench._statistics import Estimate, estimate


def sample(cost_s, budget_s):
    """On a fake clock. Each run returns the time at which it ended."""
    now = 0.0

    def run():
        nonlocal now
        now += cost_s
        return now

    return take_samples(run, budget_s, clock=lambda: now)


def test_the_first_run_is_never_a_sample():
    assert sample(0.5, budget_s=1)[0] == 1.0


def test_sampling_stops_with_the_budget():
    assert sample(0.02, budget_s=1)[-1] == pytest.approx(1, abs=0.021)


def test_a_slow_case_still_gets_an_interval_and_a_very_slow_one_three_samples():
    assert len(sample(0.5, budget_s=1)) == 7
    assert len(sample(10, budget_s=1)) == 3


def test_a_short_cases_samples_are_spread_over_the_budget():
    samples = sample(1e-5, budget_s=1)
    assert len(samples) == 100
    assert samples[-1] - samples[0] == pytest.approx(0.396, abs=0.001)


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (5, Estimate(3)),
        (6, Estimate(3.5, 1, 6)),
        (20, Estimate(10.5, 6, 15)),
        (100, Estimate(50.5, 40, 61)),
    ],
)
def test_the_medians_interval_has_the_textbook_ranks(count, expected):
    assert estimate(range(count, 0, -1)) == expected


def test_the_interval_holds_the_median_of_skewed_times_95_times_in_100():
    draws = np.random.default_rng(1).lognormal(0, 1, (2000, 25))
    found = [estimate(row.tolist()) for row in draws]
    assert 0.94 < np.mean([each.low <= 1 <= each.high for each in found]) < 0.98
