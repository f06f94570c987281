"""How the series follows a model's anomaly at short leads: its sign, strength, season and lag.

Demand falls with temperature in winter and may rise with it in summer, and a model of noise has no
coupling at all.
"""

from dataclasses import dataclass

import numpy as np

from postproc.impacts.ensembles.sums import at_leads, folds, harmonics, held_out_sums
from postproc.impacts.shrinkage import TINY

# The coupling is learned from a model's first leads, where its skill is plainest.
SHORT_LEADS = 10
# Prior standard deviations of the slope's mean and of its two harmonics. The data choose among a
# slope that is the same all year, one that changes somewhat, and one that may change its sign.
PRIOR_STDS = np.array(
    [[0.6, 0, 0, 0, 0], [0.6, 0.08, 0.08, 0.04, 0.04], [0.5, 0.4, 0.4, 0.15, 0.15]]
)
PRIOR_CHANCES = np.array([0.5, 0.3, 0.2])
# A model counts once its runs are this many times likelier with a coupling than without.
MIN_ODDS = 5.0
# A day's value may go with the model's of these days: demand lags the weather, and a value for
# midnight lies between two days.
LAGS = np.array([-2, -1, 0, 1])
LAG_PRIOR_DAYS = 50
MAX_PERSISTENCE = 0.95


@dataclass(frozen=True, eq=False)
class Coupling:
    """By run and lead. Each run's slope was fitted without its fold, and the newest's on all."""

    slope: np.ndarray
    anomaly: np.ndarray  # the model's, moved by the lag

    @classmethod
    def fit(cls, days: np.ndarray, anomaly: np.ndarray, observed: np.ndarray) -> "Coupling":
        """From the model's and the series' anomalies on these (run, lead) days."""
        paired = np.isfinite(anomaly + observed)
        short = np.flatnonzero(paired.any(axis=0))[:SHORT_LEADS]
        if not len(short):
            return cls(np.zeros(days.shape), anomaly)
        # A slope changes little within a run's first days.
        terms = _terms(days[:, short[len(short) // 2]])
        known = paired[:, short]
        forecast, outcome = np.where(known, [anomaly[:, short], observed[:, short]], 0)
        share = _independent_share(days[:, short][known], forecast, outcome)
        coefficients = _coefficients(terms, forecast, outcome, known.sum(axis=1), share)
        coefficients = coefficients[np.r_[folds(len(days))[:-1], -1]]
        every_day = _terms(np.arange(days[0, 0], days[-1, -1] + 1))
        slope = (every_day[(days - days[0, 0]).astype(int)] @ coefficients[..., None])[..., 0]

        lagged = np.stack([at_leads(anomaly, np.arange(days.shape[1]) + lag) for lag in LAGS], -1)
        lagged = np.where(np.isnan(lagged), anomaly[..., None], lagged)
        rows = (slope[..., None] * lagged)[:, short][known]
        return cls(slope, lagged @ _lag_weights(rows, outcome[known]))


def _terms(days: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(days)), harmonics(days, 2)])


def _independent_share(days: np.ndarray, anomaly: np.ndarray, observed: np.ndarray) -> float:
    """What one pair of values is worth, as days persist (Bartlett's formula) and runs overlap."""
    persistence = np.prod(
        [(x[:, 1:] * x[:, :-1]).sum() / ((x[:, 1:] ** 2).sum() + TINY) for x in (anomaly, observed)]
    ).clip(0, MAX_PERSISTENCE)
    return float(
        np.count_nonzero(np.bincount((days - days.min()).astype(int)))
        / len(days)
        * (1 - persistence)
        / (1 + persistence)
    )


def _coefficients(
    terms: np.ndarray, anomaly: np.ndarray, observed: np.ndarray, counts: np.ndarray, share: float
) -> np.ndarray:
    """By fold and term, the posterior mean; zero where the odds of a coupling are too low."""
    squares, products = (anomaly**2).sum(axis=1), (anomaly * observed).sum(axis=1)
    gram = share * held_out_sums(squares[:, None, None] * terms[:, :, None] * terms[:, None])
    moments = share * held_out_sums(products[:, None] * terms)
    # The noise's variance is unknown. One independent day of variance 1 is its prior.
    total = 1 + share * held_out_sums((observed**2).sum(axis=1))
    cases = 1 + share * held_out_sums(counts.astype(float))
    # By fold and prior, in units of the prior's standard deviations and of the noise.
    stds = PRIOR_STDS / np.sqrt(0.5)
    precision = stds[:, :, None] * gram[:, None] * stds[:, None] + np.eye(terms.shape[1])
    scaled = stds * moments[:, None]
    means = np.linalg.solve(precision, scaled[..., None])[..., 0]
    left = 1 - (means * scaled).sum(axis=-1) / total[:, None]
    log_odds = -0.5 * (np.linalg.slogdet(precision)[1] + cases[:, None] * np.log(left))
    best = log_odds.max(axis=1, keepdims=True)
    chances = PRIOR_CHANCES * np.exp(log_odds - best)
    total_chance = chances.sum(axis=1, keepdims=True)
    averaged = ((chances / total_chance)[..., None] * means * stds).sum(axis=1)
    return np.where(best + np.log(total_chance) > np.log(MIN_ODDS), averaged, 0)


def _lag_weights(lagged: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The share of each lag. With little evidence it is all on the day itself."""
    prior = (LAGS == 0).astype(float)
    gram = lagged.T @ lagged + LAG_PRIOR_DAYS * np.mean(lagged**2 + TINY) * np.eye(len(LAGS)) / 5
    weights = (prior + np.linalg.solve(gram, lagged.T @ (observed - lagged @ prior))).clip(0)
    return weights / weights.sum() if weights.any() else prior
