"""The impact series' paths, on simulated series whose truth is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from postproc.errors import InsufficientData
from postproc.impacts.model import RegimeRecord, SeriesModel
from postproc.impacts.paths import draw_paths
from postproc.impacts.periods import period_forecast, typical_effects
from postproc.impacts.terciles import tercile
from postproc.impacts.transform import plain_bounds
from postproc.names import REGIMES
from postproc.trajectories.paths import Trajectories, label_paths
from postproc.verification.scores import ranked_probability_score

DAYS = pd.date_range("1996-01-01", "2012-12-31")
DATES = DAYS.values.astype("datetime64[D]")
YEARS = np.arange(len(DAYS)) / 365.25
WINTER, WEEKEND = np.cos(2 * np.pi * YEARS), DAYS.day_of_week > 4
WEEK_3, MEMORY = range(15, 22), 0.95
START = np.datetime64("2013-01-02")


def red_noise(memory, seed, *shape):
    shocks = np.random.default_rng(seed).standard_normal((len(DAYS), *shape))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)


INDEX = red_noise(MEMORY, 0, 7)
REGIME_RECORD = RegimeRecord(
    DATES[0], INDEX, DATES, MEMORY ** np.array([11, 18, 25])[:, None] * INDEX[:, None]
)
ZONAL_LESS_GREENLAND = INDEX @ np.array([0, 1, 0, 0, 0, 0, -1])
PRICE = 50 * np.exp(0.1 * WINTER - 0.2 * WEEKEND + 0.15 * red_noise(0.8, 8))
SERIES = {
    "temperature": 10 - 6 * WINTER + 0.03 * YEARS + (2 + WINTER / 2) * red_noise(0.7, 1),
    "wind": (3 + WINTER) * np.exp(0.2 * ZONAL_LESS_GREENLAND + 0.3 * red_noise(0.5, 2)),
    "demand": 1300 - 250 * WEEKEND + 80 * red_noise(0.999, 3) + 20 * red_noise(0.7, 4),
    "sea": 12 - 4 * WINTER + red_noise(0.97, 5),
    "rain": np.maximum(0, red_noise(0.6, 6) - 0.2) ** 2,
    "degree days": np.maximum(0, 2 + 10 * WINTER + 2 * red_noise(0.7, 7)),
    "crisis": PRICE * 7 ** np.interp(YEARS, [14.8, 15.8, 16.2, 17], [0, 1, 1, 0.5]),
    "solar": 2 ** (YEARS / 3) * (1 - 0.8 * WINTER) * np.exp(0.3 * red_noise(0.5, 9)),
    "reservoir": 100 * expit(2 + WINTER + 0.6 * red_noise(0.97, 10)),
    "weekdays": np.where(WEEKEND | (red_noise(0, 11) > 1.7), np.nan, PRICE),
}
SERIES = {name: pd.Series(np.asarray(values), DAYS).dropna() for name, values in SERIES.items()}


def trajectories(start, today):
    """The true forecast from today's index, on stretches from before 2003."""
    rows = np.flatnonzero(np.abs((DATES[:2500] - start).astype(int) % 365.25 - 182) > 137)
    rows = np.random.default_rng(0).choice(rows, 1000)
    usual = INDEX[rows + np.arange(63)[:, None]]
    forecast = usual + MEMORY ** np.arange(63)[:, None, None] * (today - usual[0])
    return Trajectories(label_paths(forecast), label_paths(usual), analogue_days=DATES[rows])


def joint_paths(series, start=START, regimes=REGIME_RECORD, **today):
    models = {name: SeriesModel(values, regimes) for name, values in series.items()}
    learned = {name: (model, model.anomalies(series[name])) for name, model in models.items()}
    index = np.array([today.get(regime, 0.0) for regime in REGIMES])
    return draw_paths(learned, start, trajectories(start, index))


def paths(series, *given, **named):
    return joint_paths({"it": series}, *given, **named)["it"]


def walk_forward(series, first_day, every, *, with_regimes):
    """Each start's thirds, the third that came, and whether it came within the 90% range."""
    rows, model_until = [], cache(lambda month: SeriesModel(series[:month], REGIME_RECORD))
    for start in pd.date_range(first_day, "2012-12-01", freq=f"{every}D"):
        fitted_until = start - pd.DateOffset(
            months=(start.month - 1) % (12 if with_regimes else 3) + 1
        )
        model, day = model_until(f"{fitted_until:%Y-%m}"), np.datetime64(start, "D")
        known = model.anomalies(series[: start - pd.Timedelta(days=2)])
        regimes = trajectories(day, INDEX[DAYS.get_loc(start)]) if with_regimes else None
        found = period_forecast(draw_paths({"": (model, known)}, day, regimes)[""], WEEK_3)
        mean = series.reindex(DAYS)[start:].iloc[WEEK_3].mean()
        inside = found.quantiles[0] <= mean <= found.quantiles[-1]
        rows.append([*found.probabilities, *np.eye(3)[tercile(mean, found.limits)], inside])
    return np.split(np.array(rows), [3, 6], axis=1)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("temperature", -0.02, 0.02), ("wind", 0.02, 0.2), ("sea", 0.05, 0.4)],
)
def test_later_years_fall_in_thirds_and_gain_only_where_there_is_a_signal(name, least, most):
    chances, observed, inside = walk_forward(SERIES[name], "2005-01-03", 28, with_regimes=True)
    # About three standard errors, for 104 weeks.
    assert observed.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.14)
    assert inside.mean() == pytest.approx(0.9, abs=0.09)
    errors, reference = (
        ranked_probability_score(p, observed).sum() for p in (chances, np.full(3, 1 / 3))
    )
    assert least < 1 - errors / reference < most


@pytest.mark.parametrize("name", ["crisis", "solar", "demand", "reservoir", "weekdays"])
def test_the_range_holds_where_the_level_moves(name):
    *_, inside = walk_forward(SERIES[name], "2010-07-05", 14, with_regimes=False)
    assert 0.8 <= inside.mean() <= 0.97


def test_the_normal_leaves_no_season_weekday_or_growth():
    fleet = (1 + YEARS / 5) * (1 + 0.4 * WINTER) * (100 - 15 * WEEKEND + 20 * red_noise(0, 8))
    for series in (SERIES["temperature"], pd.Series(fleet, DAYS)):
        anomaly = pd.Series(SeriesModel(series).past.observed(DATES, 0)[:, 0])
        for groups in (DAYS.quarter, DAYS.day_of_week, DAYS.year > 2004):
            assert (anomaly.groupby(groups).mean() - anomaly.mean()).abs().max() < 0.12
            assert (anomaly.groupby(groups).std() / anomaly.std() - 1).abs().max() < 0.12


def test_a_slump_at_the_end_of_a_short_record_is_no_trend():
    series = SERIES["temperature"]["2009-07":] - 3 * (DAYS[DAYS >= "2009-07"].year == 2012)
    assert SeriesModel(series).normal.trend == 0
    assert SeriesModel(SERIES["solar"]).normal.trend > 0


def test_a_temperature_has_the_same_paths_in_any_unit():
    celsius, kelvin = (paths(SERIES["temperature"] + zero).forecast for zero in (0, 273.15))
    np.testing.assert_allclose(kelvin - 273.15, celsius, atol=1e-3)


def test_only_the_regimes_that_matter_are_shown_and_they_move_the_odds():
    blocked = paths(SERIES["wind"], GL=3)
    shown = pd.Series(typical_effects(blocked, WEEK_3), REGIMES).dropna()
    assert shown.idxmin() == "GL" and shown.idxmax() == "ZO" and shown["GL"] < 0 < shown["ZO"]
    found = period_forecast(blocked, WEEK_3)
    assert found.probabilities[0] > 0.45 and found.skill.skill > 0.03
    assert np.isnan(typical_effects(paths(SERIES["temperature"]), WEEK_3)).all()


def test_series_that_ignore_the_regimes_are_seldom_credited_with_skill():
    models = [SeriesModel(pd.Series(x, DAYS), REGIME_RECORD) for x in red_noise(0.6, 9, 20).T]
    # At 5% each, more than four of twenty has a chance of 0.3%.
    assert sum(model.replay_record(2).skill(WEEK_3, 0).low > 0 for model in models) <= 4


def test_without_out_of_fold_forecasts_the_regimes_count_and_skill_is_unknown():
    record = RegimeRecord(DATES[0], INDEX, DATES[:0], REGIME_RECORD.shifts[:0])
    found = period_forecast(paths(SERIES["wind"], regimes=record, GL=3), WEEK_3)
    assert found.probabilities[0] > 0.45
    assert np.isnan(found.skill.low) and found.skill.cases == 0


def test_paths_set_out_from_the_newest_value_and_persist_as_the_series_does():
    made = paths(SERIES["temperature"], DATES[-1])
    np.testing.assert_allclose(made.forecast[:, 0], SERIES["temperature"].iloc[-1], atol=1e-3)
    assert np.corrcoef(made.forecast[:, 20:50].flat, made.forecast[:, 21:51].flat)[
        0, 1
    ] == pytest.approx(0.7, abs=0.07)


@pytest.mark.parametrize(("since", "least"), [("1996", 0.5), ("2009", 0.3)])
def test_series_keep_their_ties_to_the_regimes_and_each_other_whatever_their_years(since, least):
    shared = red_noise(0.7, 12)
    first, second = shared, 0.6 * shared + 0.6 * INDEX[:, 0] + 0.53 * red_noise(0.7, 13)
    made = joint_paths({"b": pd.Series(second, DAYS)[since:], "a": pd.Series(first, DAYS)})
    a, b = (made[name].forecast[:, 30:].ravel() for name in "ab")
    regime = trajectories(START, np.zeros(7)).forecast.values[:, 30:, 0].ravel()
    with_a, with_regime = np.corrcoef([b, a, regime])[0, 1:]
    # Four years show the regimes' effect less surely, so it is shrunk.
    assert with_a == pytest.approx(0.6, abs=0.1) and least < with_regime < 0.7
    assert b.std() == pytest.approx(1, abs=0.2)


def test_paths_keep_to_bounds_dry_days_and_weekdays():
    rain = paths(SERIES["rain"])
    assert np.mean(rain.forecast[:, 10:] == 0) == pytest.approx(0.58, abs=0.06)
    assert rain.forecast.min() == 0 == period_forecast(rain, WEEK_3).quantiles[0]
    assert 98 < paths(SERIES["reservoir"]).forecast.max() <= 100
    # 2 January 2013 is a Wednesday.
    assert np.flatnonzero(np.isnan(paths(SERIES["weekdays"]).forecast[0, :12])).tolist() == [
        3,
        4,
        10,
        11,
    ]
    demand = paths(SERIES["demand"]).forecast.mean(axis=0)
    assert demand[16] - demand[17] == pytest.approx(250, abs=25)


def test_a_series_that_rests_at_its_bound_has_paths_and_no_thirds():
    summer = paths(SERIES["degree days"][:"2012-06-25"], np.datetime64("2012-06-27"))
    assert period_forecast(summer, WEEK_3) is None and summer.forecast[:, WEEK_3].mean() < 0.1
    assert (period_forecast(paths(SERIES["degree days"]), WEEK_3).quantiles > 5).all()


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        (SERIES["temperature"], (-np.inf, np.inf)),
        (SERIES["wind"], (0, np.inf)),
        (SERIES["reservoir"], (0, 100)),
        (SERIES["reservoir"] / 100, (0, 1)),
        (SERIES["sea"] * 1.8 + 32, (0, np.inf)),
        (SERIES["sea"].clip(8, 16), (8, 16)),
    ],
)
def test_the_record_makes_some_bounds_plain(values, bounds):
    assert plain_bounds(values.to_numpy()) == bounds


@pytest.mark.parametrize(
    ("series", "reason"),
    [
        (SERIES["wind"][-500:], "two whole"),
        (0 * SERIES["wind"], "varies"),
        (SERIES["wind"][DAYS.day < 12], "unbroken"),
    ],
)
def test_a_series_that_teaches_nothing_is_refused(series, reason):
    with pytest.raises(InsufficientData, match=reason):
        SeriesModel(series)
