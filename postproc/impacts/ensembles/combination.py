"""Each model's share at each lead: the mix whose past errors were least.

A mix's squared error is its models' mean error less their mean disagreement. So a copy of a model
adds nothing, and a model that errs in other ways counts even if it is somewhat worse.
"""

from itertools import combinations

import numpy as np

from postproc.calendar import DAY
from postproc.impacts.ensembles.calibration import PRIOR_RUNS, Calibration
from postproc.impacts.ensembles.signal import LEADS_A_DAY
from postproc.impacts.ensembles.sums import smoothed
from postproc.impacts.shrinkage import TINY

# Two models' past starts are compared if they are at most so many days apart.
PAIRED_DAYS = 3
# No mix is trusted to take away more than this share of its best model's error.
MAX_GAIN = 0.25
SWEEPS = 10


def combine(models: list[Calibration]) -> tuple[np.ndarray, np.ndarray]:
    """By model and lead, its share; and by lead, the mix's error as a share of its models' mean.

    The shares sum to 1 where any model has weight, and are 0 elsewhere.
    """
    used = np.array([model.weight > 0 for model in models])
    errors = np.array([model.remaining[0] for model in models])
    pairs = list(combinations(range(len(models)), 2))
    apart = np.zeros((len(models), *used.shape))
    for one, other in pairs:
        apart[one, other] = apart[other, one] = _disagreement(models[one], models[other])
    shares = used / np.maximum(used.sum(axis=0), 1)
    for one, other in SWEEPS * pairs:
        slopes = errors - (apart * shares).sum(axis=1)
        step = (slopes[other] - slopes[one]) / (2 * apart[one, other] + 1e-3)
        step = step.clip(-shares[one], shares[other]) * (used[one] & used[other])
        shares[one] += step
        shares[other] -= step
    mean = (shares * errors).sum(axis=0) + TINY
    mixed = mean - (shares[:, None] * apart * shares).sum(axis=(0, 1)) / 2
    return shares, np.minimum(np.maximum(mixed, (1 - MAX_GAIN) * errors.min(axis=0)) / mean, 1)


def past_moves(models: list[Calibration], shares: np.ndarray, leading: Calibration) -> np.ndarray:
    """The mix's held-out moves on one model's past starts, from the models that ran then."""
    moves = np.array([_moves_on(leading.cases.starts, model) for model in models])
    present = np.isfinite(moves) * shares[:, None]
    mixed = (np.nan_to_num(moves) * present).sum(axis=0) / (present.sum(axis=0) + TINY)
    # Past mistakes count even at a lead that today's forecast has dropped because of them.
    return np.where(shares.any(axis=0), mixed, leading.past_moves)


def _moves_on(starts: np.ndarray, model: Calibration) -> np.ndarray:
    """The model's moves for the same days, from its last start up to each of these, or NaN."""
    rows = np.searchsorted(model.cases.starts, starts, "right") - 1
    older = ((starts - model.cases.starts[rows]) / DAY).astype(int)
    paired = (rows >= 0) & (older <= PAIRED_DAYS)
    moves = np.pad(model.past_moves, [(0, 0), (0, PAIRED_DAYS)])
    leads = np.arange(model.past_moves.shape[1]) + (older * paired)[:, None]
    return np.where(paired[:, None], moves[rows[:, None], leads], np.nan)


def _disagreement(one: Calibration, other: Calibration) -> np.ndarray:
    """By lead, the mean squared difference of two models' moves, as a share of the base's error.

    Until their runs overlap, the worse model is taken to know nothing that the better does not.
    """
    squares = np.concatenate(
        [
            (a.past_moves - _moves_on(a.cases.starts, b)) ** 2
            for a, b in [(one, other), (other, one)]
        ]
    )
    runs = np.isfinite(squares[:, 0]).sum() / 2
    total = np.nansum(squares, axis=0) / (one.base_variance[0] + other.base_variance[0])
    total = smoothed(total, 0.5 + np.arange(len(total)) / LEADS_A_DAY)
    prior = np.abs(one.remaining[0] - other.remaining[0])
    return (total + PRIOR_RUNS * prior) / (runs + PRIOR_RUNS)
