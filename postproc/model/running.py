"""Fit or run one method on just the cases that have what it needs."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.cases.table import present, select_cases
from postproc.errors import InsufficientData
from postproc.methods.base import Method, Options


def usable_rows(method: Method, cases: xr.Dataset) -> np.ndarray:
    rows = np.ones(cases.sizes["start"], dtype=bool)
    for need in method.needs:
        rows &= present(cases, need)
    return rows


def method_view(method: Method, cases: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """The chosen cases, with the ensemble's variables along `start` if the method uses them."""
    if not method.uses_ensemble:
        return cases.drop_dims("run").isel(start=rows)
    chosen = select_cases(cases, rows)
    by_run = chosen[[name for name, values in chosen.items() if "run" in values.dims]]
    return chosen.drop_dims("run").merge(by_run.rename(run="start"), join="exact")


def require_enough(method: Method, cases: xr.Dataset) -> None:
    rows = usable_rows(method, cases)
    years = len(np.unique(cases["year"].values[rows]))
    if years < method.least_years or rows.sum() < method.least_cases:
        raise InsufficientData(
            f"it needs {method.least_cases} cases over {method.least_years} years with "
            f"{' and '.join(method.needs) or 'an outcome'}, and has {rows.sum()} over {years}"
        )


def fit_method(method: Method, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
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
    """The method's own output for every case, NaN where it lacks an input."""
    rows = usable_rows(method, cases)
    output = method.predict(fitted, method_view(method, cases, rows)) if rows.any() else {}
    padded = no_forecast(cases)
    for name, values in output.items():
        padded[name] = np.full((len(rows), *values.shape[1:]), np.nan)
        padded[name][rows] = values
    return padded
