"""Member weights for each place, validated out of sample against the plain mean.

References:
    Ratnam et al. 2019; Siegert et al. 2017, doi:10.1175/MWR-D-16-0037.1
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import xarray as xr
from scipy import stats

from postproc.arrays import Arrays
from postproc.calendar import case_weights, winter_year
from postproc.errors import InputError
from postproc.studies.hindcasts import MIN_CASES, Sample, fitted_values, samples, seasonal_terms
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.folds import GAP

VALIDATIONS = ("leave-one-out", "three-fold")
LEVEL = 0.10

# From Gram matrices of the members' errors, (place, member, member), to weights.
Solver = Callable[[np.ndarray], np.ndarray]
Progress = Callable[[Sequence[int]], Iterable[int]]


def correlation_p_value(correlation: np.ndarray, cases: float) -> np.ndarray:
    """Student's two-sided test that a correlation is zero."""
    t = correlation * np.sqrt((cases - 2) / np.maximum(1 - correlation**2, 1e-12))
    return 2 * stats.t.sf(np.abs(t), cases - 2)


def improvement_p_value(
    new: np.ndarray, old: np.ndarray, mutual: np.ndarray, cases: float
) -> np.ndarray:
    """The one-sided test that one forecast correlates better with the same observations."""
    determinant = np.maximum(1 - new**2 - old**2 - mutual**2 + 2 * new * old * mutual, 0)
    scale = 2 * determinant * (cases - 1) / (cases - 3) + (new + old) ** 2 * (1 - mutual) ** 3 / 4
    t = (new - old) * np.sqrt((cases - 1) * (1 + mutual) / np.maximum(scale, 1e-12))
    return stats.t.sf(t, cases - 3)


def member_weights(
    hindcast: xr.Dataset, solve: Solver, *, seed: int = 0, progress: Progress = iter
) -> xr.Dataset:
    """Scores by period, validation and place, and the `weight` that all years together give.

    `gain` is the share by which weighting cuts the mean squared error over all places, with a
    90% interval from whole years.

    Args:
        hindcast: As `postproc.studies.hindcasts` describes.
    """
    periods = {}
    for period, sample in samples(hindcast):
        years, position = np.unique(winter_year(sample.starts), return_inverse=True)
        if len(years) < MIN_CASES:
            raise InputError(
                f"Too few cases: the starts span {len(years)} years, and leaving years out needs "
                f"at least {MIN_CASES}",
                "Supply a longer hindcast.",
            )
        shuffled = np.random.default_rng(seed).permutation(len(years))[position] % 3
        scores = [
            _scores(sample, *held_out(sample, f, solve, progress)) for f in (position, shuffled)
        ]
        weights = _fit(sample, np.ones(len(position), dtype=bool), solve)[0]
        by_member = sample.on_places({str(n): weight for n, weight in enumerate(weights.T)})
        periods[period] = xr.concat(scores, "validation").assign(
            weight=by_member.to_dataarray("member").assign_coords(member=sample.members),
            cases=len(position),
            years=len(years),
        )
    result = xr.concat(list(periods.values()), "period", join="outer")
    return result.assign_coords(period=list(periods), validation=list(VALIDATIONS))


def held_out(
    sample: Sample, folds: np.ndarray, solve: Solver, progress: Progress = iter
) -> np.ndarray:
    """Weighted, plain and observed anomalies, (3, start, place), each from the other folds' fit."""
    anomalies = np.empty((3, *sample.observed.shape))
    for fold in progress(np.unique(folds).tolist()):
        test = folds == fold
        train = np.abs(sample.starts[:, None] - sample.starts[test]).min(axis=1) > GAP
        weights, members, observed = _fit(sample, train, solve)
        weighted = np.einsum("smp,pm->sp", members[test], weights)
        anomalies[:, test] = weighted, members[test].mean(axis=1), observed[test]
    return anomalies


def _fit(sample: Sample, train: np.ndarray, solve: Solver) -> tuple[np.ndarray, ...]:
    """The weights, and every start's anomalies from the training years' mean and trend."""
    time = sample.starts.astype(float)
    terms = np.column_stack([seasonal_terms(sample.starts), (time - time.mean()) / time.std()])
    members, observed = (
        values - fitted_values(terms, values.astype(float), train)
        for values in (sample.ensembles[0], sample.observed)
    )
    errors = (members - observed[:, None])[train].transpose(2, 0, 1)
    return solve(errors.mT @ errors / train.sum()), members, observed


def _scores(
    sample: Sample, weighted: np.ndarray, plain: np.ndarray, observed: np.ndarray
) -> xr.Dataset:
    # Starts a few days apart are not independent cases.
    cases = case_weights(sample.starts).sum()
    maps: Arrays = {}
    errors = []
    for name, forecast in (("weighted", weighted), ("plain", plain)):
        errors.append((forecast - observed) ** 2)
        maps[f"{name}_correlation"] = _correlation(forecast, observed)
        maps[f"{name}_p"] = correlation_p_value(maps[f"{name}_correlation"], cases)
        maps[f"{name}_rmse"] = np.sqrt(errors[-1].mean(axis=0))
    maps["improvement_p"] = improvement_p_value(
        maps["weighted_correlation"],
        maps["plain_correlation"],
        _correlation(weighted, plain),
        cases,
    )
    area = sample.area
    gain, low, high = skill_with_interval(
        errors[0] @ area, errors[1] @ area, winter_year(sample.starts)
    )
    return sample.on_places(maps).assign(gain=gain, gain_low=low, gain_high=high)


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (stats.zscore(first) * stats.zscore(second)).mean(axis=0)
