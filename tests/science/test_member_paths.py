"""Runs that copy the analysis must give the observed index, however they are cut or shifted."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from postproc.calendar import DAY, as_days, values_on
from postproc.cases.basis import CaseBasis
from postproc.cases.delays import Delays
from postproc.cases.inputs import RUN_LEADS, VORTEX, Run
from postproc.cases.member_paths import WHOLE_PATHS, Continuation, splice
from postproc.cases.table import build_cases, of_model
from postproc.methods.base import Options
from postproc.model.forecast import Model, forecast
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from tests.memory_world import world_inputs

NAN = np.nan
START, CUT_OFF = np.datetime64("1988-01-14"), np.datetime64("1987-06-30")


@pytest.fixture(scope="module")
def record():
    return world_inputs(8, ensemble=False)


def perfect(record, start, *, model="a", leads=range(RUN_LEADS), error=0, reforecast=False):
    values = np.full((3, RUN_LEADS, VORTEX + 1), NAN, np.float32)
    truth = values_on(record.analysis, record.days[0], start + np.array(leads))
    values[:, leads, :VORTEX] = truth + error
    return Run(start, values, "cycle", reforecast, model=model)


def reforecasts(record, **options):
    starts = (START - 365 * years - 7 * weeks for years in (2, 3, 4) for weeks in range(3))
    return [perfect(record, start, reforecast=True, **options) for start in starts]


def case_of(record, runs, delays=None, starts=(START,), **options):
    inputs = replace(record, runs=tuple(runs), delays=delays or Delays())
    return build_cases(inputs, np.array(starts), CaseBasis.fit(inputs, CUT_OFF), **options)


def assert_observed(record, case, name="ensemble_mean_index", weeks=(2, 3, 4), atol=0.01):
    observed = observed_outcomes(record.index, np.array([START]))["mean_index"]
    forecast, observed = (x.sel(week=list(weeks)).values for x in (case[name], observed))
    np.testing.assert_allclose(forecast, observed, atol=atol)


@pytest.mark.parametrize(
    ("observed", "member", "spliced"),
    [
        ([1, 2, NAN, NAN, NAN, NAN], [NAN, NAN, NAN, NAN, 8, 9], [1, 2, 4, 6, 8, 9]),
        ([NAN, NAN, NAN, NAN], [NAN, NAN, 5, 6], [5, 5, 5, 6]),
        ([1, 2, 3, NAN], [NAN, 7, 7, 7], [1, 2, 3, 7]),
        ([1, NAN, 3, NAN, NAN], [NAN, NAN, NAN, 4, NAN], [1, 2, 3, 4, NAN]),
        ([1, 2, NAN], [NAN, NAN, NAN], [NAN, NAN, NAN]),
    ],
)
def test_the_splice_joins_the_observed_past_to_the_member(observed, member, spliced):
    found = splice(np.array(observed, float)[:, None], np.array(member, float)[None, :, None])
    np.testing.assert_allclose(found[0, :, 0], spliced)


@given(st.lists(st.booleans(), min_size=2, max_size=30).filter(any))
def test_the_splice_equals_plain_interpolation(known):
    days, values = np.arange(len(known)), np.random.default_rng(0).normal(size=len(known))
    expected = np.interp(days, days[known], values[known], right=NAN)
    member = np.where(known, values, NAN)[None, :, None]
    np.testing.assert_allclose(splice(member[0] * NAN, member)[0, :, 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("missing", "last"),
    [
        ([], 46),
        (range(5), 46),
        (range(6), 0),
        ([12, 13], 46),
        ([12, 13, 14], 0),
        ([30, 31, 32], 29),
        (range(36, 47), 35),
        (range(21, 47), 0),
    ],
)
def test_a_member_serves_until_it_ends_or_breaks_off(missing, last):
    values = np.ones((1, RUN_LEADS, 1))
    values[0, list(missing)] = NAN
    assert WHOLE_PATHS.last_leads(values).tolist() == [last]


def test_the_continuation_keeps_the_records_memory_and_spread():
    rng, index = np.random.default_rng(0), np.zeros((20_000, 2))
    for day in range(1, len(index)):
        index[day] = [0.9, 0.5] * index[day - 1] + np.sqrt([0.19, 0.75]) * rng.normal(size=2)
    members = np.full((4000, 40, 2), NAN)
    members[:, :2] = 2
    paths = Continuation.fit(index).extend(members, seed=0)
    assert (paths[:, :2] == pytest.approx(2)) and np.isfinite(paths).all()
    assert paths[:, 4].mean(axis=0) == pytest.approx([2 * 0.9**3, 2 * 0.5**3], abs=0.08)
    assert paths[:, -1].std(axis=0) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("age", [-2, 0, 1, 5])
@pytest.mark.parametrize("first_lead", [0, 1])
def test_a_run_of_any_age_is_aligned_by_valid_day(record, age, first_lead):
    run = perfect(record, START - age, leads=range(first_lead, RUN_LEADS))
    case = case_of(record, [run], Delays(run_offsets={"a": 2} if age < 0 else {}))
    assert_observed(record, case, atol=0.03)
    assert as_days(case["run_start"]) == run.start and case["last_lead"] == min(46 - age, 46)


@pytest.mark.parametrize(
    ("ages", "expected"), [((2, 3, 4), 3), ((2, 4, 6), 4), ((1, 2, 5, 7), None)]
)
def test_the_earlier_run_is_three_or_four_days_old_and_aligned(record, ages, expected):
    wrong = [perfect(record, START - age, error=30) for age in ages if age != expected]
    right = [perfect(record, START - age) for age in (0, expected) if age is not None]
    case = case_of(record, [*reforecasts(record), *wrong, *right])
    if expected:
        assert_observed(record, case, "earlier_mean_index")
    assert case["earlier_members"] == (3 if expected else 0)


def test_a_short_model_serves_each_week_that_it_enters(record):
    def case(length):
        return case_of(record, [perfect(record, START, leads=range(length + 1))])

    assert_observed(record, case(35), atol=0.03)
    assert case(35)["member_path"].notnull().all(["member", "regime"]).sum() == 36
    assert case(24)["ensemble_mean_index"].notnull().all()
    assert case(21)["ensemble_mean_index"].notnull().all("regime").values.tolist() == [[1, 1, 0]]
    assert case(20).sizes["run"] == 0


def test_each_model_loses_its_own_bias(record):
    runs = [
        run
        for model, error in (("a", 20), ("b", -35))
        for run in (
            *reforecasts(record, model=model, error=error),
            perfect(record, START, model=model, error=error),
        )
    ]
    case = case_of(record, runs)
    for model in "ab":
        assert_observed(record, of_model(case, model))


@pytest.mark.parametrize(("offset", "age"), [(0, 0), (1, -1), (-1, 1)])
def test_no_run_is_used_before_it_is_due(record, offset, age):
    runs = [perfect(record, START + days) for days in range(-3, 4)]
    case = case_of(record, runs, Delays(run_offsets={"a": offset}))
    assert as_days(case["run_start"]) == START - age * DAY


def test_training_pairs_reforecasts_up_to_three_days_apart(record):
    monday, wednesday, thursday = START - 3, START - 1, START
    calendar = [("a", monday), ("a", thursday), ("a", monday + 7), ("b", wednesday)]
    runs = [perfect(record, day, model=model, reforecast=True) for model, day in calendar]
    case = case_of(record, runs, starts=monday + np.arange(8), new_runs_only=True)
    rows = (case["run_model"].values, as_days(case["run"]), as_days(case["run_start"]))
    assert list(zip(*rows, strict=True)) == [
        ("a", monday, monday),
        ("a", wednesday, monday),
        ("a", thursday, thursday),
        ("a", monday + 7, monday + 7),
        ("b", wednesday, wednesday),
        ("b", thursday, wednesday),
    ]


@pytest.mark.parametrize("delay", [-2, 30])
def test_a_release_is_served_by_the_delays_that_it_was_trained_with(record, delay):
    options = Options(methods=("markov", "lim", "regression", "ensemble"))
    inputs = replace(record, runs=(perfect(record, START),), delays=Delays(delay, {"a": 0}))
    model = Model.from_arrays(train(inputs, CUT_OFF, options).model.to_arrays())

    def forecast_with_other_heights(after):
        analysis = np.where((inputs.days > after)[:, None], inputs.analysis[::-1], inputs.analysis)
        altered = replace(inputs, analysis=analysis, delays=Delays(7, {"a": -1}))
        return forecast(model, build_cases(altered, np.array([START]), model.basis))["forecast"]

    expected = forecast_with_other_heights(inputs.days[-1])
    assert expected.notnull().all()
    xr.testing.assert_identical(forecast_with_other_heights(START - delay), expected)
    assert not forecast_with_other_heights(START - delay - 1).equals(expected)
