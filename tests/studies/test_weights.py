from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from postproc.learning.exact_weights import exact_weights
from postproc.learning.genetic import PAPER, evolve_weights
from postproc.studies.hindcasts import samples
from postproc.studies.weights import (
    correlation_p_value,
    held_out,
    improvement_p_value,
    member_weights,
)
from tests.studies.synthetic import binomial_bound, hindcast, winter_starts

STARTS = winter_starts(years=33, dates=1)


def ensemble(noise, places, skill=1):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(33, 1, places))
    forecast = skill * signal + np.array(noise)[:, None] * rng.normal(size=(33, len(noise), places))
    return hindcast(forecast, signal[:, 0] + rng.normal(0, 0.3, (33, places)), STARTS)


def test_both_significance_tests_give_the_worked_values():
    assert correlation_p_value(np.array(0.291316), 33) == pytest.approx(0.1, abs=1e-6)
    found = improvement_p_value(np.array(0.39), np.array(0.06), np.array([0.8, 0]), 33)
    assert found == pytest.approx([0.000766, 0.090149], abs=1e-6)


@pytest.mark.parametrize(
    "solve", [exact_weights, partial(evolve_weights, settings=replace(PAPER, generations=60))]
)
def test_weights_gain_when_members_differ_and_not_when_they_are_exchangeable(solve):
    different = member_weights(ensemble([0.3] * 3 + [3] * 5, 10), solve)
    assert (different["gain_low"] > 0).all()
    assert different["weight"].isel(member=slice(3)).sum("member").mean() > 0.7
    assert (member_weights(ensemble([1.5] * 8, 10), solve)["gain"] < 0).all()


def test_a_shared_trend_is_not_skill():
    data = ensemble([1] * 4, 100, skill=0)
    result = member_weights(data + 0.5 * data["start"].dt.year, exact_weights).isel(validation=0)
    assert (result["plain_p"] <= 0.1).sum() <= binomial_bound(100, 0.1)


def test_a_years_observation_does_not_reach_its_own_forecast():
    ((_, sample),) = samples(ensemble([1] * 5, 3))
    before = held_out(sample, np.arange(33), exact_weights)
    sample.observed[7] += 50
    after = held_out(sample, np.arange(33), exact_weights)
    np.testing.assert_allclose(after[:2, 7], before[:2, 7])
    np.testing.assert_allclose(after[2, 7], before[2, 7] + 50)
    assert not np.allclose(after[0, 8], before[0, 8])
