from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.stats import t

from postproc.verification import intervals

TRIALS = 600
# Three standard errors of a coverage of 90% in that many trials.
SLACK = 3 * np.sqrt(0.9 * 0.1 / TRIALS)


def along(days, values):
    return xr.DataArray(values, {"start": days.astype("datetime64[ns]")})


def overlapping_weeks(count, random):
    """Weekly means, twice a week, of a daily series as persistent as the regime index."""
    leads = np.cumsum(np.resize([3, 4], count))
    daily = lfilter([1], [1, -0.88], random.standard_normal((TRIALS, leads[-1] + 107)))[:, 100:]
    return np.datetime64("2020-01-06") + leads, daily[:, leads[:, None] + np.arange(7)].mean(axis=2)


@pytest.mark.parametrize("count", [64, 300])
def test_intervals_cover_the_truth_although_weeks_overlap(count):
    random = np.random.default_rng(0)
    days, truth = overlapping_weeks(count, random)
    # Two forecasts that know nothing are equally good, so the true skill is zero.
    first, second = ((0.3 * overlapping_weeks(count, random)[1] - truth) ** 2 for _ in range(2))
    skills = np.array(
        [
            intervals.skill(along(days, a), along(days, b)).interval
            for a, b in zip(first, second, strict=True)
        ]
    )
    rates = np.array([intervals.frequency(along(days, mean > 0)).interval for mean in truth])
    for limits, true_value in ((skills, 0), (rates, 0.5)):
        coverage = np.mean((limits[:, 0] < true_value) & (true_value < limits[:, 1]))
        assert coverage == pytest.approx(0.9, abs=SLACK + 0.02)


def test_many_bulletins_of_one_season_are_still_too_few():
    days = np.arange("2020-11-01", "2021-04-01", dtype="datetime64[D]")
    assert (
        intervals.skill(
            along(days, np.ones(len(days))), along(days, np.full(len(days), 2))
        ).interval
        is None
    )


@pytest.mark.filterwarnings("error")
def test_a_reference_that_erred_in_one_block_alone_gives_no_interval():
    days = np.datetime64("2020-01-06") + 7 * np.arange(52)
    reference = along(days, 1.0 * (np.arange(52) == 0))
    assert intervals.skill(reference / 2, reference) == intervals.Estimate(0.5, 52, None)


def test_an_event_that_never_came_is_not_called_impossible():
    days = np.datetime64("2020-01-06") + 7 * np.arange(52)
    assert intervals.frequency(along(days, np.zeros(52))).interval[1] > 0.1


def test_the_interval_follows_the_formula_in_the_docs():
    random = np.random.default_rng(1)
    days = np.datetime64("2020-01-06") + 7 * np.arange(48)
    errors, reference = random.uniform(size=(2, 8, 6))
    ratios = [np.delete(errors, k, 0).sum() / np.delete(reference, k, 0).sum() for k in range(8)]
    margin = t.ppf(0.95, 7) * np.sqrt(7 * np.var(ratios) / (1 - 8 / 42))
    skill = 1 - errors.sum() / reference.sum()
    estimate = intervals.skill(along(days, errors.ravel()), along(days, reference.ravel()))
    assert estimate.interval == pytest.approx((skill - margin, skill + margin))
    assert "(1 - 8/42)" in (Path(__file__).parents[2] / "docs/bulletin.md").read_text()
