"""Move a series' paths to the calibrated models, and keep each path's place among the others.

A path that was among the coldest still is, so the ties to other series and to the regimes hold.
"""

import numpy as np
from scipy.special import ndtri

from postproc.impacts.ensembles.calibration import WEEK_WIDTH, Calibration
from postproc.impacts.ensembles.sums import smoothed
from postproc.impacts.shrinkage import TINY

# So many members give their ensemble half of the say in the paths' shape that it could have.
HALF_SAY_MEMBERS = 25
# The same for past runs, and their say in the size of the error.
HALF_SAY_RUNS = 30
SLOW_FACTORS = (0.5, 2.0)


def shaped(
    paths: np.ndarray, models: list[Calibration], shares: np.ndarray, mixing: np.ndarray
) -> np.ndarray:
    """The (member, lead) anomalies, unchanged at the leads where no model has weight.

    Args:
        shares, mixing: As `combine` gives them for these models.
    """
    used = shares.any(axis=0)
    mean, std = paths.mean(axis=0), paths.std(axis=0)
    departures = paths - mean
    scores = departures / (std + TINY)

    def mix(values: list[np.ndarray]) -> np.ndarray:
        return sum(
            (share * value for share, value in zip(shares, values, strict=True)), np.zeros(1)
        )

    remaining = np.where(used, mixing * mix([model.remaining for model in models]), 1)
    # The less error the models leave, the more its size comes from their past, not the paths.
    present = np.array([std**2, _weekly(departures).var(axis=0)])
    runs = mix([np.full(len(mean), len(model.cases.starts)) for model in models])
    from_past = (1 - remaining) * runs / (runs + HALF_SAY_RUNS)
    before = present + from_past * (mix([model.base_variance for model in models]) - present)
    variance = before * remaining * np.where(used, mix([m.spread_factor for m in models]), 1)

    bends = [_bend(scores, model, share) for model, share in zip(models, shares, strict=True)]
    departures = _with_variance(scores + sum(bends), variance, 1 - remaining[0])
    return np.where(used, mean + mix([model.move for model in models]) + departures, paths)


def _bend(scores: np.ndarray, model: Calibration, share: np.ndarray) -> np.ndarray:
    """How far each path moves to take on the members' own lopsidedness or split, day by day."""
    bend = np.zeros(scores.shape)
    for lead in np.flatnonzero(share):
        members = np.sort(model.members[np.isfinite(model.members[:, lead]), lead])
        if members.std() > 0:
            normal = ndtri((np.arange(len(members)) + 0.5) / len(members))
            gaps = (members - members.mean()) / members.std() - normal / normal.std()
            say = (1 - model.remaining[0, lead]) * len(members) / (len(members) + HALF_SAY_MEMBERS)
            bend[:, lead] = share[lead] * say * np.interp(scores[:, lead], normal, gaps)
    return bend


def _with_variance(departures: np.ndarray, variance: np.ndarray, say: np.ndarray) -> np.ndarray:
    """Scale to the variance of days, and shift it between slow and fast swings to suit weeks."""

    def scaled(values: np.ndarray) -> np.ndarray:
        return (values - values.mean(axis=0)) * np.sqrt(variance[0]) / (values.std(axis=0) + TINY)

    departures = scaled(departures)
    for _ in range(3):
        slow = _weekly(departures)
        lacking = (variance[1] / (slow.var(axis=0) + TINY)).clip(*SLOW_FACTORS)
        departures = scaled(departures + np.sqrt(say) * (lacking - 1) * slow)
    return departures


def _weekly(values: np.ndarray) -> np.ndarray:
    return smoothed(values, np.full(values.shape[-1], WEEK_WIDTH))
