"""How far one model moves the forecast at each lead, and how much error is then left.

Past runs are replayed at the newest run's age, beside the forecast that needs no model: that of the
regimes and the series' own past, here called the base.
"""

from dataclasses import dataclass

import numpy as np

from postproc.calendar import DAY
from postproc.impacts.ensembles.signal import LEADS_A_DAY, Signal
from postproc.impacts.ensembles.sums import at_leads, folds, held_out_sums, smoothed
from postproc.impacts.replay import Replay
from postproc.impacts.shrinkage import TINY

# The prior: a run's signal counts in full at first and fades as exp(-(lead / 18)²), give or take
# 0.35. It repeats most of what the base knows, and takes away 60% of the error that it should.
PRIOR_FADE_DAYS, PRIOR_STD = 18, 0.35
PRIOR_OVERLAP, PRIOR_GAIN, PRIOR_RUNS = 0.8, 0.6, 3
# Runs within so many days of each other share one case.
SHARED_DAYS = 3
# Today's error is judged from past runs whose coupling was within about this of today's.
SIMILAR_STRENGTH = 0.12
# In days: a Gaussian mean of this width is close to a week's mean.
WEEK_WIDTH = 2.0
# In days of values: how firmly the members' spread is first assumed to say nothing of the error.
SPREAD_PRIOR = 20
SPREAD_FACTORS = (0.4, 2.5)


@dataclass(frozen=True, eq=False)
class Calibration:
    """By the forecast's lead. Variances are by (day, week) first: of days, and of weekly means."""

    cases: Replay  # a start for each run. Its `forecast` is the base
    past_moves: np.ndarray  # start, lead: how far the model moved the base, out of sample
    weight: np.ndarray  # of today's signal; 0 where the model has no skill
    move: np.ndarray  # today's
    base_variance: np.ndarray  # of the base's errors
    remaining: np.ndarray  # the share of that which the model leaves
    spread_factor: np.ndarray  # of today's variance, from the members' spread
    members: np.ndarray  # member, lead

    @classmethod
    def fit(cls, signal: Signal, cases: Replay, age: int, base: np.ndarray) -> "Calibration":
        """For a newest run that is `age` days old, and today's `base`, which is NaN where known."""
        run_leads = np.arange(len(base)) + age
        value = np.where(np.isnan(base), np.nan, at_leads(signal.value, run_leads))
        base_error = cases.observed - cases.forecast
        near = np.searchsorted(cases.starts, cases.starts + SHARED_DAYS * DAY, "right")
        shares = 1 / (near - np.searchsorted(cases.starts, cases.starts - SHARED_DAYS * DAY))
        # Today's run is no case: all that it could show is already in the base.
        shares[-1] = 0
        widths = 0.5 + np.maximum(run_leads, 0) / LEADS_A_DAY
        weights, base_weights = _weights(
            value, cases.forecast, base_error, shares, run_leads, widths
        )
        fold = folds(len(value))
        past_moves = np.nan_to_num(weights[fold] * value + base_weights[fold] * cases.forecast)

        strength = np.nan_to_num(at_leads(signal.strength, run_leads))
        unlike = (strength - strength[-1]).clip(-1, 1) / SIMILAR_STRENGTH
        alike = shares[:, None] * np.exp(-0.5 * unlike**2) * np.isfinite(base_error)
        alike *= np.isfinite(value) | np.isnan(value[-1])
        weight = np.where(np.isfinite(value[-1]) & (strength[-1] > 0), weights[-1], 0)
        explained = weight**2 * np.nan_to_num(at_leads(signal.variance, run_leads))
        prior = 1 - PRIOR_GAIN * np.minimum(explained[-1], 1)
        base_variance, remaining = _errors(base_error, past_moves, alike, prior, widths)

        # A run with fewer members than the past ones, or a bias that is new, explains less.
        lacking = (alike * explained).sum(axis=0) / (alike.sum(axis=0) + TINY) - explained[-1]
        remaining = np.minimum(remaining + lacking.clip(0) / base_variance[0], 1)
        helps = np.where(np.isnan(value[-1]), np.nan, weight * (remaining[0] < 1))
        used = _until_it_fades(helps) > 0
        remaining[0, ~used] = 1
        spread = (1 - remaining[0]) * np.nan_to_num(at_leads(signal.spread, run_leads) - 1)
        surprise = (base_error - past_moves) ** 2 / (remaining[0] * base_variance[0])
        return cls(
            cases,
            past_moves,
            weight * used,
            np.where(used, weight * value[-1] + base_weights[-1] * base, 0),
            base_variance,
            np.where(used, remaining, 1),
            _spread_factor(spread, surprise, alike),
            at_leads(signal.members, run_leads),
        )


def _weights(
    signal: np.ndarray,
    base: np.ndarray,
    base_error: np.ndarray,
    shares: np.ndarray,
    run_leads: np.ndarray,
    widths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """By fold and lead, the weight of the signal, and the change in the weight of the base.

    The base's error is regressed on what is new in the signal. Neighbouring leads are pooled.
    """
    known = np.isfinite(signal + base_error)
    signal, base, error = (np.where(known, values, 0) for values in (signal, base, base_error))

    def total(products: np.ndarray) -> np.ndarray:
        return smoothed(held_out_sums(shares[:, None] * products), widths)

    base_squares, shared, base_missed = total(base**2), total(signal * base), total(base * error)
    overlap = (shared + PRIOR_OVERLAP) / (base_squares + 1)
    new = total(signal**2) - 2 * overlap * shared + overlap**2 * base_squares
    found = total(signal * error) - overlap * base_missed
    # Pooled leads are worth a little more than one.
    noise = (total(error**2) + 1) / (total(known) + 1) / (1 + widths / 4)
    variance = 1 / (new / noise + PRIOR_STD**-2)
    prior = np.exp(-((run_leads / PRIOR_FADE_DAYS) ** 2))
    mean = np.maximum(variance * (found / noise + prior / PRIOR_STD**2), TINY)
    # A weight within one standard error of zero is dropped, and a larger one shrunk.
    weights = _until_it_fades((mean - variance / mean).clip(0) * (run_leads >= 0))
    refitted = np.minimum(weights, 1) * base_missed / (base_squares + PRIOR_RUNS)
    return weights, (refitted - weights * overlap).clip(-1, 0)


def _until_it_fades(weights: np.ndarray) -> np.ndarray:
    """Skill that is lost at one lead does not come back later. NaN is a gap, and no loss."""
    after_peak = np.arange(weights.shape[-1]) > np.nan_to_num(weights).argmax(axis=-1)[..., None]
    return np.where(np.logical_or.accumulate(after_peak & (weights <= 0), axis=-1), 0, weights)


def _errors(
    base_error: np.ndarray,
    moves: np.ndarray,
    alike: np.ndarray,
    prior: np.ndarray,
    widths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """By (day, week) and lead, the base's error variance and the share that the moves left."""
    daily = np.array([base_error, base_error - moves])
    errors = np.stack([daily, smoothed(daily, np.full(len(widths), WEEK_WIDTH))], axis=1)
    before, after = smoothed((alike * np.nan_to_num(errors) ** 2).sum(axis=2), widths) + TINY
    runs = smoothed(alike.sum(axis=0), widths) + TINY
    trust = runs / (runs + PRIOR_RUNS)
    return before / runs, (after / before) ** trust * prior ** (1 - trust)


def _spread_factor(spread: np.ndarray, surprise: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Today's spread widens the forecast as far as past spreads went with past errors."""
    slope = np.nansum(alike * spread * (surprise - 1)) / ((alike * spread**2).sum() + SPREAD_PRIOR)
    return (1 + np.clip(slope, 0, 1) * spread[-1]).clip(*SPREAD_FACTORS)
