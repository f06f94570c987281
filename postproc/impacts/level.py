"""A series' slowly moving level and spread, and how well the level is known.

Every function takes consecutive days with NaN for gaps, and gives each day what was known on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtbtrs
from scipy.special import softmax

from postproc.impacts.shrinkage import TINY

# In days. Weather needs the longest, demand a short one, and a price in a crisis the shortest.
HALF_LIVES = 7 * 2 ** np.arange(10)
# The usual half-life is the longest whose error in the mean of these days ahead is near the best.
MONTH_AHEAD, TOLERANCE = range(15, 43), 0.02
# Day by day a level is judged on the week that ends so many days after it: week 3.
WEEK_AHEAD = 23
# Another half-life takes over once it leads by this much log-likelihood, and by more for each
# halving that it is away. The evidence fades with this half-life, and so many days are one case.
SWITCH, SWITCH_A_HALVING, EVIDENCE_HALF_LIFE, CASE_DAYS = 2.5, 0.5, 90, 14
# Errors of one sign are watched with this half-life, and count beyond so many standard deviations.
BIAS_HALF_LIFE, BIAS_NOISE = 30, 2.0
# The level's errors and movements are watched with a short half-life, which sees a change begin,
# and a long one. Each counts once its variance passes the usual one by this share. For errors that
# is more than a hard winter gives.
ERROR_NOISE, MOVEMENT_NOISE = {10: 4.0, 90: 1.0}, {10: 1.5, 90: 0.3}
# A level lags and may turn, so in week 3 it errs by this many times its movement in three weeks.
ERROR_PER_MOVEMENT = 2.0
# The spread follows the day-to-day changes with this half-life, beyond this share of noise.
SPREAD_HALF_LIFE, SPREAD_NOISE = 120, 0.1
FIRST_YEAR = 365
# The variance of a normal error, over its median square.
VARIANCE_PER_MEDIAN = 2.2


@dataclass(frozen=True, eq=False)
class Level:
    """By day, in the normal's standard deviations."""

    mean: np.ndarray
    spread: np.ndarray  # 1 while the series varies as much as it usually has
    # In squared spreads, over three weeks: how much more than usual the level now errs and moves.
    excess_variance: np.ndarray
    half_life: int  # the usual one

    @classmethod
    def of(cls, standard: np.ndarray, half_life: int | None = None) -> "Level":
        """Without a `half_life`, the usual one is that which has served this series best."""
        spread = _spread(standard)
        candidates = np.array([_weighted_past(standard, int(days)) for days in HALF_LIVES])
        half_life = half_life or _best_half_life(standard, candidates, spread)
        is_usual = half_life == HALF_LIVES
        week = running_mean(standard, 7)
        squares = ((week - _earlier(candidates, WEEK_AHEAD)) / spread) ** 2
        lead = (squares[is_usual] - squares) / _usual_variance(squares[is_usual])
        lead[np.isnan(lead)] = 0
        evidence = _fading_sum(lead / (2 * CASE_DAYS), EVIDENCE_HALF_LIFE)
        cost = SWITCH * ~is_usual + SWITCH_A_HALVING * np.abs(np.log2(HALF_LIVES / half_life))
        mean = (softmax(evidence - cost[:, None], axis=0) * candidates).sum(axis=0)

        before = _earlier(mean, WEEK_AHEAD)
        errors = (week - before) / spread
        bias = _weighted_past(errors, BIAS_HALF_LIFE, first=0.0)
        excess = np.maximum(
            _excess_variance(errors, ERROR_NOISE),
            _beyond_noise(bias**2, BIAS_NOISE**2 * _usual_variance(bias**2)),
        )
        # A level that is on the move may go on, stop or turn.
        excess += _excess_variance(ERROR_PER_MOVEMENT * (mean - before) / spread, MOVEMENT_NOISE)
        return cls(mean, spread, excess, half_life)


def running_mean(values: np.ndarray, length: int) -> np.ndarray:
    """The mean of the known values among the `length` days up to each day; NaN if under half."""
    known = np.isfinite(values)
    totals = np.zeros((2, length + len(values)))
    totals[:, length:] = np.cumsum([np.where(known, values, 0), known], axis=1)
    sums, counts = totals[:, length:] - totals[:, :-length]
    return np.where(2 * counts >= length, sums / np.maximum(counts, 1), np.nan)


def _spread(standard: np.ndarray) -> np.ndarray:
    changes = np.abs(np.diff(standard, prepend=np.nan))
    recent = _weighted_past(changes, SPREAD_HALF_LIFE) + TINY
    return np.exp(_beyond_noise(np.log(recent / np.median(recent)), SPREAD_NOISE))


def _best_half_life(standard: np.ndarray, candidates: np.ndarray, spread: np.ndarray) -> int:
    month = running_mean(standard, len(MONTH_AHEAD))
    errors = (month - _earlier(candidates, MONTH_AHEAD[-1])) / spread
    totals = np.nansum(errors[:, FIRST_YEAR:] ** 2, axis=1)
    return int(HALF_LIVES[totals <= (1 + TOLERANCE) * totals.min()].max())


def _excess_variance(changes: np.ndarray, noises: dict[int, float]) -> np.ndarray:
    usual = _usual_variance(changes**2)
    excesses = [
        _beyond_noise(_weighted_past(changes**2 / usual, half_life, first=1.0) - 1, noise)
        for half_life, noise in noises.items()
    ]
    return usual * np.max(excesses, axis=0).clip(min=0)


def _usual_variance(squares: np.ndarray) -> float:
    """From the median, so that one crisis does not count as usual ever after."""
    return float(VARIANCE_PER_MEDIAN * np.median(squares[np.isfinite(squares)])) + TINY


def _beyond_noise(estimate: np.ndarray, noise: float) -> np.ndarray:
    return estimate * np.maximum(1 - noise**2 / (estimate**2 + TINY), 0)


def _weighted_past(values: np.ndarray, half_life: int, first: float | None = None) -> np.ndarray:
    """The exponentially weighted mean. It sets out from `first`, or from the first values' mean."""
    known, first_days = np.isfinite(values), min(half_life, FIRST_YEAR)
    first = values[known][:first_days].mean() if first is None else first
    daily = np.array([np.where(known, values, 0), known])
    daily[:, 0] += first * first_days, first_days
    sums, weights = _fading_sum(daily, half_life)
    return sums / np.maximum(weights, np.finfo(float).tiny)


def _fading_sum(rows: np.ndarray, half_life: int) -> np.ndarray:
    """Along each row. `scipy.signal.lfilter` would add a second of imports to every command."""
    # Each sum less the faded one before it is the day's value: a triangular, banded system.
    bands = np.full((2, rows.shape[1]), -(0.5 ** (1 / half_life)), order="F")
    return dtbtrs(bands, rows.T, uplo="L", diag="U")[0].T


def _earlier(values: np.ndarray, days: int) -> np.ndarray:
    return np.concatenate([np.full_like(values[..., :days], np.nan), values[..., :-days]], axis=-1)
