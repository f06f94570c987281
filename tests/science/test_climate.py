"""Moving cases and forecasts between climates, where the warming is known exactly."""

from dataclasses import replace

import numpy as np
import pytest

from postproc.cases.climate import (
    cases_in_cut_off_climate,
    outcomes_in_cut_off_climate,
    output_in_climate_of_starts,
)
from postproc.cases.inputs import RUN_LEADS
from postproc.cases.table import CaseBasis, build_cases
from postproc.methods.base import Options
from postproc.model.forecast import forecast
from postproc.model.training import train
from postproc.names import QUANTITIES
from postproc.regimes.activity import observed_outcomes
from postproc.regimes.warming import Warming
from tests.memory_world import world_inputs

CUT_OFF = np.datetime64("1989-06-30")
# Five years before the cut-off, heights are 30 m lower.
STARTS = np.arange("1983-07-01", "1985-07-01", dtype="datetime64[D]")


@pytest.fixture(scope="module")
def steady():
    inputs = replace(world_inputs(9), mean_height=None)
    return inputs, CaseBasis.fit(inputs, CUT_OFF)


@pytest.fixture(scope="module")
def rising(steady):
    """The same weather under a rise of 6 m a year, which reaches the same level at the cut-off."""
    inputs, basis = steady
    response = inputs.definition.uniform_rise_response()
    basis = replace(basis, warming=Warming(np.zeros(1), np.full(1, 6.0), np.zeros(()), response))

    def risen(fields, days):
        return inputs.definition.shifted(fields, days, basis.shift_since_cut_off(days))

    runs = (replace(r, values=risen(r.values, r.start + np.arange(RUN_LEADS))) for r in inputs.runs)
    return replace(inputs, analysis=risen(inputs.analysis, inputs.days), runs=tuple(runs)), basis


def test_the_methods_see_no_trace_of_the_warming(steady, rising):
    expected, real = (build_cases(inputs, STARTS, basis) for inputs, basis in (steady, rising))
    moved = cases_in_cut_off_climate(real, rising[1])
    assert abs(real["past"] - expected["past"]).max() > 0.4
    # The state is published, so it stays that of the real fields. No method sees `member_path`.
    for name, values in expected.drop_vars(["state", "member_path"]).items():
        if values.dtype.kind != "f":
            assert (moved[name] == values).mean() > 0.99 or values.isnull().all(), name
        elif any(quantity in name for quantity in QUANTITIES):
            # Counts of members cannot be moved one by one, but their means can.
            before, after = (
                abs((cases[name] - values).mean(set(values.dims) - {"regime"})).max()
                for cases in (real, moved)
            )
            assert after < before / 2 or "variance" in name, name
        else:
            np.testing.assert_allclose(moved[name], values, atol=0.02, err_msg=name)


def test_moved_outcomes_are_counted_again_and_their_means_move_back(steady, rising):
    expected, real = (observed_outcomes(inputs.index, STARTS) for inputs, _ in (steady, rising))
    moved = outcomes_in_cut_off_climate(real, rising[1])
    means = {q: np.broadcast_to(moved[q].mean("start"), moved[q].shape) for q in QUANTITIES}
    back = output_in_climate_of_starts(means, real.assign_coords(year=0, season=0), rising[1])
    for quantity in QUANTITIES:
        assert (moved[quantity] == expected[quantity]).mean() > 0.999
        change = float(abs((real - expected)[quantity].mean("start")).max())
        assert back[quantity].mean("start").values == pytest.approx(
            real[quantity].mean("start").values, abs=change / 2.5
        )


@pytest.fixture(scope="module")
def model(steady):
    return train(steady[0], CUT_OFF, Options(methods=("ensemble",))).model


def test_the_raw_ensemble_is_still_its_members_counted(model, rising):
    inputs, basis = rising
    starts = np.array([run.start for run in inputs.runs[100:110]])
    cases = build_cases(inputs, starts, basis)
    table = forecast(replace(model, basis=basis), cases)["forecast"].sel({"method": "ensemble"})
    for quantity in ("share_active", "dominant"):
        counted = cases[f"ensemble_{quantity}"].values
        assert table.sel(quantity=quantity).values == pytest.approx(counted, abs=1e-9)
