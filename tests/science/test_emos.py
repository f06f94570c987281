import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm
from scores.probability import crps_for_ensemble

from postproc.calendar import case_weights
from postproc.learning.emos import couple, even_levels, fit_emos, predict_emos
from postproc.verification.folds import year_splits
from tests.shared_data import shared


def normal_crps(mean, std, observed):
    z = (observed - mean) / std
    return std * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi))


def test_the_normal_crps():
    assert normal_crps(0.5, 1, 1) == pytest.approx(0.331404, abs=1e-6)


def test_coupling_keeps_the_ranks():
    levels = np.array([[0.25, 0.5, 0.75]])
    coupled = couple(np.array([[2.0, 0, 1]]), np.array([0.5]), np.array([1.0]), levels=levels)
    assert coupled[0] == pytest.approx([1.174490, -0.174490, 0.5], abs=1e-6)


def test_eleven_coupled_members_have_the_full_spread():
    coupled = couple(np.arange(11.0)[None], np.zeros(1), np.ones(1), levels=even_levels(11))
    assert coupled.std() == pytest.approx(1, abs=0.01)


def test_what_is_trained_on_11_members_is_right_for_101():
    rng, cases, regimes = np.random.default_rng(0), 4000, 7

    def draw(members):
        signal = rng.normal(0, 0.35, (cases, 1, regimes))
        ensemble = signal + rng.normal(0, 0.8, (cases, members, regimes))
        return ensemble, signal[:, 0] + rng.normal(0, 0.94, (cases, regimes))

    def slope(forecast, observed):
        return np.polyfit(forecast.ravel(), observed.ravel(), 1)[0]

    small, known = draw(11)
    large, observed = draw(101)
    mean, std = predict_emos(fit_emos(small, known, np.ones(cases)), large)
    # Four standard errors, of the fit on 11 members and of this check together.
    tolerance = 4 * 0.94 * np.hypot(1 / 0.29, 1 / 0.34) / np.sqrt(cases * regimes)
    assert slope(mean, observed) == pytest.approx(1, abs=tolerance)
    assert ((observed - mean) / std).std() == pytest.approx(1, abs=4 / np.sqrt(cases * regimes))
    # The slope of the plain 11-member mean would damp the larger ensemble too much.
    assert slope(slope(small.mean(1), known) * large.mean(1), observed) > 1 + 2 * tolerance


def test_emos_calibrates_a_real_hindcast():
    hindcast = xr.load_dataset(shared("ensembles/GMAO-GEOS-V2p1.RMM1.nc"), decode_timedelta=False)
    record = xr.load_dataset(shared("ensembles/RMM1.observed.interannual.1974-06.2017-07.nc"))
    starts = hindcast["S"].values.astype("datetime64[D]")
    members = hindcast["RMM1"].transpose("S", "M", "L").values[..., 14:21].mean(-1, keepdims=True)
    daily = record["rmm1"].to_series().dropna()
    observed = np.array([[daily[start + np.arange(14, 21)].mean()] for start in starts])

    mean, std = np.empty((2, *observed.shape))
    for train, test in year_splits(starts, 6):
        fitted = fit_emos(members[train], observed[train], case_weights(starts[train]))
        mean[test], std[test] = predict_emos(fitted, members[test])

    raw = xr.DataArray(members[..., 0], dims=("start", "member"))
    truth = xr.DataArray(observed[:, 0], dims="start")
    assert np.sqrt(((raw.mean("member") - truth) ** 2).mean()) == pytest.approx(0.847, abs=1e-3)
    # The fair score, so that the gain is not merely that of having more than four members.
    before = crps_for_ensemble(raw, truth, "member", method="fair").item()
    after = normal_crps(mean, std, observed).mean()
    ratio = np.sqrt((std**2).mean() / ((mean - observed) ** 2).mean())
    print(f"CRPS {before:.3f} to {after:.3f}; spread over error {ratio:.2f}")
    assert after < before
    assert 0.85 <= ratio <= 1.15
