"""Calibration, on forecasts whose faults are known."""

import numpy as np
import pytest
import xarray as xr
from scipy.special import expit, logit

from postproc.model.calibration import calibrate, fit_calibration
from postproc.names import QUANTITIES
from tests.science.tables import spaced_starts, weekly

STARTS = spaced_starts(4000)
RANDOM = np.random.default_rng(0)
ANOMALY = weekly(RANDOM.uniform(-0.1, 0.1, (len(STARTS), 3, 7)), STARTS)
CLIMATOLOGY = xr.Dataset(dict.fromkeys(QUANTITIES, weekly(1 / 7, STARTS)))
OUTPUT = xr.Dataset({"share_active": 1 / 7 + ANOMALY})
WINTER = ANOMALY["season"] == 0


def outcomes(share, mean_active=1 / 7, dominant=1 / 7):
    values = {"share_active": share, "mean_active": mean_active, "dominant": dominant}
    return xr.Dataset({quantity: 0 * ANOMALY + x for quantity, x in values.items()})


def calibrated(observed, output=OUTPUT, *, shrunk=True):
    fitted = fit_calibration(output, CLIMATOLOGY, observed, shrunk=shrunk)
    return calibrate(fitted, output, CLIMATOLOGY).to_dataset("quantity")


def test_each_season_and_week_keeps_its_own_share_of_the_anomaly():
    true_slope = xr.DataArray([[0.8, 0.5, 0.2], [1.4, 0.3, -0.5]], dims=("by_season", "week"))
    true_slope = true_slope.isel(by_season=ANOMALY["season"])
    share = calibrated(outcomes(1 / 7 + true_slope * ANOMALY))["share_active"]
    assert share.values == pytest.approx((1 / 7 + ANOMALY * true_slope.clip(0, 1)).values)


def test_a_method_that_is_not_shrunk_keeps_its_share():
    share = calibrated(outcomes(1 / 7), shrunk=False)["share_active"]
    assert share.values == pytest.approx(OUTPUT["share_active"].values)


def test_starts_of_one_week_count_as_one_case():
    # Twenty lone starts on which the forecast is right, and five in a row on which it is not.
    starts = np.r_[
        np.arange("1980", "2000", dtype="datetime64[Y]"), np.datetime64("2001-01-01") + np.arange(5)
    ]
    output = xr.Dataset(dict.fromkeys(QUANTITIES, weekly(0.3, starts)))
    climatology = output - 0.1
    observed = climatology + weekly(0.1 * (np.arange(25) < 20)[:, None, None], starts)
    fitted = fit_calibration(output, climatology, observed, shrunk=True)
    assert calibrate(fitted, output, climatology).values == pytest.approx(0.2 + 0.1 * 20 / 21)


def test_a_season_without_out_of_fold_forecasts_gets_no_forecast():
    observed = outcomes(OUTPUT["share_active"])
    fitted = fit_calibration(OUTPUT.where(WINTER), CLIMATOLOGY, observed, shrunk=True)
    assert (calibrate(fitted, OUTPUT, CLIMATOLOGY).notnull() == WINTER).all()


def test_the_missing_quantities_are_mapped_from_the_share():
    share = OUTPUT["share_active"]
    mean_active = expit(1.2 * logit(share) - 0.1)
    dominant = share**0.8 / (share**0.8).sum("regime")
    forecast = calibrated(outcomes(share, mean_active, dominant))
    assert forecast["mean_active"].values == pytest.approx(mean_active.values, abs=0.004)
    assert forecast["dominant"].values == pytest.approx(dominant.values, abs=0.004)
    assert forecast["dominant"].sum("regime").values == pytest.approx(1)


def test_an_active_week_needs_an_active_day():
    output = outcomes(0.01, mean_active=0.5)
    assert calibrated(output, output, shrunk=False)["mean_active"].values == pytest.approx(0.07)
