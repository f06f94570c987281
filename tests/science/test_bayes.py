import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from postproc.bayes.ensemble import (
    filter_members,
    informed_transition,
    shrink_mean,
    update_transition,
)
from postproc.bayes.filter import RegimeFilter, normalise

STICKY = np.full((3, 3), 0.1) + 0.7 * np.eye(3)


def test_the_prior_can_outweigh_the_nearer_regime():
    two = RegimeFilter(
        frequency=np.array([0.5, 0.5]),
        transition=np.array([[0.8, 0.2], [0.3, 0.7]]),
        mean=np.array([[1.0, 2.0], [2.0, 1.0]]),
        covariance=np.array([0.25 * np.eye(2)] * 2),
    )
    days = np.array([[1.6, 1.4], [np.nan, np.nan]])
    assert np.exp(two.log_likelihood(days[0])) == pytest.approx([0.150833, 0.335685], abs=1e-6)
    first, missing = two.run(days, yesterday=np.array([0.9, 0.1]))
    assert first == pytest.approx([0.574103, 0.425897], abs=1e-6)
    assert missing == pytest.approx(first @ two.transition)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.integers(7, size=300), 5)
    distances = 1.5 - 0.5 * np.eye(7)[labels] + rng.normal(0, 0.25, (len(labels), 7))
    return RegimeFilter.fit(distances), distances


def test_the_filter_agrees_with_hmmlearn(fitted):
    ours, distances = fitted
    peer = GaussianHMM(7, covariance_type="full")
    peer.startprob_, peer.transmat_ = ours.frequency, ours.transition
    peer.means_, peer.covars_ = ours.mean, ours.covariance
    posteriors = ours.run(distances)
    # On a series' last day, the smoothed posterior is the forward pass's.
    for day in (0, 1, 17, 400, len(distances) - 1):
        assert posteriors[day] == pytest.approx(peer.predict_proba(distances[: day + 1])[-1])


def test_without_the_update_members_are_filtered_one_by_one(fitted):
    ours, distances = fitted
    members = distances[:60].reshape(3, 20, 7)
    evidence = np.concatenate([ours.evidence(members), np.full((1, 20, 7), np.nan)])
    mean = filter_members(
        ours.frequency[None], evidence[None], ours.transition, ours.frequency, update=False
    )
    assert mean[0] == pytest.approx(np.mean([ours.run(own) for own in members], axis=0), abs=1e-8)


def test_the_ensemble_updates_the_transition_matrix():
    mean = np.array([0.5, 0.3, 0.2])
    expected = [[0.9, 0.05, 0.05], [0.116667, 0.766667, 0.116667], [0.2, 0.2, 0.6]]
    assert update_transition(STICKY, mean) == pytest.approx(np.array(expected), abs=1e-6)
    lopsided = np.vstack([[0.8, 0.18, 0.02], STICKY[1:]])
    assert update_transition(lopsided, mean)[0] == pytest.approx([0.9, 0.1, 0])
    assert update_transition(STICKY, np.array([0.6, 0.4, 0]))[2] == pytest.approx([0.5, 0.5, 0])


@given(arrays(float, (8, 7), elements=st.floats(1e-3, 1)))
def test_an_updated_matrix_is_still_stochastic(weights):
    updated = update_transition(normalise(weights[:7]), normalise(weights[7]))
    assert (updated >= 0).all()
    assert updated.sum(axis=1) == pytest.approx(1)


def test_only_small_ensembles_are_shrunk():
    mean, usual = np.array([1.0, 0.0]), np.array([0.5, 0.5])
    assert shrink_mean(mean, 11, usual)[0] == pytest.approx((11 + 12.685 / 2) / 23.685, abs=1e-4)
    assert shrink_mean(mean, 101, usual).tolist() == [1, 0]


def test_a_driver_informs_the_transitions():
    row = informed_transition(np.array([16, 2, 2]), np.array([0.7, 0.2, 0.1]), 20)
    assert row == pytest.approx([0.75, 0.15, 0.10])
