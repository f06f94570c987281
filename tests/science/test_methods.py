"""The Markov chain and the two regressions, against slow twins and planted relations."""

import numpy as np
import pytest
import xarray as xr
from scipy.special import ndtr

from postproc.cases.basis import CaseBasis
from postproc.cases.drivers import ABSENT
from postproc.methods import ridge
from postproc.methods.base import Options
from postproc.methods.markov import Markov
from postproc.methods.regression import Regression
from postproc.model.training import training_cases
from postproc.names import WEEKS, week_leads
from tests.memory_world import world_inputs

OPTIONS = Options()
CLIMATOLOGY = ndtr(-1)


@pytest.fixture(scope="module")
def world():
    """Daily cases with a flat climatology, and their outcomes."""
    inputs = world_inputs(16, ensemble=False)
    cases, outcomes = training_cases(inputs, CaseBasis.fit(inputs, inputs.days[-1]))
    flat = xr.full_like(outcomes["share_active"], CLIMATOLOGY)
    cases = cases.drop_dims("run").assign(climatology=flat, smooth_climatology=flat)
    return cases.isel(start=slice(100, None)), outcomes.isel(start=slice(100, None))


def test_markov_equals_its_chain_run_day_by_day(world):
    cases, outcomes = world
    method = Markov("markov")
    fitted = method.fit(cases, outcomes, OPTIONS)
    # Nothing is known of this world's ENSO, so the plain matrices serve.
    fitted["driver"] = np.array(["enso", "enso"])
    some = cases.isel(start=[30, 200])
    assert set(some["season"].values) == {0, 1}
    shares = method.predict(fitted, some)["share_active"]
    for share, state, season in zip(
        shares, some["state"].values, some["season"].values, strict=True
    ):
        matrix = fitted["transitions"][season, ABSENT]
        by_lead = {}
        for lead in range(-3, 500):
            by_lead[lead] = state = state @ matrix
        weekly = [np.mean([by_lead[lead] for lead in week_leads(week)], axis=0) for week in WEEKS]
        assert share == pytest.approx(CLIMATOLOGY + (weekly - state) @ fitted["activity"])


def test_markov_learns_the_transitions_that_a_driver_sets(world):
    cases, outcomes = world
    weak = (cases["spv"] < cases["spv"].quantile(1 / 3)).values
    # Regimes follow one another at random, except that a weak vortex brings Greenland blocking.
    random = np.random.default_rng(0)
    label = np.where(weak & (random.random(len(weak)) < 0.7), 6, random.integers(7, size=len(weak)))
    past = xr.zeros_like(cases["past"]) + 2 * np.eye(7)[label][:, None]
    cases = cases.assign(label=("start", label), past=past)
    method = Markov("markov")
    fitted = method.fit(cases, outcomes, OPTIONS)
    assert fitted["driver"].tolist() == ["spv", "spv"]
    assert fitted["activity"] == pytest.approx(np.eye(7))
    greenland = method.predict(fitted, cases)["share_active"][:, 1, 6]
    # The true difference is 0.6, and so short a record leaves it shrunk.
    assert 0.2 < greenland[weak].mean() - greenland[~weak].mean() < 0.6


def planted(cases, outcomes, strength):
    """Outcomes of pure noise, but for a weak vortex raising Greenland blocking; and their odds."""
    signal = xr.zeros_like(outcomes["mean_index"])
    signal.loc[{"regime": "GL"}] = -strength * cases["spv"] / cases["spv"].std()
    # Neighbouring starts share their noise, as real weeks do.
    noise = np.random.default_rng(0).standard_normal((len(signal) // 14 + 1, 3, 7))
    index = signal + np.repeat(noise, 14, axis=0)[: len(signal)]
    return outcomes.assign(mean_index=index, share_active=1.0 * (index > 1)), ndtr(signal - 1)


@pytest.mark.parametrize(
    ("method", "least_slope"), [(Regression("regression"), 0.6), (ridge.Ridge("ridge"), 0.2)]
)
def test_a_regression_finds_a_planted_effect_and_invents_none(world, method, least_slope):
    cases = world[0]
    winter = cases["season"].values == 0

    def anomalies(strength):
        outcomes, truth = planted(*world, strength)
        share = method.predict(method.fit(cases, outcomes, OPTIONS), cases)["share_active"]
        return (share - CLIMATOLOGY)[winter], (truth.values - CLIMATOLOGY)[winter]

    forecast, truth = anomalies(0.5)
    assert least_slope < (forecast * truth).sum() / (truth**2).sum() < 1.1
    assert np.corrcoef(forecast[..., 6].ravel(), truth[..., 6].ravel())[0, 1] > 0.7
    assert anomalies(0)[0].std() < 0.015


def test_with_one_penalty_the_ridge_is_scikit_learns(world, monkeypatch):
    from sklearn.linear_model import Ridge

    monkeypatch.setattr(ridge, "PENALTIES", np.array([2.0]))
    cases, outcomes = world
    method = ridge.Ridge("ridge")
    share = method.predict(method.fit(cases, outcomes, OPTIONS), cases)["share_active"]

    winter = cases["season"].values == 0
    drivers = [cases[name] for name in ("mjo", "spv", "spv_month", "nao")]
    predictors = np.column_stack([*cases["recent"].sel(window=[5, 30]), *drivers])[winter]
    predictors = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0, ddof=1)
    anomaly = outcomes["share_active"].sel(week=3).values[winter] - CLIMATOLOGY
    twin = Ridge(alpha=2 * winter.sum(), fit_intercept=False).fit(predictors, anomaly)
    expected = (CLIMATOLOGY + twin.predict(predictors)).clip(0.01, 0.99)
    assert share[winter, 1] == pytest.approx(expected, abs=1e-4)
