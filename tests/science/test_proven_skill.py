"""A release's record of skill, on simulated methods whose worth is known."""

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import winter_year
from postproc.learning import genetic
from postproc.learning.exact_weights import exact_weights
from postproc.methods import available_methods
from postproc.methods.base import Options
from postproc.model import calibration
from postproc.model.stacking import MethodOutputs, held_out_forecasts
from postproc.model.training import Training
from postproc.names import QUANTITIES
from tasks.releases.manifest import headline_skill
from tests.science.tables import weekly

# As many years as the real record has, with weeks that do not overlap.
STARTS = np.arange("1980-07-01", "2012-07-01", 8, dtype="datetime64[D]")
YEARS = winter_year(STARTS)
USUAL, WEATHER_STD = 0.16, 0.3
METHODS = available_methods()
SHRUNK = [name for name, method in METHODS.items() if method.shrunk and not method.uses_ensemble][
    -10:
]
TABLE = weekly(0, STARTS).assign_coords(year=("start", YEARS))
# Two folds take a quarter of the time of the default four.
OPTIONS = Options(folds=2)


@pytest.fixture(autouse=True)
def exact_search(monkeypatch):
    monkeypatch.setattr(genetic, "evolve_weights", lambda gram, **_: exact_weights(gram))


@pytest.fixture
def without_maps(monkeypatch):
    """The record of skill is of `share_active`, and the other quantities' maps are slow to fit."""
    monkeypatch.setattr(calibration, "fit_map", lambda *_, **__: np.ones(8))


def table(share):
    return TABLE.copy(deep=False, data=TABLE.values + share)


def noise(random, std):
    """Seven regimes that overlap, and hold four independent outcomes."""
    return random.normal(0, std, (len(STARTS), 3, 4))[..., [0, 0, 1, 1, 2, 2, 3]]


def past_of(observed, **shares):
    outputs = {n: table(x).to_dataset(name="share_active") for n, x in shares.items()}
    return MethodOutputs(
        [METHODS[name] for name in shares],
        outputs,
        xr.DataArray(np.ones((len(shares), len(STARTS)), bool), dims=("method", "start")),
        xr.Dataset(dict.fromkeys(QUANTITIES, table(observed))),
    )


def scores(past, smooth_climatology=USUAL):
    """By week and season."""
    forecasts = held_out_forecasts(past, OPTIONS)
    training = Training(None, {}, None, past.observed, forecasts, table(smooth_climatology))
    return headline_skill(training)


def trials(worlds, signal_std, error_std):
    """Each world's three weeks and two seasons have weather of their own: six trials."""
    found = []
    for seed in range(worlds):
        random = np.random.default_rng(seed)
        signal = noise(random, signal_std)
        shares = {name: USUAL + signal + noise(random, error_std) for name in SHRUNK}
        observed = USUAL + signal + noise(random, WEATHER_STD)
        found += scores(past_of(observed, climatology=USUAL, **shares))
    return found


def test_noise_is_proven_in_at_most_a_tenth_of_200_trials(without_maps):
    proven = [score.low > 0 for score in trials(34, signal_std=0, error_std=0.06)]
    print(f"{sum(proven)} of {len(proven)} are proven")
    assert len(proven) == 204 and sum(proven) <= 20


def test_a_signal_of_the_real_winters_size_is_found(without_maps):
    # It explains 1.6% of the variance.
    found = trials(4, signal_std=0.038, error_std=0.01)
    print(f"{sum(score.low > 0 for score in found)} of {len(found)} are proven")
    assert np.mean([score.skill for score in found]) == pytest.approx(0.014, abs=0.004)
    assert np.mean([score.low > 0 for score in found]) > 0.75


def test_a_smoother_climatology_alone_proves_nothing(without_maps):
    random = np.random.default_rng(0)
    observed, ragged = (USUAL + noise(random, std) for std in (WEATHER_STD, 0.06))
    past = past_of(observed, climatology=ragged, ridge=USUAL)
    assert all(score.low > 0 for score in scores(past, smooth_climatology=ragged))
    assert not any(score.low > 0 for score in scores(past))


def test_a_year_has_no_part_in_its_own_shrinkage_weights_amplitude_or_maps():
    random = np.random.default_rng(0)
    first, second = noise(random, 0.02), noise(random, 0.02)
    observed = USUAL + (first + second) / 2 + noise(random, 0.02)
    year = YEARS == 1995
    altered = np.where(year[:, None, None], USUAL + 5 * first, observed)
    shares = {"climatology": USUAL, "lim": USUAL + first, "markov": USUAL + second}
    before, after = (
        held_out_forecasts(past_of(outcomes, **shares), OPTIONS)["forecast"]
        for outcomes in (observed, altered)
    )
    xr.testing.assert_equal(before.isel(start=year), after.isel(start=year))
    assert (abs(before - after).max(["start", "week", "regime"]) > 1e-4)[1:].all()
