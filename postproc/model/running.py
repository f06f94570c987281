"""Fit or run one method on just the cases that have what it needs."""

from collections.abc import Collection

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.cases.table import models_of, present
from postproc.errors import InsufficientData
from postproc.methods.base import Method, Options
from postproc.methods.ensemble import RawEnsemble
from postproc.names import ENSEMBLE_NEEDS


def runs_seen_by(method: Method, cases: xr.Dataset) -> np.ndarray:
    """Which rows along `run` are of the model, or the models, that a method uses."""
    if method.joint:
        return np.asarray(cases["corrected"].values | ("corrected ensemble" not in method.needs))
    models = models_of(cases)
    return np.isin(cases["run_model"].values, [m for m in models if method.sees(m, models)])


def served_rows(method: Method, cases: xr.Dataset, runs: np.ndarray) -> np.ndarray:
    """Which cases have a run that the method uses, among these rows along `run`."""
    return np.isin(cases["start"].values, cases["run"].values[runs & runs_seen_by(method, cases)])


def blendable_starts(
    methods: Collection[Method], cases: xr.Dataset, runs: np.ndarray, raw_runs: np.ndarray
) -> xr.DataArray:
    """By method and start: whether it uses no ensemble, or one of these rows along `run`.

    Args:
        raw_runs: The rows that count for a raw ensemble.
    """
    rows = [
        served_rows(method, cases, raw_runs if isinstance(method, RawEnsemble) else runs)
        | (not method.uses_ensemble)
        for method in methods
    ]
    return xr.DataArray(rows, {"method": [m.name for m in methods]}, ("method", "start"))


def usable_rows(method: Method, cases: xr.Dataset) -> np.ndarray:
    """Which cases have all that the method needs."""
    rows = np.ones(cases.sizes["start"], dtype=bool)
    for need in method.needs:
        if need in ENSEMBLE_NEEDS:
            rows &= served_rows(method, cases, cases["corrected"].values | (need == "ensemble"))
        else:
            rows &= present(cases, need)
    return rows


def method_view(method: Method, cases: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """The chosen cases as a method sees them. One model's variables are put along `start`."""
    if not method.uses_ensemble:
        return cases.drop_dims("run").isel(start=rows)
    runs = runs_seen_by(method, cases) & np.isin(cases["run"].values, cases["start"].values[rows])
    chosen = cases.drop_vars("member_path").isel(start=rows, run=runs)
    if method.joint:
        return chosen
    variables = chosen.data_vars.variables
    by_run = chosen[[name for name in variables if "run" in variables[name].dims]]
    return chosen.drop_dims("run").merge(by_run.rename(run="start"), join="exact")


def require_enough(method: Method, cases: xr.Dataset) -> None:
    """Raise InsufficientData if too few cases or years have all that the method needs."""
    rows = usable_rows(method, cases)
    years = len(np.unique(cases["year"].values[rows]))
    if years < method.least_years or rows.sum() < method.least_cases:
        raise InsufficientData(
            f"it needs {method.least_cases} cases over {method.least_years} years with "
            f"{' and '.join(method.needs) or 'an outcome'}, and has {rows.sum()} over {years}"
        )


def fit_method(method: Method, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
    """The arrays that the method learns from the cases that have all that it needs."""
    rows = usable_rows(method, cases)
    if not rows.any():
        if method.least_cases:
            raise InsufficientData("no case has what it needs")
        return {}
    return method.fit(method_view(method, cases, rows), outcomes.isel(start=rows), options)


def no_forecast(cases: xr.Dataset) -> Arrays:
    """The output of a method that has a forecast for none of the cases."""
    return {"share_active": np.full(cases["climatology"].shape, np.nan)}


def run_method(method: Method, fitted: Arrays, cases: xr.Dataset) -> Arrays:
    """The method's output for every case, NaN where it lacks an input."""
    rows = usable_rows(method, cases)
    output = method.predict(fitted, method_view(method, cases, rows)) if rows.any() else {}
    padded = no_forecast(cases)
    for name, values in output.items():
        padded[name] = np.full((len(rows), *values.shape[1:]), np.nan)
        padded[name][rows] = values
    return padded
