"""The impact model, on simulated series whose truth is known."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.special import ndtr

from postproc.errors import InsufficientData
from postproc.impacts import evidence
from postproc.impacts.model import ImpactModel
from postproc.impacts.normal import Normal
from postproc.impacts.periods import regime_outlooks
from postproc.impacts.terciles import tercile, tercile_probabilities
from postproc.names import HEADLINE, REGIMES, WEEKS, week_leads
from postproc.trajectories.paths import Trajectories, label_paths
from postproc.verification.scores import ranked_probability_score
from tasks.base.store.formats import decode_arrays, encode_arrays

DAYS = pd.date_range("1990-01-01", "2012-12-31")
YEARS = np.arange(len(DAYS)) / 365.25
WINTER = np.cos(2 * np.pi * YEARS)
WEEK_3, MEMORY = week_leads(3), 0.95
START = np.datetime64("2013-01-02")


def red_noise(memory, seed, *shape):
    shocks = np.random.default_rng(seed).standard_normal((len(DAYS), *shape))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)


def true_departure(leads):
    kept = MEMORY ** np.array(leads)[:, None, None]
    return ndtr((kept * INDEX.values - 1) / np.sqrt(1 - kept**2)).mean(axis=0) - ndtr(-1)


INDEX = xr.DataArray(red_noise(MEMORY, 0, 7), {"day": DAYS, "regime": list(REGIMES)})
DEPARTURES = xr.DataArray(
    np.stack([true_departure(week_leads(week)) for week in WEEKS], axis=1),
    {"start": DAYS, "week": list(WEEKS), "regime": list(REGIMES)},
)
ZONAL_LESS_GREENLAND = (INDEX.values > 1) @ np.array([0, 1, 0, 0, 0, 0, -1])
SERIES = {
    "temperature": 10 - 6 * WINTER + 0.03 * YEARS + (2 + WINTER / 2) * red_noise(0.7, 1),
    "wind": (3 + WINTER) * np.exp(0.4 * ZONAL_LESS_GREENLAND + 0.3 * red_noise(0.5, 2)),
    "demand": 1300
    - 250 * (DAYS.day_of_week > 4)
    + 80 * red_noise(0.999, 3)
    + 20 * red_noise(0.7, 4),
    "sea": 12 - 4 * WINTER + red_noise(0.97, 5),
    "rain": np.maximum(0, red_noise(0.6, 6)) ** 2,
    "degree days": np.maximum(0, 2 + 10 * WINTER + 2 * red_noise(0.7, 7)),
}
SERIES = {name: pd.Series(np.asarray(values), DAYS) for name, values in SERIES.items()}


def forecast(series, departures=DEPARTURES, start=START, leads=WEEK_3, **shares):
    model = ImpactModel(series, INDEX, departures)
    departure = xr.DataArray([shares.get(regime, 0.0) for regime in REGIMES], dims="regime")
    return model.forecast(model.anomalies(series), start, leads, departure)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("temperature", -0.01, 0.01),
        ("wind", 0.01, 0.2),
        ("demand", -0.01, 0.02),
        ("sea", 0.05, 0.3),
    ],
)
def test_later_years_fall_in_thirds_and_gain_only_where_there_is_a_signal(name, least, most):
    series, rows = SERIES[name], []
    for year in range(2003, 2012):
        model = ImpactModel(series[: str(year - 1)], INDEX, DEPARTURES)
        for start in pd.date_range(f"{year}-01-03", periods=26, freq="14D"):
            known = model.anomalies(series[: start - pd.Timedelta(days=2)])
            departure = DEPARTURES.sel(start=start, week=3)
            found = model.forecast(known, np.datetime64(start, "D"), WEEK_3, departure)
            mean = series[start:].iloc[WEEK_3].mean()
            inside = found.quantiles[0] < mean < found.quantiles[-1]
            rows.append([*found.probabilities, *np.eye(3)[tercile(mean, found.limits)], inside])
    probabilities, observed, inside = np.split(np.array(rows), [3, 6], axis=1)
    # About three standard errors, for 234 weeks.
    assert observed.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.1)
    assert inside.mean() == pytest.approx(0.9, abs=0.06)
    errors, reference = (
        ranked_probability_score(p, observed).sum() for p in (probabilities, np.full(3, 1 / 3))
    )
    assert least < 1 - errors / reference < most


def test_the_normal_leaves_no_season_weekday_or_trend_in_level_or_spread():
    fleet = (1 + YEARS / 20) * (1 + 0.4 * WINTER) * (100 + 20 * red_noise(0, 8))
    for series in (SERIES["temperature"], pd.Series(fleet - 15 * (DAYS.day_of_week == 6), DAYS)):
        mean, scale = Normal.fit(series).mean_and_scale(DAYS.values.astype("datetime64[D]"))
        anomaly = (series - mean) / scale
        for groups in (DAYS.quarter, DAYS.day_of_week, DAYS.year > 2000):
            assert anomaly.groupby(groups).mean().abs().max() < 0.12
            assert (anomaly.groupby(groups).std() / anomaly.std() - 1).abs().max() < 0.12


def test_a_slump_at_the_end_of_a_short_record_is_no_trend():
    series = SERIES["temperature"]["2009-07":] - 3 * (DAYS[DAYS >= "2009-07"].year == 2012)
    assert Normal.fit(series).trend == 0
    assert Normal.fit(SERIES["temperature"]).trend * 2 == pytest.approx(0.03, abs=0.015)


def test_only_the_regimes_that_matter_are_shown_and_they_move_the_odds():
    blocked = forecast(SERIES["wind"], GL=0.4)
    shown = pd.Series(blocked.typical, REGIMES).dropna()
    assert list(shown.index) == ["ZO", "GL"] and shown["GL"] < 0 < shown["ZO"]
    assert blocked.probabilities[0] > 0.45 and blocked.skill.low > 0
    assert np.isnan(forecast(SERIES["temperature"]).typical).all()


def test_series_that_ignore_the_regimes_are_seldom_credited_with_skill():
    noise = red_noise(0.6, 9, 20).T
    lows = [forecast(pd.Series(values, DAYS)).skill.low for values in noise]
    # At 5% each, more than four of twenty has a chance of 0.3%.
    assert (np.array(lows) > 0).sum() <= 4


def test_without_out_of_fold_forecasts_the_regimes_count_and_skill_is_unknown():
    found = forecast(SERIES["wind"], None, GL=0.4)
    assert found.probabilities[0] > 0.45
    assert np.isnan(found.skill.low) and found.skill.cases == 0


def test_quantiles_keep_to_the_series_bounds():
    quantiles = forecast(SERIES["rain"]).quantiles
    assert 0 <= quantiles[0] < 0.05 and (np.diff(quantiles) > 0).all()
    assert (forecast(SERIES["degree days"]).quantiles > 0).all()
    with pytest.raises(InsufficientData, match="stays at its bound"):
        forecast(SERIES["degree days"][:"2012-06-30"], start=np.datetime64("2012-07-02"))


@pytest.mark.parametrize(
    ("series", "reason"), [(SERIES["wind"][-500:], "two whole"), (0 * SERIES["wind"], "varies")]
)
def test_a_series_that_teaches_nothing_is_refused(series, reason):
    with pytest.raises(InsufficientData, match=reason):
        forecast(series)


def test_a_stored_fit_gives_the_very_same_forecasts():
    series, departure = SERIES["wind"], DEPARTURES[-1, 1]

    def figures(model, leads):
        found = model.forecast(model.anomalies(series), START, leads, departure)
        return np.r_[found.limits, found.probabilities, found.quantiles, found.typical, found.skill]

    model = ImpactModel(series, INDEX, DEPARTURES)
    figures(model, WEEK_3)
    stored = decode_arrays(encode_arrays(model.to_arrays()), "fit")
    restored = ImpactModel(series, INDEX * np.nan, DEPARTURES, stored)
    for leads in (WEEK_3, range(30, 58)):
        np.testing.assert_array_equal(figures(restored, leads), figures(model, leads))


def test_calendar_periods_follow_the_trajectories_on_their_own_days():
    climatology, paths = np.zeros((2, 63, 4, 7))
    paths[14:21, :2, REGIMES.index("GL")] = 2
    trajectories = Trajectories(label_paths(paths), label_paths(climatology))
    coords = {
        "method": [HEADLINE, "climatology"],
        "quantity": ["share_active"],
        "week": list(WEEKS),
    }
    table = xr.DataArray(np.zeros((2, 1, 3, 7)), coords | {"regime": list(REGIMES)})
    table.loc[{"method": HEADLINE, "week": 3}] = 0.4
    outlooks = regime_outlooks(date(2010, 1, 4), table, trajectories)
    greenland = {o.name: o.departure.sel(regime="GL").item() for o in outlooks}
    assert {name: share for name, share in greenland.items() if share} == {
        "week3": 0.4,
        "2010-W03": 0.5,
    }
    assert list(greenland)[3:] == [*(f"2010-W0{week}" for week in range(2, 10)), "2010-02"]


def test_a_year_has_no_part_in_the_spread_that_it_is_scored_with(monkeypatch):
    days = np.arange("1990-07-01", "2000-07-01", 7, dtype="datetime64[D]")
    recent, noise = np.random.default_rng(0).normal(size=(2, len(days)))
    last_year, spreads = days >= np.datetime64("1999-07-01"), []

    def noting_spread(shift, spread):
        spreads.append(np.broadcast_to(spread, shift.shape))
        return tercile_probabilities(shift, spread)

    monkeypatch.setattr(evidence, "tercile_probabilities", noting_spread)
    monkeypatch.setattr(evidence, "shrunk_weights", lambda *_: np.ones((11, 2)))
    for error in (noise, np.where(last_year, 3 * noise, noise)):
        evidence.weigh_evidence(days, recent + error, regimes=0 * recent, recent=recent)
    assert ((spreads[0] == spreads[1]) == last_year).all()
