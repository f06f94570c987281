"""A model counts from its first run. `benchmarks/first_day.py` measures this more closely."""

import pytest

from postproc.learning import genetic
from postproc.learning.exact_weights import exact_weights
from postproc.methods.base import Options
from postproc.model.coverage import RunCoverage
from postproc.trajectories.generation import PathModel
from tests.skill.first_day import FirstDay


@pytest.fixture(scope="module")
def trial():
    return FirstDay(trained_years=8, scored_years=5)


@pytest.fixture(scope="module")
def model(trial):
    """Trained before the ensemble was added."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(genetic, "evolve_weights", lambda gram, **_: exact_weights(gram))
        return trial.train([], Options(methods=("ridge", "ensemble"), folds=2))


@pytest.mark.parametrize("bias_metres", [0, -25])
def test_with_no_reforecasts_week_2_gains_and_week_3_loses_nothing(trial, model, bias_metres):
    table = trial.forecast(model, trial.later(bias_metres=bias_metres)[::2])
    assert table["assumed"].sel({"method": "ensemble"}).all()
    assert trial.gain(table, 2)[0] > 0.1 and trial.gain(table, 3)[0] > 0


def test_it_steers_the_days_that_the_headline_does_not_cover(trial, model):
    paths = PathModel.from_record(trial.world, model.basis)
    assert trial.daily_gains(model, paths, trial.later(bias_metres=-25)[::70])[0] > 0.3


def test_a_quick_archive_is_no_guide_to_larger_or_uncorrected_runs(trial, model):
    quick = trial.quick_archive(6)
    coverage = RunCoverage.of(trial.cases(model, quick))

    def is_usual(month, members):
        cases = trial.cases(model, trial.later([month], members=members)[:1], quick)
        return coverage.is_usual(cases).item(), coverage.can_calibrate(cases).item()

    assert is_usual(1, 3) == (True, True)
    assert is_usual(1, 21) == is_usual(11, 3) == (False, False)
