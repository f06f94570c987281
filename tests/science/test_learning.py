from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import multivariate_normal

from postproc.cases.drivers import mjo_phase
from postproc.learning.lim import daily_dynamics, noise_paths
from postproc.learning.logistic import apply_map, fit_map
from postproc.learning.ridge import PLAUSIBLE_SHARES, bayesian_ridge
from postproc.learning.selection import select_stepwise
from postproc.methods.conditioned import nearest_values, similar_mjo


def test_the_scalar_linear_inverse_model():
    daily, noise = daily_dynamics(np.array([[1.0]]), np.array([[0.5]]), 5)
    assert (daily.item(), noise.item()) == pytest.approx((0.870551, 0.242142), abs=1e-6)
    assert 2 * daily.item() ** 18 == pytest.approx(0.164938, abs=1e-6)
    paths = noise_paths(daily, noise, members=20_000, days=19, seed=0)
    assert paths[:, 18].var() == pytest.approx(0.993199, abs=4 * np.sqrt(2 / 10_000))


def test_an_unstable_linear_model_is_refused():
    assert daily_dynamics(np.array([[1.0]]), np.array([[1.1]]), 5) is None


def polar(*points):
    angle, amplitude = np.array(points).T
    return (amplitude * [np.cos(np.deg2rad(angle)), np.sin(np.deg2rad(angle))]).T


def test_the_sliding_mjo_arc_wraps_round():
    pool = polar((160, 1.5), (-175, 1.2), (140, 2), (175, 0.8))
    active, inactive = similar_mjo(polar((170, 1.3), (170, 0.5)), pool)
    assert np.array([3 / 7, 5 / 7, 0, 1])[active].mean() == pytest.approx(4 / 7)
    assert inactive.tolist() == [False, False, False, True]
    assert mjo_phase(np.array([1.2, -0.9])) == 4


def test_a_scalar_driver_takes_the_nearest_five_per_cent():
    pool = np.random.default_rng(0).normal(size=3640)
    (chosen,) = nearest_values(np.array([0.3]), pool, np.ones((1, 3640), dtype=bool))
    assert chosen.sum() == 182
    assert np.abs(pool[chosen] - 0.3).max() < np.abs(pool[~chosen] - 0.3).min()


def test_selection_keeps_the_best_prefix_and_stops_two_steps_after_it():
    errors, sizes = (0.080, 0.076, 0.077, 0.075, 0.078, 0.079, 0.001), []

    def score(problems, sets):
        sizes.append(sets.shape[-1])
        return errors[sets.shape[-1] - 1] + 1e-6 * sets[..., -1]

    assert select_stepwise(score, problems=1, candidates=12) == [[0, 1, 2, 3]]
    assert sizes == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("groups", ["aaaaaa", "abbbcc", "cabcba"])
def test_the_bayesian_ridge_equals_its_slow_twin(groups):
    rng = np.random.default_rng(0)
    predictors = rng.normal(size=(120, 6))
    target = 0.3 * predictors[:, 0] + rng.normal(size=120)
    names, slopes, evidence = sorted(set(groups)), [], []
    for shares in product(PLAUSIBLE_SHARES, repeat=len(names)):
        prior = np.diag([shares[names.index(g)] / groups.count(g) for g in groups])
        covariance = predictors @ prior @ predictors.T + np.eye(120)
        slopes.append(prior @ predictors.T @ np.linalg.solve(covariance, target))
        evidence.append(multivariate_normal(cov=covariance).logpdf(target))
    fast = bayesian_ridge(predictors, target, np.ones(120), list(groups))
    assert fast == pytest.approx(softmax(evidence) @ np.array(slopes))


def test_the_logistic_map_recovers_a_planted_relation():
    rng = np.random.default_rng(0)
    share = rng.uniform(0.03, 0.5, (20_000, 7))
    true = expit(1.2 * logit(share) - 0.1)
    fitted = fit_map(share, rng.random(share.shape) < true, np.ones(20_000), exclusive=False)
    assert apply_map(fitted, share, exclusive=False) == pytest.approx(true, abs=0.02)
    assert apply_map(fitted, share, exclusive=True).sum(axis=1) == pytest.approx(1)
