"""Signal and noise in an ensemble, and the signal that a second experiment adds.

Equation numbers are those of the signal-and-noise paper.
`tasks.reports.studies.signal` lists the names.
"""

from collections.abc import Callable

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import winter_year
from postproc.regimes.grid import area_weights
from postproc.studies.hindcasts import Sample, fitted_values, samples, seasonal_terms
from postproc.verification.bootstrap import year_interval

PLACES_AT_A_TIME = 500
# A smaller gain in correlation is taken as no teleconnection at all.
LEAST_GAIN = 0.05
COMPARED = ("skill", "perfect_skill_ratio", "mean_variance", "spread_variance", "signal_to_noise")


def signal_variance(mean_variance: np.ndarray, total: np.ndarray, members: int) -> np.ndarray:
    """Eq. 12; given an experiment's changes in the two variances it is Eq. 13."""
    return (members * mean_variance - total) / (members - 1)


def members_needed(signal_share: np.ndarray) -> np.ndarray:
    """Eq. 14: the size at which the signal is 2/3 of the mean's variance. NaN with no signal."""
    share = np.where(signal_share > 0, signal_share, np.nan)
    return np.maximum(np.ceil(2 * (1 - share) / share), 1)


def anomaly_statistics(members: np.ndarray, observed: np.ndarray) -> Arrays:
    """The paper's quantities from anomalies, (start, member, ...) and (start, ...)."""
    means = {name: v.mean(axis=0) for name, v in _case_terms(members, observed).items()}
    scores = _scores(means, members.shape[1])
    return scores | {"perfect_skill_members": _member_skill(members)}


def signal_and_noise(hindcast: xr.Dataset, *, by_year: bool = True) -> xr.Dataset:
    """Every quantity by period and place, most with a 90% interval in `_low` and `_high`.

    Args:
        hindcast: As `postproc.studies.hindcasts` describes. Each ensemble, and the observations,
            become anomalies from their own climatology for that period.
        by_year: Resample whole years. The paper resamples starts, as if they were independent.
    """
    periods = {}
    for period, sample in samples(hindcast):
        blocks = winter_year(sample.starts) if by_year else np.arange(len(sample.starts))
        firsts = range(0, sample.observed.shape[1], PLACES_AT_A_TIME)
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [_analyse(sample, slice(n, n + PLACES_AT_A_TIME), blocks) for n in firsts]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        periods[period] = sample.on_places(columns).assign(
            cases=len(sample.starts),
            years=len(np.unique(winter_year(sample.starts))),
            members=sample.ensembles[0].shape[1],
        )
    return xr.concat(list(periods.values()), "period").assign_coords(period=list(periods))


def start_changes(sample: Sample, weights: np.ndarray) -> Arrays:
    """For each start, the experiment less the control, after averaging over places."""
    observed = _anomaly(sample.starts, sample.observed[:, None] @ weights)[:, 0]
    control, experiment = (
        _case_terms(_anomaly(sample.starts, members @ weights), observed)
        for members in sample.ensembles
    )
    names = {"mean_square": "skill/xx", "spread": "spread/x", "error": "spread/y"}
    return {name: experiment[term] - control[term] for name, term in names.items()}


def pattern_correlations(result: xr.Dataset, names: list[str]) -> xr.DataArray:
    """By period, the area-weighted correlation of the first map with each of the others."""
    area = area_weights(result)
    others = result[names[1:]].to_dataarray("quantity")
    return xr.corr(result[names[0]], others, dim=("latitude", "longitude"), weights=area)


def _analyse(sample: Sample, places: slice, blocks: np.ndarray) -> Arrays:
    raw, truth = sample.ensembles[0][..., places].astype(float), sample.observed[:, places]
    observed = _anomaly(sample.starts, truth[:, None])[:, 0]
    control, *others = (_anomaly(sample.starts, e[..., places]) for e in sample.ensembles)
    terms, size = _case_terms(control, observed), control.shape[1]
    found = _with_intervals(terms, blocks, lambda means: _scores(means, size))
    found["perfect_skill_members"] = _member_skill(control)
    found |= _sizes("members_needed", found, "signal_share")
    error = raw.mean(axis=1) - truth
    pair = _moments(raw.mean(axis=1) - raw.mean(axis=(0, 1)), truth - truth.mean(axis=0))
    found |= {
        "correlation": _correlation({name: v.mean(axis=0) for name, v in pair.items()}),
        "rmse": np.sqrt((error**2).mean(axis=0)),
        "bias": error.mean(axis=0),
        "spread": np.sqrt(raw.var(axis=1, ddof=1).mean(axis=0)),
    }
    for experiment in others:
        found |= _compare(terms, size, experiment, observed, blocks)
        gain = _member_skill(experiment) - found["perfect_skill_members"]
        found["perfect_skill_members_change"] = gain
    return found


def _compare(
    control: Arrays, size: int, members: np.ndarray, observed: np.ndarray, blocks: np.ndarray
) -> Arrays:
    """The two experiments share their draws, so what they have in common cancels."""
    experiment = _case_terms(members, observed)
    shift, spread, error = (
        experiment[n] - control[n] for n in ("skill/xx", "spread/x", "spread/y")
    )
    terms = nest("control", control) | nest("experiment", experiment)
    terms |= nest("shift", _moments(np.abs(shift), error)) | nest("spread", _moments(spread, error))

    def changes(means: Arrays) -> Arrays:
        before = _scores(unnest("control", means), size)
        after = _scores(unnest("experiment", means), members.shape[1])
        added = after["signal_variance"] - before["signal_variance"]
        return {f"{name}_change": after[name] - before[name] for name in COMPARED} | {
            "experiment_skill": after["skill"],
            "teleconnection_variance": added,
            "teleconnection_share": added / (before["mean_variance"] + before["spread_variance"]),
            "mean_change_error_correlation": _correlation(unnest("shift", means)),
            "spread_change_error_correlation": _correlation(unnest("spread", means)),
        }

    found = _with_intervals(terms, blocks, changes)
    sizes = _sizes("teleconnection_members_needed", found, "teleconnection_share")
    gained = found["skill_change"] >= LEAST_GAIN
    return found | {name: np.where(gained, values, np.nan) for name, values in sizes.items()}


def _sizes(name: str, found: Arrays, share: str) -> Arrays:
    ends = {"": "", "_low": "_high", "_high": "_low"}
    return {name + end: members_needed(found[share + other]) for end, other in ends.items()}


def _with_intervals(terms: Arrays, blocks: np.ndarray, score: Callable[[Arrays], Arrays]) -> Arrays:
    """Scores that depend only on the means of these terms over starts."""
    found = score({name: values.mean(axis=0) for name, values in terms.items()})

    def drawn(sums: np.ndarray) -> np.ndarray:
        means = dict(zip(terms, sums[:, 1:].swapaxes(0, 1) / sums[:, 0], strict=True))
        return np.stack(list(score(means).values()), axis=1)

    columns = list(terms.values())
    limits = year_interval(np.stack([np.ones_like(columns[0]), *columns], axis=1), blocks, drawn)
    return {
        name + end: values
        for (name, value), low, high in zip(found.items(), *limits, strict=True)
        for end, values in (("", value), ("_low", low), ("_high", high))
    }


def _anomaly(starts: np.ndarray, members: np.ndarray) -> np.ndarray:
    members = members.astype(float)
    mean = members.mean(axis=1, keepdims=True)
    return members - fitted_values(seasonal_terms(starts), mean, slice(None))


def _case_terms(members: np.ndarray, observed: np.ndarray) -> Arrays:
    mean = members.mean(axis=1)
    skill = {"xx": mean**2, "yy": observed**2, "xy": mean * observed}
    spread = _moments(members.var(axis=1), (mean - observed) ** 2)
    return nest("skill", skill) | nest("spread", spread)


def _scores(means: Arrays, members: int) -> Arrays:
    mean_variance, spread_variance = means["skill/xx"], means["spread/x"]
    total, ratio = mean_variance + spread_variance, mean_variance / spread_variance
    signal = signal_variance(mean_variance, total, members)
    skill = means["skill/xy"] / np.sqrt(mean_variance * means["skill/yy"])
    return {
        "mean_variance": mean_variance,
        "spread_variance": spread_variance,
        "signal_to_noise": ratio,
        "skill": skill,
        "perfect_skill_ratio": ratio / np.sqrt((ratio + 1) * (ratio + 1 / members)),
        "signal_variance": signal,
        "signal_share": signal / total,
        "predictable_components_ratio": skill / np.sqrt(mean_variance / total),
        "spread_error_correlation": _correlation(unnest("spread", means)),
    }


def _member_skill(members: np.ndarray) -> np.ndarray:
    """How well the other members predict each one in turn."""
    others = members.sum(axis=1, keepdims=True) - members
    scale = np.sqrt((others**2).sum(axis=0) * (members**2).sum(axis=0))
    return ((others * members).sum(axis=0) / scale).mean(axis=0)


def _moments(x: np.ndarray, y: np.ndarray) -> Arrays:
    return {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}


def _correlation(means: Arrays) -> np.ndarray:
    x, y = means["x"], means["y"]
    scale = np.sqrt(np.maximum((means["xx"] - x * x) * (means["yy"] - y * y), 0))
    # A draw of one case repeated has no variance, and so shows no relation.
    return np.divide(means["xy"] - x * y, scale, out=np.zeros_like(scale), where=scale > 0).clip(
        -1, 1
    )
