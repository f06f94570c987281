from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.calendar import DAY, as_days, values_on
from postproc.cases.basis import CaseBasis
from postproc.cases.bias import ModelClimate
from postproc.cases.delays import Delays, Protocol
from postproc.cases.inputs import VORTEX
from postproc.cases.table import build_cases, present
from postproc.evaluation.nested import train_without
from postproc.methods.base import Options
from postproc.model.training import train
from tests.memory_world import series, world_inputs

START = np.datetime64("1989-01-16")
CUT_OFF = np.datetime64("1988-02-15")
LINEAR = ("mjo_climatology", "markov", "ensemble", "calibrated_ensemble", "regression_all")


@pytest.fixture(scope="module")
def inputs():
    return world_inputs(9)


@pytest.fixture(scope="module")
def basis(inputs):
    return CaseBasis.fit(inputs, CUT_OFF)


def case_of(inputs, basis):
    return build_cases(inputs, np.array([START]), basis)


def scrambled(inputs, analysis, drivers, runs):
    """Other values on the days that each of the three tests picks."""
    return replace(
        inputs,
        analysis=np.where(analysis(inputs.days)[:, None], inputs.analysis[::-1], inputs.analysis),
        drivers={
            name: own.where(xr.DataArray(~drivers(name, as_days(own["day"])), dims="day"), own + 3)
            for name, own in inputs.drivers.items()
        },
        runs=tuple(replace(r, values=-r.values) if runs(r.start) else r for r in inputs.runs),
    )


def test_a_case_is_blind_to_all_that_was_not_yet_published(inputs, basis):
    lags = {"mjo": 2, "spv": 4, "nao": 1}

    def altered(slack):
        return scrambled(
            inputs,
            lambda days: days > START - 4 - slack,
            lambda name, days: days > START - lags[name],
            lambda start: start > START,
        )

    case = case_of(inputs, basis)
    xr.testing.assert_identical(case, case_of(altered(slack=0), basis))
    assert not case["recent"].equals(case_of(altered(slack=1), basis)["recent"])


def same_arrays(first, second):
    np.testing.assert_equal(first.model.to_arrays(), second.model.to_arrays())


def test_training_with_an_ensemble_is_blind_past_its_cut_off(inputs):
    def late(days):
        return days > CUT_OFF

    other = scrambled(inputs, late, lambda name, days: late(days), late)
    same_arrays(*(train(own, CUT_OFF, Options(methods=LINEAR)) for own in (inputs, other)))


def test_altering_an_outer_folds_years_changes_nothing_that_is_fitted(inputs):
    def held_out(days):
        # The year, and all that its last start's week 4 is made of.
        return (days >= np.datetime64("1983-07-01")) & (days <= np.datetime64("1984-06-30") + 38)

    other = scrambled(inputs, held_out, lambda name, days: held_out(days), held_out)
    options = Options(methods=LINEAR)
    same_arrays(*(train_without(own, np.array([1984]), options) for own in (inputs, other)))


@pytest.mark.parametrize(
    ("driver", "index", "cadence", "newest"),
    [
        ("mjo", "romi", "daily", "1989-01-10"),
        ("mjo", "rmm", "daily", "1989-01-14"),
        ("spv", "table", "daily", "1989-01-12"),
        ("ao", "cpc", "daily", "1989-01-15"),
        ("enso", "nino34", "weekly", "1989-01-11"),
        ("qbo", "u50", "monthly", "1988-11-01"),
    ],
)
def test_each_driver_has_its_delay(inputs, basis, driver, index, cadence, newest):
    spacing = {"daily": "D", "weekly": "W-WED", "monthly": "MS"}[cadence]
    days = as_days(pd.date_range("1985-01-01", "1989-06-30", freq=spacing))
    values = np.ones((len(days), 2) if driver == "mjo" else len(days))
    own = replace(inputs, drivers={driver: series(days, values, index, cadence)}, runs=())
    case = case_of(own, replace(basis, delays=Delays().with_drivers(own.drivers)))
    assert str(as_days(case[f"{driver}_day"])[0]) == newest


def test_a_release_stores_every_drivers_delay(inputs):
    wind = inputs.drivers["spv"].assign_attrs(index="analysed-wind")
    late = replace(inputs, drivers=inputs.drivers | {"spv": wind}, delays=Delays(9, {}, {"nao": 3}))
    stored = CaseBasis.from_arrays(CaseBasis.fit(late, CUT_OFF).to_arrays())
    assert stored.delays.drivers == {"mjo": 2, "spv": 9, "nao": 3}


@pytest.mark.parametrize("kept", [slice(None, "1988-12-31"), slice("1989-02-01", None)])
def test_a_driver_that_has_stopped_or_not_begun_is_absent(inputs, basis, kept):
    own = replace(inputs, drivers={"mjo": inputs.drivers["mjo"].sel(day=kept)})
    assert not present(case_of(own, basis), "mjo").any()


def test_the_bias_is_by_lead_and_from_the_lopsided_window(inputs):
    drift = np.arange(47)[:, None]

    def biased(run):
        truth = values_on(inputs.analysis, inputs.days[0], run.start + np.arange(47))
        offset = (run.start - START + 182 * DAY).astype(int) % 365.25 - 182
        values = run.values.copy()
        values[..., :VORTEX] = truth + drift + (0 if -47 <= offset <= 16 else 1000)
        return replace(run, values=values)

    own = replace(inputs, runs=tuple(map(biased, inputs.runs)))
    climate = ModelClimate(own, "ensemble", cut_off=CUT_OFF, protocol=Protocol.OPERATIONAL)
    (bias,) = climate.biases([run for run in own.runs if run.start == START])
    assert bias.values[:, :VORTEX] == pytest.approx(drift * np.ones(VORTEX), abs=1e-3)


def test_the_papers_protocol_sees_the_future_and_cannot_be_released(inputs):
    basis = CaseBasis.fit(inputs, CUT_OFF, Protocol.PAPER)
    newest = case_of(inputs, basis)["recent"].sel(window=1).values[0]
    centred = inputs.index.sel(day=START).values - basis.shift_since_cut_off(START)
    assert newest == pytest.approx(centred, abs=1e-5)
    with pytest.raises(ValueError, match="cannot be released"):
        basis.to_arrays()
