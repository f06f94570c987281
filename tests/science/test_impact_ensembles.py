"""Models of a series, on simulated weather whose predictability is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from postproc.impacts.ensembles.blend import with_ensembles
from postproc.impacts.ensembles.calibration import Calibration
from postproc.impacts.ensembles.signal import Signal
from postproc.impacts.model import SeriesModel
from tests.model_worlds import Weather, series_paths

WEATHER = Weather()
START = "2010-01-01"
MONTHLY = pd.date_range("1995-01-01", START, freq="MS")
WEEKLY = pd.date_range(end=START, periods=400, freq="7D")
WEEK_1, WINTER = slice(1, 8), 0


def paths(series="temperature", start=START):
    return _paths(series, start)


@cache
def _paths(series, start):
    return series_paths(getattr(WEATHER, series), start, fitted(series))


@cache
def fitted(series):
    return SeriesModel(getattr(WEATHER, series)[:"2008-12-20"])


@cache
def good():
    return WEATHER.runs(MONTHLY)


def blend(*models, series="temperature", start=START):
    named = [replace(m, name=f"m{n}").due_by(np.datetime64(start)) for n, m in enumerate(models)]
    return with_ensembles(paths(series, start), named, "Heat")


def week_1(*models, **options):
    """Each path's mean."""
    return blend(*models, **options).paths.forecast[:, WEEK_1].mean(axis=1)


def changed(runs, change):
    return replace(runs, values=runs.values.copy(data=change(runs.values.values.copy())))


def test_walking_forward_week_1_is_sharp_and_its_range_holds():
    starts = pd.date_range("2009-01-01", periods=40, freq="MS")
    runs = WEATHER.runs(pd.date_range("1995-01-01", starts[-1], freq="MS"))
    forecasts = np.array([week_1(runs, start=str(start.date())) for start in starts])
    observed = WEATHER.temperature.rolling(7).mean()[starts + pd.Timedelta(days=7)].to_numpy()
    errors = observed - forecasts.mean(axis=1)
    # Weekly means vary by 2 degrees, and a perfect use of this model errs by 0.55.
    assert np.sqrt(np.mean(errors**2)) < 0.7
    assert 0.8 < np.sqrt(np.mean((errors / forecasts.std(axis=1)) ** 2)) < 1.2


def test_the_models_unit_and_sign_do_not_matter():
    other = changed(good(), lambda kelvin: -1e-3 * (1.8 * kelvin - 459.67))
    np.testing.assert_allclose(week_1(other), week_1(good()), atol=0.05)


@pytest.mark.parametrize(("start", "sign"), [("2010-01-01", -1), ("2009-07-01", 1)])
def test_warmth_lowers_demand_in_winter_and_raises_it_in_summer(start, sign):
    def warmer(values):
        values[-1] += 1
        return values

    runs = good().due_by(np.datetime64(start))
    usual, warm = (week_1(r, series="demand", start=start) for r in (runs, changed(runs, warmer)))
    # A degree is worth 10 in winter and 15 in summer.
    assert 7 < sign * (warm - usual).mean() < 18


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_model_of_other_weather_gets_no_weight_and_claims_no_skill(seed):
    found = blend(Weather(seed).runs(MONTHLY))
    assert not found.parts[0].weight.any()
    assert found.paths is paths()


def test_a_model_fades_out_and_the_paths_keep_their_order():
    found = blend(good())
    weight, before, after = found.parts[0].weight, paths().anomaly, found.paths.anomaly
    assert weight[1:8].min() > 0.8 and not weight[40:].any()
    np.testing.assert_array_equal(after[:, 40:], before[:, 40:])
    assert after[:, 3].std() < 0.5 * before[:, 3].std()
    assert min(np.corrcoef(before[:, lead], after[:, lead])[0, 1] for lead in range(1, 40)) > 0.8
    assert np.isfinite(found.parts[0].median).tolist() == [True] * 46 + [False] * 17


def test_a_day_that_the_run_lacks_costs_only_that_day():
    def without_lead_6(values):
        values[-1, :, 6] = np.nan
        return values

    weight = blend(changed(good(), without_lead_6)).parts[0].weight
    assert (weight[4:12] > 0.8).tolist() == [True, True, False, *[True] * 5]


def test_lopsided_members_make_lopsided_paths():
    def with_tail(sign):
        def change(values):
            values[-1, :, 5] = values[-1, :, 5].mean() + sign * np.r_[[-0.3] * 23, 3.45, 3.45]
            return values

        day = blend(changed(WEATHER.runs(MONTHLY, members=25), change)).paths.anomaly[:, 5]
        return pd.Series(day).skew()

    assert with_tail(-1) < -0.3 and with_tail(1) > 0.3


def test_an_older_run_is_read_at_its_own_leads_and_says_less():
    fresh, old = (blend(good(), start=start) for start in (START, "2010-01-09"))
    # Both are of 12 January.
    assert old.paths.forecast[:, 3].mean() == pytest.approx(
        fresh.paths.forecast[:, 11].mean(), abs=1
    )
    assert (
        old.paths.forecast[:, WEEK_1].std()
        > 1.5 * fresh.paths.forecast[:, WEEK_1].std(axis=0).mean()
    )
    assert np.isfinite(old.parts[0].median).sum() == 38


def test_a_run_with_one_member_is_trusted_less():
    def one_member(values):
        values[-1, 1:] = np.nan
        return values

    whole, single = (blend(r).paths.anomaly[:, 12] for r in (good(), changed(good(), one_member)))
    assert single.std() > 1.05 * whole.std()


@pytest.mark.parametrize(
    "bias",
    [
        pytest.param(np.linspace(0, 6, 400), id="drift"),
        pytest.param(3.0 * (np.arange(400) >= 385), id="a-new-version"),
        pytest.param(-12.0 * (np.arange(400) >= 350), id="another-place"),
    ],
)
def test_a_bias_that_moves_is_followed(bias):
    runs = WEATHER.runs(WEEKLY)
    biased = changed(runs, lambda values: values + np.float32(bias[:, None, None]))
    assert week_1(biased).mean() == pytest.approx(week_1(runs).mean(), abs=0.4)


def test_live_runs_have_a_bias_of_their_own_even_among_reforecasts():
    runs, live = WEATHER.runs(WEEKLY), (np.arange(400) >= 340) & (np.arange(400) % 2 == 1)
    biased = changed(runs, lambda values: values + np.float32(2 * live[:, None, None]))
    biased.values["is_reforecast"] = ("start", ~live)
    assert week_1(biased).mean() == pytest.approx(week_1(runs).mean(), abs=0.4)


def test_a_cold_spell_in_the_newest_run_is_not_taken_for_a_bias():
    def colder(values):
        values[-1, :, :20] -= 6
        return values

    assert (week_1(changed(good(), colder)) - week_1(good())).mean() < -5


def test_a_copy_adds_nothing_and_a_model_with_other_errors_does():
    one, other = (WEATHER.runs(MONTHLY, own_error=0.6, seed=seed) for seed in (1, 2))
    np.testing.assert_allclose(week_1(one, one), week_1(one), atol=0.02)
    assert week_1(one, other).std() < 0.93 * min(week_1(one).std(), week_1(other).std())
    best, worse = (part.weight[WEEK_1].mean() for part in blend(good(), one).parts)
    assert best > 0.8 and worse < 0.2


def test_a_model_with_few_runs_starts_from_the_prior():
    found = blend(WEATHER.runs(WEEKLY[-14:]))
    weight = found.parts[0].weight
    assert weight[WEEK_1].mean() > 0.5 and not weight[25:].any()
    assert np.isnan(found.paths.replay.skill(range(1, 8), WINTER).low)


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        (lambda: WEATHER.runs(MONTHLY[-3:]), "it needs 3 past runs that have outcomes"),
        (lambda: WEATHER.runs(MONTHLY[:-2]), "no run that was due reaches beyond the start"),
        (lambda: changed(good(), lambda values: values * np.nan), "no run that was due reaches"),
        (lambda: changed(good(), lambda v: np.r_[v[:-1], v[-1:] + 15]), "its newest run lies far"),
        (lambda: changed(good(), lambda values: 0 * values + 280), "its values never vary"),
    ],
)
def test_a_model_that_cannot_serve_leaves_a_note_and_the_others(runs, reason):
    found = blend(runs(), good())
    assert found.parts[0].note.startswith(f"Heat is forecast without m0: {reason}")
    np.testing.assert_array_equal(found.paths.forecast, blend(good()).paths.forecast)


def test_an_unforeseen_failure_costs_only_the_model(monkeypatch):
    monkeypatch.setattr(Signal, "of", lambda *_, **__: 1 / 0)
    found = blend(good())
    assert found.paths is paths() and "could not be calibrated" in found.parts[0].note


def test_skill_is_claimed_where_the_model_has_it_and_is_the_records_beyond():
    replay = blend(good()).paths.replay
    assert 0.55 < replay.skill(range(1, 8), WINTER).low < 0.85
    assert replay.skill(range(50, 57), WINTER) == paths().replay.skill(range(50, 57), WINTER)


def test_a_past_runs_weight_is_fitted_without_its_own_outcome():
    signal = blend(good()).signals["m0"]
    cases = paths().model.replay(paths().known, signal.starts, 2)
    observed = cases.observed.copy()
    observed[:18] *= -1
    moves, other = (
        Calibration.fit(signal, each, 0, np.zeros(63)).past_moves
        for each in (cases, replace(cases, observed=observed))
    )
    np.testing.assert_allclose(other[:18], moves[:18], atol=1e-9)
    assert np.abs(other[19:] - moves[19:]).max() > 0.1
