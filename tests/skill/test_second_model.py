"""One simulated world. `python -m benchmarks second_model` measures more, with every method."""

import pytest

from postproc.methods.base import Options
from tests.skill.second_model import second_model_gains, two_model_trial


@pytest.mark.slow
def test_the_blend_gains_at_least_half_of_what_a_plain_regression_gains():
    options = Options(methods=("ensemble", "calibrated_ensemble", "regression_all"))
    gains = second_model_gains(*two_model_trial(20, 4, seed=1, error=0.3), options)
    assert gains["blend"] > gains["plain"] / 2 > 0.001, gains
