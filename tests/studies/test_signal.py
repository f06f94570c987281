import numpy as np
import pytest

from postproc.errors import InputError
from postproc.studies.signal import (
    anomaly_statistics,
    members_needed,
    signal_and_noise,
    signal_variance,
)
from tests.studies.synthetic import binomial_bound, hindcast, winter_starts

STARTS = winter_starts(years=40, dates=5)
TRIALS = 300


def planted(seed, signal, members=11):
    """A signal of this variance, and noise of variance 1, independently in every series."""
    rng = np.random.default_rng(seed)
    truth = np.sqrt(signal) * rng.normal(size=(len(STARTS), 1, TRIALS))
    forecast = truth + rng.normal(size=(len(STARTS), members, TRIALS))
    return rng, forecast, truth[:, 0] + rng.normal(size=(len(STARTS), TRIALS))


def misses(result, name, truth):
    return int(((result[f"{name}_low"] > truth) | (result[f"{name}_high"] < truth)).sum())


# Percentile intervals from 40 years cover a few points less than their 90%.
ALLOWED = binomial_bound(TRIALS, 0.14)


def test_the_worked_example():
    members = np.array([[2, 1, 0], [-2, 0, -1], [1, -1, 3], [-1, 0, -2]], dtype=float)[..., None]
    found = anomaly_statistics(members, np.array([[1.0], [-2], [0], [1]]))
    expected = {
        "mean_variance": 1,
        "spread_variance": 1.166667,
        "signal_to_noise": 0.857143,
        "skill": 0.408248,
        "perfect_skill_ratio": 0.576461,
        "perfect_skill_members": 0.285433,
        "signal_variance": 0.416667,
    }
    assert {name: found[name].item() for name in expected} == pytest.approx(expected, abs=1e-6)
    assert signal_variance(1, -0.5, 11) == pytest.approx(1.15)
    np.testing.assert_array_equal(
        members_needed(np.array([1.15 / 20, 0, -0.1])), [33, np.nan, np.nan]
    )


def test_a_planted_signal_and_member_count_lie_within_their_intervals():
    _, forecast, observed = planted(0, signal=0.125)
    result = signal_and_noise(hindcast(forecast, observed, STARTS))
    assert misses(result, "signal_variance", 0.125) <= ALLOWED
    assert misses(result, "members_needed", 16) <= ALLOWED
    assert misses(result, "spread_error_correlation", 0) <= ALLOWED
    assert result["members_needed"].median() == pytest.approx(16, abs=2)


def test_noise_has_no_signal_whatever_its_bias_and_seasonal_cycle():
    _, forecast, observed = planted(1, signal=0)
    cycle = 1e5 + 30 * np.cos(2 * np.pi * STARTS.astype("datetime64[D]").astype(float) / 365.25)
    result = signal_and_noise(
        hindcast(forecast + 7 + cycle[:, None, None], observed + cycle[:, None], STARTS)
    )
    assert result["perfect_skill_ratio"].mean() == pytest.approx(0.218218, abs=0.01)
    assert misses(result, "skill", 0) <= ALLOWED
    assert result["bias"].mean() == pytest.approx(7, abs=0.02)


def test_an_experiments_added_signal_is_recovered_with_other_members():
    rng, experiment, observed = planted(2, signal=0.25, members=15)
    control = rng.normal(0, np.sqrt(1.25), (len(STARTS), 11, TRIALS))
    result = signal_and_noise(hindcast(control, observed, STARTS, experiment), by_year=False)
    assert misses(result, "teleconnection_variance", 0.25) <= ALLOWED
    assert result["teleconnection_members_needed"].median() == pytest.approx(8, abs=1)
    assert (result["skill_change_low"] > 0).mean() > 0.9


def test_an_experiment_that_is_the_control_changes_nothing():
    _, forecast, observed = planted(3, signal=0.2)
    result = signal_and_noise(
        hindcast(forecast[..., :3], observed[:, :3], STARTS, forecast[..., :3])
    )
    for name in ("skill_change_low", "skill_change_high", "teleconnection_variance_high"):
        np.testing.assert_allclose(result[name], 0, atol=1e-12)
    assert result["teleconnection_members_needed"].isnull().all()


def test_spread_that_does_predict_error_is_seen():
    rng = np.random.default_rng(4)
    values = rng.choice([0.3, 2], (len(STARTS), 1, 1)) * rng.normal(size=(len(STARTS), 12, 1))
    result = signal_and_noise(hindcast(values[:, 1:], values[:, 0], STARTS))
    assert result["spread_error_correlation_low"] > 0.2


def test_gaps_cost_only_their_own_start_member_or_place():
    _, forecast, observed = planted(5, signal=0.2)
    forecast, observed = forecast[..., :4], observed[:, :4]
    whole = signal_and_noise(hindcast(forecast[1:, :-1], observed[1:], STARTS[1:]))
    forecast[:100, -1], observed[0], observed[:, 3] = np.nan, np.nan, np.nan
    gappy = signal_and_noise(hindcast(forecast, observed, STARTS))
    np.testing.assert_allclose(gappy["skill"][0], [*whole["skill"].values[0, :3], np.nan])


@pytest.mark.parametrize(
    ("starts", "members", "message"),
    [
        (slice(4), [0, 1], "Too few cases: 4 starts"),
        ([0, 6, 12, 18, 24, 25], [0, 1], "cannot give a climatology"),
        (slice(None), [0], "single member"),
        (slice(None), [0, 0], "single member"),
    ],
)
def test_thin_samples_are_refused(starts, members, message):
    _, forecast, observed = planted(6, signal=0.2)
    with pytest.raises(InputError, match=message):
        signal_and_noise(hindcast(forecast[starts][:, members], observed[starts], STARTS[starts]))
