"""Predictors from the ensembles, for the methods that see every model at once."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, known_mean, known_variance
from postproc.cases.table import models_of, of_model
from postproc.learning.imputation import fit_covariance, impute
from postproc.learning.scaling import expected_signal, fit_signal
from postproc.regimes.activity import WEEK_LEADS

# Where a model has no run, these take the values that the other models' lead one to expect.
IMPUTED = ("ensemble_share", "ensemble_index", "ensemble_trend")
READ = [
    *("members", "member_index", "ensemble_share_active", "ensemble_mean_index"),
    *("variance_share_active", "variance_mean_index", "ensemble_vortex", "run_model"),
    *("earlier_members", "earlier_share_active", "earlier_mean_index"),
]


def fit_ensemble_signals(cases: xr.Dataset) -> Arrays:
    """The mean and variance of each model's statistics, and their covariance between models."""
    signals = {
        name + suffix: fit_signal(*pair)
        for suffix, runs in _runs_by_suffix(cases)
        if runs.sizes["run"]
        for name, pair in _statistics(runs).items()
    }
    if len(suffixes := model_suffixes(signals, cases)) > 1:
        predictors = ensemble_predictors(signals, cases)
        for name in IMPUTED:
            anomalies, _ = _anomalies(signals, predictors, [name + s for s in suffixes])
            by_week = (week.reshape(-1, len(suffixes)) for week in anomalies.swapaxes(0, 1))
            signals[f"covariance/{name}"] = np.array(list(map(fit_covariance, by_week)))
    return signals


def model_suffixes(signals: Arrays, cases: xr.Dataset) -> list[str]:
    """What each fitted model adds to its predictors' names: nothing for the first, else _NAME."""
    return [suffix for suffix in _suffixes(cases) if f"ensemble_index{suffix}" in signals]


def ensemble_predictors(signals: Arrays, cases: xr.Dataset) -> Arrays:
    """Predictors by start, week and regime, NaN where there is nothing to go on.

    Each is the value expected of an endless ensemble, so it means the same at any size.
    """
    suffixes, predictors = model_suffixes(signals, cases), {}
    for suffix, runs in _runs_by_suffix(cases):
        if suffix not in suffixes:
            continue
        by_run = {
            name: expected_signal(*pair, signals[name + suffix])
            for name, pair in _statistics(runs).items()
        } | {"ensemble_vortex": runs["ensemble_vortex"].values[..., None]}
        rows = np.isin(cases["start"].values, runs["run"].values)
        for name, values in by_run.items():
            predictors[name + suffix] = np.full((len(rows), *values.shape[1:]), np.nan)
            predictors[name + suffix][rows] = values
    for name in (name for name in IMPUTED if f"covariance/{name}" in signals):
        names = [name + suffix for suffix in suffixes]
        anomalies, means = _anomalies(signals, predictors, names)
        for week, covariance in enumerate(signals[f"covariance/{name}"]):
            anomalies[:, week] = impute(anomalies[:, week], covariance)
        predictors |= dict(zip(names, np.moveaxis(anomalies + means, -1, 0), strict=True))
    return predictors


def reached_weeks(cases: xr.Dataset) -> np.ndarray:
    """(start, week): whether any model's run forecasts that week."""
    reached = np.isfinite(cases["ensemble_mean_index"].values[..., 0])
    starts, runs = cases["start"].values, cases["run"].values
    return np.column_stack([np.isin(starts, runs[week]) for week in reached.T])


def _suffixes(cases: xr.Dataset) -> list[str]:
    return [f"_{model}" if number else "" for number, model in enumerate(models_of(cases))]


def _runs_by_suffix(cases: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    runs = cases[READ].isel(run=np.isin(cases["run"].values, cases["start"].values))
    for suffix, model in zip(_suffixes(cases), models_of(cases), strict=True):
        yield suffix, of_model(runs, model)


def _anomalies(
    signals: Arrays, predictors: Arrays, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """One predictor of each model less its mean, and those means, with the models last."""
    means = np.stack([signals[name][0] for name in names], axis=-1)
    return np.stack([predictors[name] for name in names], axis=-1) - means, means


def _statistics(runs: xr.Dataset) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Statistics by run, week and regime, each with its sampling variance."""
    size = runs["members"].values[:, None, None]
    earlier_size = np.maximum(runs["earlier_members"].values, 1)[:, None, None]
    mean, earlier = runs["ensemble_mean_index"].values, runs["earlier_mean_index"].values
    variance, share_variance = (
        runs[f"variance_{q}"].values for q in ("mean_index", "share_active")
    )
    index = runs["member_index"].values
    trend = index[:, :, WEEK_LEADS].mean(axis=3) - index[:, :, WEEK_LEADS - 7].mean(axis=3)
    swing = index[:, :, WEEK_LEADS].std(axis=3)
    return {
        "ensemble_share": (runs["ensemble_share_active"].values, share_variance / size),
        "ensemble_index": (mean, variance / size),
        "ensemble_trend": (known_mean(trend, 1), known_variance(trend, 1) / size),
        "ensemble_swing": (known_mean(swing, 1), known_variance(swing, 1) / size),
        "ensemble_spread": (variance, 2 * variance**2 / (size - 1)),
        "earlier_share": (runs["earlier_share_active"].values, share_variance / earlier_size),
        "earlier_index": (earlier, variance / earlier_size),
        "change_since_earlier": (mean - earlier, variance / size + variance / earlier_size),
    }
