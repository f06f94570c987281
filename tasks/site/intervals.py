"""90% intervals from a run of bulletins whose weeks overlap and whose regimes persist.

Cases are summed in blocks of six weeks, and the blocks count as the independent sample.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

BLOCK_DAYS = 42
# Regimes last about 8 days, so neighbouring blocks share the rest of the variance.
WITHIN_BLOCKS = 1 - 8 / BLOCK_DAYS
# With less than this there is no interval, and the scorecard says that there are too few cases.
MIN_BLOCKS, MIN_WEEKS = 6, 30


@dataclass(frozen=True)
class Estimate:
    value: float
    cases: int
    interval: tuple[float, float] | None


def skill(errors: np.ndarray, reference: np.ndarray, days: np.ndarray) -> Estimate:
    """1 - the summed errors / the reference's."""
    ratio, error, blocks = _ratio(errors, reference, days)
    if not _enough(days, blocks):
        return Estimate(1 - ratio, len(days), None)
    reach = _quantile(blocks) * error
    return Estimate(1 - ratio, len(days), (1 - ratio - reach, min(1 - ratio + reach, 1)))


def frequency(happened: np.ndarray, days: np.ndarray) -> Estimate:
    """Wilson's interval, for as many independent cases as the blocks' scatter amounts to."""
    rate, error, blocks = _ratio(happened, np.ones(len(days)), days)
    if not _enough(days, blocks):
        return Estimate(rate, len(days), None)
    worth = min(rate * (1 - rate) / error**2, len(days)) if error > 1e-9 else blocks
    pull = _quantile(blocks) ** 2 / worth
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (rate + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return Estimate(rate, len(days), (float(low), float(high)))


def _ratio(above: np.ndarray, below: np.ndarray, days: np.ndarray) -> tuple[float, float, int]:
    """The ratio of two sums, its standard error, and the number of blocks."""
    _, block = np.unique((days - days.min()).astype(int) // BLOCK_DAYS, return_inverse=True)
    ratio, blocks = float(above.sum() / below.sum()), int(block.max()) + 1
    if blocks < 2:
        return ratio, np.inf, blocks
    # The jackknife, since with few blocks the usual formula is too sure.
    left_out = (above.sum() - np.bincount(block, above)) / (below.sum() - np.bincount(block, below))
    return ratio, float(np.sqrt((blocks - 1) * left_out.var() / WITHIN_BLOCKS)), blocks


def _enough(days: np.ndarray, blocks: int) -> bool:
    return blocks >= MIN_BLOCKS and len(np.unique(days.astype("datetime64[W]"))) >= MIN_WEEKS


def _quantile(blocks: int) -> float:
    return float(stdtrit(blocks - 1, 0.95))
