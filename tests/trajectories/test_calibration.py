"""Daily calibration, on toy ensembles whose right answer is known."""

import numpy as np
import pytest

from postproc.trajectories.calibration import Calibration, Summary, continued
from postproc.trajectories.paths import LEADS

STARTS, LEAD = 600, 10


def flat(values, days=30):
    """The same (..., regime) values on each day of a run, continued after its end."""
    return continued(np.repeat(values[..., None, :], days, axis=-2))


class Toy:
    """The outcome is two signals and noise. Each model doubles one, with too little spread."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.signals = dict(zip("ab", self.random.normal(0, 0.5, (2, STARTS, 7)), strict=True))
        self.noise_std = self.random.choice([0.4, 0.9], (STARTS, 7))
        self.observed = sum(self.signals.values()) + self.random.normal(0, self.noise_std)

    def members(self, model, size, rows=slice(None)):
        signal, std = self.signals[model][rows, None], 0.5 * self.noise_std[rows, None]
        return flat(2 * signal + std * self.random.normal(size=(len(signal), size, 7)))

    def fit(self, **absent):
        members = {model: self.members(model, 11) for model in self.signals}
        for model, rows in absent.items():
            members[model][rows] = np.nan
        observed = flat(self.observed, len(LEADS))
        summaries = {model: Summary.of(values) for model, values in members.items()}
        return Calibration.fit(observed, 0 * observed, summaries, np.ones(STARTS))

    def forecast(self, calibration, models, row):
        statistical = flat(self.random.normal(size=(500, 7)), len(LEADS)).swapaxes(0, 1)
        statistical = np.concatenate([statistical, -statistical], axis=1)
        members = {model: self.members(model, 51, [row])[0] for model in models}
        return calibration.apply(statistical, members, self.random)


@pytest.fixture(scope="module")
def toy():
    return Toy()


@pytest.mark.parametrize("models", ["a", "b", "ab"])
def test_each_set_of_models_gives_the_signal_that_it_knows(toy, models):
    calibration = toy.fit(b=slice(200))
    for row in range(3):
        mean = toy.forecast(calibration, models, row)[LEAD].mean(axis=0)
        np.testing.assert_allclose(mean, sum(toy.signals[m][row] for m in models), atol=0.15)


def test_models_that_never_ran_together_are_averaged(toy):
    calibration = toy.fit(a=slice(300), b=slice(300, None))
    mean = toy.forecast(calibration, "ab", 0)[LEAD].mean(axis=0)
    np.testing.assert_allclose(mean, sum(s[0] for s in toy.signals.values()) / 2, atol=0.1)


def test_the_spread_is_the_errors_and_follows_the_members(toy):
    calibration = toy.fit()
    variance = np.array(
        [toy.forecast(calibration, "ab", row)[LEAD].var(axis=0) for row in range(8)]
    )
    calm = toy.noise_std[:8] < 0.5
    assert variance[~calm].mean() > 1.5 * variance[calm].mean()
    assert (variance[~calm].mean() + variance[calm].mean()) / 2 == pytest.approx(0.5, abs=0.08)


def test_members_carry_their_links_between_regimes_into_the_paths(toy):
    members = toy.members("a", 51, [0])[0]
    members[..., 1] = members[..., 0]
    statistical = flat(toy.random.normal(size=(1000, 7)), len(LEADS)).swapaxes(0, 1)
    paths = toy.fit().apply(statistical, {"a": members}, toy.random)
    during, after = (np.corrcoef(paths[lead, :, :2].T)[0, 1] for lead in (LEAD, 55))
    assert during > 0.1 and abs(after) < 0.08


def test_a_model_with_few_reforecasts_is_not_used(toy):
    calibration = toy.fit(b=slice(5, None))
    assert [calibration.knows(model) for model in "abc"] == [True, False, False]
