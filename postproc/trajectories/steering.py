"""Let a model that cannot be calibrated steer the paths, as far as the headline weights it."""

import numpy as np

from postproc.regimes.activity import WEEK_LEADS
from postproc.trajectories.paths import FADE_LEADS, LEADS, MEMBERS

# The headline has no week 1. There a model counts this many times as much as in week 2.
FIRST_WEEK_FACTOR, FIRST_WEEK_LEAD = 1.5, 4


def steered(
    paths: np.ndarray,
    ensembles: list[np.ndarray],
    weekly_weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(lead, member, regime) anomalies with the mean and variance of a mixture with raw members.

    Args:
        paths: The anomalies without these models.
        ensembles: Each model's anomalies, by member, lead and regime.
        weekly_weights: Each model's weight in the headline, by week.
    """
    weights = _by_lead(weekly_weights)[..., None]
    rest = (1 - weights.sum(axis=0)).clip(0)
    own_mean, means = paths.mean(axis=1), np.array([members.mean(axis=0) for members in ensembles])
    mean = rest * own_mean + (weights * means).sum(axis=0)
    # Where the forecasts disagree, one of them is wrong, so the paths spread further.
    disagreement = rest * (own_mean - mean) ** 2 + (weights * (means - mean) ** 2).sum(axis=0)
    scale = np.sqrt(rest + disagreement / (paths.var(axis=1) + 1e-9))
    mixed = mean[:, None] + scale[:, None] * (paths - own_mean[:, None])
    for members, weight, model_mean in zip(ensembles, weights, means, strict=True):
        drawn = rng.permutation(np.arange(MEMBERS) % len(members))
        mixed += (np.sqrt(weight) * (members - model_mean))[drawn].swapaxes(0, 1)
    return mixed


def _by_lead(weekly: np.ndarray) -> np.ndarray:
    """From (model, week) to (model, lead), by straight lines between the weeks' middles."""
    first_week = FIRST_WEEK_FACTOR * weekly[:, 0]
    first_week /= max(first_week.sum(), 1)
    knots = [FIRST_WEEK_LEAD, *WEEK_LEADS.mean(axis=1), FADE_LEADS[0]]
    values = np.column_stack([first_week, weekly, np.zeros(len(weekly))])
    return np.array([np.interp(LEADS, knots, row) for row in values], np.float32)
