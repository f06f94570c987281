"""The rise and the index's response, fitted to series whose answers are known."""

import numpy as np
import pytest

from postproc.calendar import calendar_day
from postproc.regimes.warming import Warming

DAYS = np.arange("1950-07-01", "2020-07-01", dtype="datetime64[D]")
YEARS = 1950.5 + np.arange(len(DAYS)) / 365.25
UNIFORM = np.tile(np.linspace(-0.01, 0.02, 7), (366, 1))
JANUARY, JULY = np.array(["2025-01-01", "2025-07-01"], dtype="datetime64[D]")


def fit(rise, response=UNIFORM, *, seed=0, last_years=70):
    """With weather that lasts ten days, and annual means of height that scatter by 5 m."""
    random = np.random.default_rng(seed)
    weather = np.repeat(random.standard_normal((len(DAYS) // 10 + 1, 8)), 10, axis=0)[: len(DAYS)]
    rise = rise * np.ones(len(DAYS))
    index = weather[:, :7] + rise[:, None] * response[calendar_day(DAYS)]
    kept = 2020.5 - last_years <= YEARS
    return Warming.fit(DAYS[kept], (rise + 30 * weather[:, 7])[kept], index[kept], UNIFORM)


def test_a_rise_that_began_late_goes_on_at_its_recent_rate():
    warming = fit(np.maximum(YEARS - 1980, 0))
    assert warming.rate == pytest.approx(1, abs=0.15)
    assert warming.rise(JANUARY) == pytest.approx(45, abs=4)
    assert warming.index_shift(JANUARY) == pytest.approx(45 * UNIFORM[0], abs=0.1)
    assert warming.index_shift(JULY, since=JULY) == pytest.approx(0)


def test_a_response_that_differs_by_season_is_found():
    summer = (1 - np.cos(2 * np.pi * np.arange(366) / 366)) / 2
    response = UNIFORM + np.outer(summer, [0.02, 0, 0, -0.02, 0, 0, 0])
    found = fit(YEARS - 1950, response).response
    assert found[[0, 183]] == pytest.approx(response[[0, 183]], abs=0.006)


@pytest.mark.parametrize("last_years", [15, 25, 70])
def test_records_without_a_rise_lose_under_a_thousandth_of_the_variance(last_years):
    fits = (fit(0, seed=seed, last_years=last_years) for seed in range(12))
    shifts = [warming.index_shift(np.datetime64("2022-01-01")) for warming in fits]
    assert np.mean(np.square(shifts)) < 0.001


def test_four_years_give_no_rise():
    assert fit(10 * YEARS, last_years=4).rate == 0
