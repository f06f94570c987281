import numpy as np
import pytest

from postproc.learning.multi_model import fit_covariance, fit_model_weights, impute, weighted_mean


def forecasts_of_a_signal(errors, cases=40_000):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=cases)
    forecasts = signal[:, None] + rng.normal(size=(cases, len(errors))) * errors
    return forecasts, signal + rng.normal(size=cases)


@pytest.mark.parametrize("given", [[0], [1, 2], [0, 2]])
def test_one_fit_with_imputation_equals_a_fit_on_each_subset(given):
    forecasts, observed = forecasts_of_a_signal([0.5, 1, 2], 500)
    slopes = np.linalg.lstsq(forecasts, observed)[0]
    lacking = np.where(np.isin(range(3), given), forecasts, np.nan)
    refitted = forecasts[:, given] @ np.linalg.lstsq(forecasts[:, given], observed)[0]
    assert impute(lacking, fit_covariance(forecasts)) @ slopes == pytest.approx(refitted, abs=1e-6)


def test_models_that_never_meet_say_nothing_of_each_other():
    forecasts, _ = forecasts_of_a_signal([1, 1], 1000)
    forecasts[:500, 0] = forecasts[500:, 1] = np.nan
    filled = impute(np.array([[2, np.nan], [np.nan, np.nan]]), fit_covariance(forecasts))
    np.testing.assert_allclose(filled, [[2, 0], [np.nan, np.nan]], atol=1e-9)


def test_weights_are_equal_without_evidence_and_follow_skill_with_it():
    forecasts, observed = forecasts_of_a_signal([0.5, 1])

    def weights(count):
        return fit_model_weights(forecasts[None], observed[None], np.full(len(observed), count))

    assert weights(1e-7) == pytest.approx([0.5, 0.5], abs=0.01)
    # The best weights are in inverse proportion to the errors' variances.
    assert weights(1) == pytest.approx([0.8, 0.2], abs=0.04)


def test_the_weighted_mean_is_of_the_models_that_are_there():
    values = np.array([[1, 5, 9], [np.nan, 5, 9], [np.nan, np.nan, 9], [np.nan] * 3])
    found = weighted_mean(values, np.array([0.75, 0.25, 0]))
    np.testing.assert_allclose(found, [2, 5, 9, np.nan], atol=1e-6)
