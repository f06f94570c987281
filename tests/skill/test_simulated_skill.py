"""Simulated worlds show that the machinery works. They are no evidence of real skill."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from postproc.cases.table import build_cases
from postproc.methods import available_methods
from postproc.methods.base import Options
from postproc.model.forecast import Model, forecast, forecast_starts
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from tests.memory_world import FIRST_DAY, world_inputs


class Trial:
    """Trained on the first years, and scored on twenty unseen winters."""

    def __init__(self, years, **world):
        self.inputs = world_inputs(years + 20, **world)
        cut_off = np.datetime64(f"{FIRST_DAY.year + years}-06-30")
        self.model = train(self.inputs, cut_off, Options(network_seeds=1)).model
        # Taken now, since forecasting adds any weights that the model lacks.
        self.released = self.model.to_arrays()
        self.starts = np.array([run.start for run in self.inputs.runs if run.start > cut_off])
        self.table = forecast_starts(self.model, self.inputs, self.starts)
        self.outcomes = observed_outcomes(self.inputs.index, self.starts)
        shares = self.table["forecast"].sel(quantity="share_active", week=3)
        self.errors = (shares - self.outcomes["share_active"].sel(week=3)) ** 2

    def skill(self, reference, by=()):
        """The blend's skill, and its standard error over winters."""
        pair = self.errors.sel({"method": ["blend", reference]}).groupby("year").mean()
        errors, reference_errors = pair.transpose("method", ...).mean(list({"regime"} - set(by)))
        gains = (reference_errors - errors) / reference_errors.mean("year")
        print(reference, gains.mean("year").values.round(3))
        return gains.mean("year"), gains.std("year", ddof=1) / np.sqrt(gains.sizes["year"])


@pytest.fixture(scope="module")
def trial():
    return Trial(20)


def test_the_blend_beats_climatology_by_a_few_per_cent(trial):
    skill, error = trial.skill("climatology")
    assert 2 * error < skill < 0.15


def test_the_blend_gains_three_per_cent_over_the_raw_ensemble_for_every_regime(trial):
    assert (trial.skill("ensemble", by=["regime"])[0] >= 0.03).all()


def test_the_blend_is_no_worse_than_the_calibrated_ensemble(trial):
    skill, error = trial.skill("calibrated_ensemble")
    assert skill > -2 * error


def test_every_method_gives_three_coherent_quantities(trial):
    drivers = ("qbo", "ao", "aao", "enso", "sst")
    expected = [name for name in available_methods() if name.split("_")[0] not in drivers]
    assert trial.table["method"].values.tolist() == [*expected, "blend"]
    values = trial.table["forecast"].isel(start=trial.table["start"].dt.month == 1)
    mean, share, dominant = values.transpose("quantity", ...)
    assert ((values >= 0) & (values <= 1)).all()
    assert dominant.sum("regime").values == pytest.approx(1)
    assert (share >= mean / 7 - 1e-12).all()


@pytest.mark.parametrize("quantity", ["mean_active", "dominant"])
def test_the_headlines_probabilities_are_calibrated(trial, quantity):
    chance = trial.table["forecast"].sel({"method": "blend", "quantity": quantity, "week": 3})
    miss = trial.outcomes[quantity].sel(week=3) - chance
    for part in (chance < chance.quantile(0.25), chance > chance.quantile(0.75)):
        by_winter = miss.where(part).groupby("year").mean(["start", "regime"])
        # The fit's own years add about as much sampling error as the scored ones.
        error = np.sqrt(2) * by_winter.std(ddof=1) / np.sqrt(len(by_winter))
        assert abs(by_winter.mean()) < 3 * error


def case_without(trial, missing):
    start, inputs = trial.starts[20:21], trial.inputs
    stale = inputs.days > start - 20
    inputs = {
        "nothing": inputs,
        "runs": replace(inputs, runs=()),
        "vortex": replace(inputs, drivers={n: s for n, s in inputs.drivers.items() if n != "spv"}),
        "drivers": replace(inputs, drivers={}),
        "analysis": replace(inputs, analysis=np.where(stale[:, None], np.nan, inputs.analysis)),
    }[missing]
    return build_cases(inputs, start, trial.model.basis)


@pytest.mark.parametrize(
    ("missing", "gone", "stored"),
    [
        ("runs", "calibrated_ensemble", True),
        ("vortex", "spv_climatology", True),
        ("analysis", "markov", True),
        ("drivers", "spv_climatology", False),
    ],
)
def test_weights_exist_for_each_missing_input(trial, missing, gone, stored):
    """The release holds them for any one input. For several at once they are found on the day."""
    model = Model.from_arrays(trial.released)
    ready = set(model.blend.solved)
    table = forecast(model, case_without(trial, missing))
    assert (set(model.blend.solved) == ready) == stored
    assert table["forecast"].sel({"method": gone}).isnull().all()
    assert (table["weight"].sel({"method": gone}) == 0).all()
    assert table["weight"].sum("method").values == pytest.approx(1)
    assert table["forecast"].sel({"method": "blend"}).notnull().all()


def test_forecasting_imports_neither_torch_nor_numba(trial, tmp_path):
    """They take seconds to load. A new process runs every method, the networks too."""
    cases = [case_without(trial, missing) for missing in ("nothing", "runs")]
    (tmp_path / "release").write_bytes(pickle.dumps((trial.released, cases)))
    program = """
import pathlib, pickle, sys
import flows.issue
from postproc.model.forecast import Model, forecast
arrays, cases = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
for case in cases:
    table = forecast(Model.from_arrays(arrays), case)
    assert table["forecast"].sel({"method": "network"}).notnull().all()
print(sorted({"torch", "numba"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program, tmp_path / "release"]
    assert subprocess.check_output(command, text=True).strip() == "[]"


def test_with_nothing_to_predict_there_is_no_skill():
    skill, error = Trial(10, predictable=False).skill("climatology")
    assert abs(skill) < 3 * error
