"""90% intervals from a run of bulletins whose weeks overlap and whose regimes persist.

Cases are summed in blocks of six weeks, and the blocks count as the independent sample.
docs/bulletin.md gives the formulas.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from postproc.calendar import as_days

BLOCK_DAYS = 42
# Regimes last about 8 days, so neighbouring blocks share the rest of the variance.
WITHIN_BLOCKS = 1 - 8 / BLOCK_DAYS
# With less than this there is no interval, and the scorecard says that there are too few cases.
MIN_BLOCKS, MIN_WEEKS = 6, 30


@dataclass(frozen=True)
class Estimate:
    """A score, its number of cases, and its 90% interval if there are enough of them."""

    value: float
    cases: int
    interval: tuple[float, float] | None


def skill(errors: xr.DataArray, reference: xr.DataArray) -> Estimate:
    """1 - the summed errors / the reference's, from two series along the same `start`."""
    starts = as_days(errors["start"])
    ratio, standard_error, blocks = _ratio(errors.values, reference.values, starts)
    if not _enough(starts, blocks):
        return Estimate(1 - ratio, len(starts), None)
    margin = _quantile(blocks) * standard_error
    return Estimate(1 - ratio, len(starts), (1 - ratio - margin, min(1 - ratio + margin, 1)))


def frequency(happened: xr.DataArray) -> Estimate:
    """How often an event happened, from 0s and 1s that each have a `start`.

    The interval is Wilson's, for as many independent cases as the blocks' scatter amounts to.
    """
    starts = as_days(happened["start"])
    rate, standard_error, blocks = _ratio(1.0 * happened.values, np.ones(len(starts)), starts)
    if not _enough(starts, blocks):
        return Estimate(rate, len(starts), None)
    variance = rate * (1 - rate)
    cases = min(variance / standard_error**2, len(starts)) if standard_error > 1e-9 else blocks
    shrinkage = _quantile(blocks) ** 2 / cases
    margin = np.sqrt(shrinkage * variance + shrinkage**2 / 4)
    low, high = (rate + shrinkage / 2 + np.array([-margin, margin])) / (1 + shrinkage)
    return Estimate(rate, len(starts), (float(low), float(high)))


def _ratio(above: np.ndarray, below: np.ndarray, starts: np.ndarray) -> tuple[float, float, int]:
    """The ratio of two sums, its standard error, and how many blocks add to the lower one."""
    _, block = np.unique((starts - starts.min()).astype(int) // BLOCK_DAYS, return_inverse=True)
    ratio, blocks = float(above.sum() / below.sum()), int((np.bincount(block, below) > 0).sum())
    if blocks < 2:
        return ratio, np.inf, blocks
    # The jackknife, since with few blocks the textbook formula gives too narrow an interval.
    left_out = (above.sum() - np.bincount(block, above)) / (below.sum() - np.bincount(block, below))
    return ratio, float(np.sqrt((len(left_out) - 1) * left_out.var() / WITHIN_BLOCKS)), blocks


def _enough(starts: np.ndarray, blocks: int) -> bool:
    return blocks >= MIN_BLOCKS and len(np.unique(starts.astype("datetime64[W]"))) >= MIN_WEEKS


def _quantile(blocks: int) -> float:
    return float(stdtrit(blocks - 1, 0.95))
