"""The blend, on tables whose best weights and amplitude are known."""

from itertools import product

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import winter_year
from postproc.learning import genetic
from postproc.learning.exact_weights import exact_weights
from postproc.learning.shared_errors import relative_gram
from postproc.methods import available_methods
from postproc.methods.base import Options
from postproc.model import blend_fitting
from postproc.model.blend import Blend
from postproc.model.blend_fitting import fit_blend
from postproc.model.blend_prior import WeightPrior
from tests.science.tables import spaced_starts, weekly

METHODS = available_methods(["first", "second"])
STARTS = spaced_starts(1500)
CLIMATOLOGY = 0.4


@pytest.fixture(autouse=True)
def exact_search(monkeypatch):
    """The genetic algorithm has tests of its own against this solver, which is far quicker."""
    monkeypatch.setattr(genetic, "evolve_weights", lambda gram, **_: exact_weights(gram))


def noise(seed, std):
    return weekly(np.random.default_rng(seed).normal(0, std, (len(STARTS), 3, 7)), STARTS)


SIGNAL, OTHER_SIGNAL = noise(0, 0.05), noise(1, 0.05)
OBSERVED = CLIMATOLOGY + SIGNAL + OTHER_SIGNAL + noise(2, 0.15)


def shares_of(**anomalies):
    table = xr.Dataset({"climatology": 0 * SIGNAL} | anomalies)
    return CLIMATOLOGY + table.to_dataarray("method")


def methods_of(shares):
    return [METHODS[name] for name in shares["method"].values]


def mean_weights(shares):
    blend = Blend.fit(methods_of(shares), shares, OBSERVED, Options())
    return blend.combine(shares.fillna(CLIMATOLOGY))["weight"].mean(["start", "week"]).to_pandas()


def test_the_gram_matrix_of_whole_records_is_the_plain_one():
    errors = np.random.default_rng(0).normal(size=(3, 40, 7))
    weights = np.linspace(0.2, 1, 40)
    plain = np.zeros((3, 3))
    for first, second, case in product(range(3), range(3), range(40)):
        plain[first, second] += weights[case] * errors[first, case] @ errors[second, case]
    assert relative_gram(errors, weights) == pytest.approx(plain / plain[0, 0])


def test_a_method_is_measured_against_climatology_on_the_cases_that_they_share():
    # It halves the error of the one case that it has, though that is the hardest.
    errors = np.array([[1, 1, 4], [np.nan, np.nan, 2]])[..., None]
    assert relative_gram(errors, np.ones(3)) == pytest.approx(np.array([[1, 0.5], [0.5, 0.25]]))


@pytest.mark.parametrize("seed", range(10))
def test_the_gram_matrix_is_positive_semi_definite_whatever_is_missing(seed):
    random = np.random.default_rng(seed)
    errors = random.normal(size=(6, 12, 1))
    errors[1:][random.random((5, 12)) < 0.6] = np.nan
    assert np.linalg.eigvalsh(relative_gram(errors, np.ones(12))).min() > -1e-12


def test_the_weight_goes_to_the_method_that_knows_most():
    weights = mean_weights(shares_of(lim=SIGNAL + OTHER_SIGNAL, regression=noise(3, 0.07)))
    assert weights["lim"] > 0.9


def test_a_method_with_few_cases_gets_the_weight_that_it_deserves():
    whole = shares_of(regression=SIGNAL / 2, mjo_climatology=OTHER_SIGNAL)
    short = whole.copy()
    short.loc[{"method": "mjo_climatology", "start": slice(None, STARTS[-300])}] = np.nan
    assert mean_weights(whole)["mjo_climatology"] > 0.5
    assert mean_weights(short).values == pytest.approx(mean_weights(whole).values, abs=0.15)


@pytest.mark.parametrize(
    ("absent", "expected"),
    [
        ((), {"regression_all": 1 / 2, "network_all": 1 / 2}),
        (
            ("corrected ensemble", "ensemble"),
            {"markov": 1 / 4, "lim": 1 / 4, "network": 1 / 4, "regression": 1 / 8, "ridge": 1 / 8},
        ),
        (("analysis",), {"calibrated_ensemble": 1 / 2, "calibrated_ensemble_second": 1 / 2}),
        (("analysis", "corrected ensemble", "ensemble"), {"climatology": 1}),
        (
            ("analysis", "corrected ensemble"),
            {"climatology": 0.7, "ensemble": 0.15, "ensemble_second": 0.15},
        ),
    ],
)
def test_the_prior_is_shared_by_the_families_that_use_every_input(absent, expected):
    names = [name for name, method in METHODS.items() if not set(absent) & set(method.needs)]
    positions = [list(METHODS).index(name) for name in names]
    centre = WeightPrior.of(list(METHODS.values())).centre(positions, week=1)
    assert {n: w for n, w in zip(names, centre, strict=True) if w} == pytest.approx(expected)


@pytest.mark.parametrize(("size", "amplitude"), [(1, 2), (2, 1)])
def test_the_amplitude_restores_what_averaging_takes_away(size, amplitude):
    shares = shares_of(lim=size * SIGNAL, regression=size * OTHER_SIGNAL)
    blend, out_of_fold = fit_blend(methods_of(shares), shares, OBSERVED, Options())
    assert blend.amplitude == pytest.approx([amplitude, 1], abs=0.1)
    assert (out_of_fold - CLIMATOLOGY - SIGNAL - OTHER_SIGNAL).std() < 0.012


def test_a_year_has_no_part_in_the_weights_that_forecast_it(monkeypatch):
    monkeypatch.setattr(blend_fitting, "_amplitude", lambda *_: 1.0)
    shares = shares_of(lim=SIGNAL, regression=OTHER_SIGNAL)
    year = xr.DataArray(winter_year(STARTS) == 1990, dims="start")
    altered = OBSERVED.where(~year, CLIMATOLOGY + 20 * SIGNAL)
    before, after = (
        fit_blend(methods_of(shares), shares, observed, Options())[1]
        for observed in (OBSERVED, altered)
    )
    xr.testing.assert_equal(before[year], after[year])
    assert abs(before - after).max() > 0.01


def test_the_headline_follows_from_its_weights_and_amplitude():
    shares = shares_of(lim=SIGNAL, calibrated_ensemble=OTHER_SIGNAL)
    blend, _ = fit_blend(methods_of(shares), shares, OBSERVED, Options())
    blend = Blend.from_arrays(blend.to_arrays())
    today = shares.isel(start=[0, 1]).copy()
    today[2, 1] = np.nan
    result = blend.combine(today)
    assert result["amplitude"].sel(week=3).values == pytest.approx(blend.amplitude[::-1])
    assert (result["weight"][2, 1] == 0).all()
    anomaly = (result["weight"] * (today - CLIMATOLOGY)).sum("method")
    xr.testing.assert_allclose(result["share_active"], CLIMATOLOGY + anomaly * result["amplitude"])

    today[1:] = 0.02
    assert blend.combine(today)["share_active"].min() >= 0.01


def test_weights_are_ready_for_any_subset_of_the_models_and_any_one_other_input():
    of_first, of_second = ["calibrated_ensemble", "lagged_ensemble"], ["calibrated_ensemble_second"]
    names = ["spv_climatology", "lim", "regression_all", *of_first, *of_second]
    shares = shares_of(**{name: SIGNAL + noise(seed, 0.05) for seed, name in enumerate(names, 3)})
    blend = Blend.fit(methods_of(shares), shares, OBSERVED, Options())
    blend.prepare_for_missing_inputs(methods_of(shares))
    ready = set(blend.solved)
    for absent in (
        ["spv_climatology"],
        ["lim", "regression_all"],
        ["lagged_ensemble"],
        of_first,
        of_second,
        [*of_first, *of_second, "regression_all"],
    ):
        blend.combine(shares.where(~shares["method"].isin(absent)))
        assert set(blend.solved) == ready, absent


def weighted_after(verified, ensemble, **raw_run):
    """The raw ensemble's part in the last start's blend, once so many runs have been verified."""
    shares = shares_of(lim=SIGNAL, ensemble=ensemble)
    past = shares.copy()
    past[-1, verified:] = np.nan
    blend = Blend.fit(methods_of(shares), past, OBSERVED, Options())
    today = shares.isel(start=[-1])
    runs = xr.Dataset({"usual": True, "members": 11} | raw_run)
    blended = blend.combine(today, runs.broadcast_like(today.isel(week=0, regime=0, drop=True)))
    return blended.sel({"method": "ensemble"}).isel(start=0)


@pytest.mark.parametrize(
    ("ensemble", "deserved"), [(SIGNAL + OTHER_SIGNAL, 1), (noise(3, 0.1), 0)], ids=["good", "bad"]
)
def test_evidence_takes_over_from_the_stated_weight(ensemble, deserved):
    none, few, many = (weighted_after(verified, ensemble) for verified in (0, 8, 1000))
    assert none["weight"].values == pytest.approx([0.6, 0.3, 0.15])
    assert 0 < abs(few["weight"] - none["weight"]).mean() < 0.2
    assert many["weight"].values == pytest.approx([deserved] * 3, abs=0.15)
    assert none["assumed"].all() and few["assumed"].all() and not many["assumed"].any()


def test_evidence_from_other_kinds_of_run_is_not_applied():
    unusual = weighted_after(1000, SIGNAL + OTHER_SIGNAL, usual=False)
    assert unusual["weight"].values == pytest.approx([0.6, 0.3, 0.15]) and unusual["assumed"].all()


def test_a_few_members_get_less_of_the_stated_weight():
    assert weighted_after(0, SIGNAL, members=4)["weight"][0] == pytest.approx(0.36, abs=0.005)
