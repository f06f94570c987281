"""The views and the calendar, against small tables and slow twins."""

from datetime import date, timedelta
from itertools import groupby

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from postproc.names import REGIMES
from postproc.trajectories.agreement import agree_with
from postproc.trajectories.paths import LEADS, label_paths
from postproc.trajectories.periods import calendar_periods
from postproc.trajectories.views import four_regimes, leading
from regimecast import views


def path(**regimes):
    values = np.zeros((len(next(iter(regimes.values()))), len(REGIMES)))
    for regime, index in regimes.items():
        values[:, REGIMES.index(regime)] = index
    return xr.DataArray(values, {"lead": range(len(values)), "regime": list(REGIMES)})


def winners(view):
    assert (view.sum("regime") == 1).all()
    return view.idxmax("regime").values.tolist()


def test_the_leading_regime_is_the_highest_above_one():
    index = path(GL=[1.5, 1.0, 1.2, -3], AR=[1.2, 0.9, 2.0, 0])
    assert winners(leading(index)) == ["GL", "none", "AR", "none"]
    assert views.active(index).sel(regime="GL").values.tolist() == [1, 0, 1, 0]
    assert winners(leading(index.T)) == ["GL", "none", "AR", "none"]


def test_a_classic_regime_has_the_highest_score():
    weight = xr.DataArray(np.eye(7)[[1, 6]], {"classic": ["NAO+", "NAO-"], "regime": list(REGIMES)})
    classifier = xr.Dataset({"weight": weight, "offset": ("classic", [0, -1])})
    index = path(ZO=[0.5, 0.5], GL=[1.4, 1.6]).sel(regime=list(REGIMES[::-1]))
    assert winners(four_regimes(index, classifier)) == ["NAO+", "NAO-"]


def test_a_gap_is_unknown_and_not_quiet():
    index = path(GL=[2, 2, 2, 2])
    index[2] = np.nan
    assert leading(index).isnull().all("regime").values.tolist() == [0, 0, 1, 0]
    assert views.share_active(index, range(1, 4)).isnull().all()
    assert views.spell(index, ["GL"], 2, range(4)).isnull()
    assert views.share_active(index, range(2)).sel(regime="GL") == 1


@pytest.mark.parametrize(
    ("regimes", "days", "leads", "expected"),
    [
        pytest.param(["EuBL", "ScBL"], 5, range(7), 1, id="one-regime-hands-over-to-another"),
        pytest.param(["EuBL"], 4, range(7), 0, id="three-days-are-not-four"),
        pytest.param(["EuBL", "ScBL"], 5, range(2, 7), 0, id="days-before-the-range-do-not-count"),
        pytest.param(["ScBL"], 3, range(7), 0, id="an-index-of-one-is-inactive"),
    ],
)
def test_spells(regimes, days, leads, expected):
    index = path(EuBL=[0, 2, 2, 2, 0, 0, 0], ScBL=[0, 0, 0, 0, 2, 2, 1])
    assert views.spell(index, regimes, days, leads) == expected


@given(st.lists(st.booleans(), min_size=8, max_size=40), st.integers(1, 8))
def test_a_spell_is_the_longest_run(active, days):
    longest = max((len(list(run)) for value, run in groupby(active) if value), default=0)
    index = path(GL=2.0 * np.array(active))
    assert views.spell(index, ["GL"], days, range(len(active))) == (longest >= days)


@pytest.mark.parametrize("leads", [range(-1, 2), range(2, 5), range(2, 2)])
def test_a_range_outside_the_paths_is_refused(leads):
    with pytest.raises(ValueError, match="within 0 to 3"):
        views.share_active(path(GL=[0, 0, 0, 0]), leads)


def test_periods_are_named_by_the_iso_year():
    periods = {p.name: (p.first_day, p.last_day) for p in calendar_periods(date(2009, 12, 24))}
    weeks = ["2009-W53", *(f"2010-W0{week}" for week in range(1, 8))]
    assert list(periods) == [*weeks, "rest-of-2009-12", "2010-01"]
    assert periods["2009-W53"] == (date(2009, 12, 28), date(2010, 1, 3))
    assert periods["rest-of-2009-12"] == (date(2009, 12, 25), date(2009, 12, 31))


@given(st.dates(date(1999, 1, 1), date(2030, 1, 1)))
def test_every_whole_week_and_month_in_range_is_there(start):
    days = [start + timedelta(lead) for lead in range(-40, 100)]
    expected = set()
    for name in ("%G-W%V", "%Y-%m"):
        for label, group in groupby(days, lambda day, name=name: day.strftime(name)):
            first, *_, last = [*(group := list(group)), group[-1]]
            if start < first and last <= start + timedelta(62):
                expected.add((label, first, last))
            elif name == "%Y-%m" and first <= start < last:
                expected.add((f"rest-of-{label}", start + timedelta(1), last))
    assert {(p.name, p.first_day, p.last_day) for p in calendar_periods(start)} == expected


def test_rounding_for_the_file_changes_no_days_activity():
    values = 1 + np.random.default_rng(0).normal(0, 0.01, (len(LEADS), 50, 7)).astype(np.float32)
    values[0] = 1
    paths = label_paths(values).transpose("lead", ...).values
    np.testing.assert_array_equal(paths > 1, values > 1)
    np.testing.assert_allclose(paths, values, atol=0.002)


@given(st.integers(0, 100), st.sampled_from([0.2, 1.0]))
def test_paths_are_shifted_smoothly_until_their_weeks_agree(seed, spread):
    random = np.random.default_rng(seed)
    paths = spread * random.gamma(4, 0.5, (len(LEADS), 200, 7)).astype(np.float32) - 1
    wanted = random.uniform(0.01, 0.6, (3, 7))
    shifted = agree_with(paths, wanted)
    shares = (shifted[8:29] > 1).reshape(3, -1, 7).mean(axis=1)
    np.testing.assert_allclose(shares, wanted, atol=0.005)
    shift = shifted - paths
    assert np.ptp(shift, axis=1).max() < 1e-5
    assert np.abs(shift[[0, 1, *range(48, 63)]]).max() == 0
    assert np.abs(np.diff(shift[:, 0], 2, axis=0)).max() < 0.15 * np.abs(shift).max()
