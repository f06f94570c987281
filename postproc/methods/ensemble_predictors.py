"""Predictors from the ensembles, for the methods that see every model at once.

The models are averaged first. A coefficient for each would cost more in noise than it could gain.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, known_mean, known_variance
from postproc.calendar import case_weights
from postproc.cases.table import models_of, of_model
from postproc.learning.multi_model import fit_covariance, fit_model_weights, impute, weighted_mean
from postproc.learning.scaling import expected_signal, fit_signal
from postproc.names import INDEPENDENT_REGIMES, REGIMES
from postproc.regimes.activity import WEEK_LEADS

# Where a model has no run, these take the values that the other models' lead one to expect.
IMPUTED = ("ensemble_share", "ensemble_index", "ensemble_trend")
READ = [
    *("members", "member_index", "ensemble_share_active", "ensemble_mean_index"),
    *("variance_share_active", "variance_mean_index", "ensemble_vortex", "run_model"),
    *("earlier_members", "earlier_share_active", "earlier_mean_index"),
]


def fit_ensemble_signals(cases: xr.Dataset, outcomes: xr.Dataset) -> Arrays:
    """The mean and variance of each model's statistics, and how the models are to be combined."""
    signals = {
        f"{name}_{model}": fit_signal(*pair)
        for model, runs in _runs_by_model(cases)
        if runs.sizes["run"]
        for name, pair in _statistics(runs).items()
    }
    by_model = _predictors_by_model(signals, cases)
    if by_model["ensemble_index"].shape[-1] == 1:
        return signals
    for name in IMPUTED:
        anomalies = _by_week(by_model[name] - _means(signals, cases, name))
        signals[f"covariance/{name}"] = np.array(list(map(fit_covariance, anomalies)))
    index = _imputed(signals, cases, "ensemble_index", by_model["ensemble_index"])
    counts = case_weights(cases["start"].values) * INDEPENDENT_REGIMES / len(REGIMES)
    signals["weights"] = fit_model_weights(
        _by_week(index - _means(signals, cases, "ensemble_index")),
        _by_week(outcomes["mean_index"].values[..., None])[..., 0],
        np.repeat(counts, len(REGIMES)),
    )
    return signals


def ensemble_predictors(signals: Arrays, cases: xr.Dataset) -> Arrays:
    """The models' weighted means by start, week and regime, NaN where no model has a value.

    Each is the value expected of endless ensembles, so it means the same at any size.
    """
    by_model, weights = _predictors_by_model(signals, cases), signals.get("weights", np.ones(1))
    predictors = {
        name: weighted_mean(_imputed(signals, cases, name, values), weights)
        for name, values in by_model.items()
    }
    # Not every model has an earlier run, so each is compared with its own.
    for name in ("share", "index"):
        change = weighted_mean(by_model[f"ensemble_{name}"] - by_model[f"earlier_{name}"], weights)
        predictors[f"earlier_{name}"] = predictors[f"ensemble_{name}"] - change
    return predictors


def reached_weeks(cases: xr.Dataset) -> np.ndarray:
    """(start, week): whether any model's run forecasts that week."""
    reached = np.isfinite(cases["ensemble_mean_index"].values[..., 0])
    starts, runs = cases["start"].values, cases["run"].values
    return np.column_stack([np.isin(starts, runs[week]) for week in reached.T])


def _runs_by_model(cases: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    runs = cases[READ].isel(run=np.isin(cases["run"].values, cases["start"].values))
    for model in models_of(cases):
        yield model, of_model(runs, model)


def _predictors_by_model(signals: Arrays, cases: xr.Dataset) -> Arrays:
    """By start, week, regime and fitted model; NaN where that model has no run."""
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for model, runs in _runs_by_model(cases):
        if f"ensemble_index_{model}" not in signals:
            continue
        by_run = {
            name: expected_signal(*pair, signals[f"{name}_{model}"])
            for name, pair in _statistics(runs).items()
        } | {"ensemble_vortex": runs["ensemble_vortex"].values[..., None]}
        rows = np.isin(cases["start"].values, runs["run"].values)
        for name, values in by_run.items():
            column = np.full((len(rows), *values.shape[1:]), np.nan)
            column[rows] = values
            columns[name].append(column)
    return {name: np.stack(by_model, axis=-1) for name, by_model in columns.items()}


def _imputed(signals: Arrays, cases: xr.Dataset, name: str, values: np.ndarray) -> np.ndarray:
    if (covariances := signals.get(f"covariance/{name}")) is None:
        return values
    means = _means(signals, cases, name)
    by_week = map(impute, (values - means).swapaxes(0, 1), covariances)
    return np.stack(list(by_week), axis=1) + means


def _means(signals: Arrays, cases: xr.Dataset, name: str) -> np.ndarray:
    """A statistic's mean in training, by week, regime and fitted model."""
    names = (f"{name}_{model}" for model in models_of(cases))
    return np.stack([signals[key][0] for key in names if key in signals], axis=-1)


def _by_week(values: np.ndarray) -> np.ndarray:
    """From (start, week, regime, model) to (week, start and regime, model)."""
    return values.swapaxes(0, 1).reshape(values.shape[1], -1, values.shape[-1])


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
