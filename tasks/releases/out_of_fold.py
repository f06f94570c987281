"""A release's forecasts of its own training years, each from a fit that did not see that year."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days, season, winter_year
from postproc.model.training import Training
from postproc.names import HEADLINE, QUANTITIES, REGIMES, WEEKS
from tasks.base.store.formats import encode_arrays, read_arrays, write_once
from tasks.base.store.kinds import OUT_OF_FOLD
from tasks.base.store.objects import Objects

DIMS = ("quantity", "start", "week", "regime")


def out_of_fold_arrays(training: Training) -> Arrays:
    """The headline's and climatology's out-of-fold forecasts and their outcomes, for storage."""
    forecasts = training.out_of_fold["forecast"]
    tables = {
        "forecast": forecasts.sel({"method": HEADLINE}),
        "climatology": forecasts.sel({"method": "climatology"}),
        "observed": training.outcomes[list(QUANTITIES)].to_dataarray("quantity"),
    }
    arrays = {name: t.transpose(*DIMS).values.astype(np.float32) for name, t in tables.items()}
    return arrays | {"start": as_days(forecasts["start"])}


def save_out_of_fold(store: Objects, release: str, arrays: Arrays) -> None:
    """Store a release's `out_of_fold_arrays`."""
    write_once(store, OUT_OF_FOLD.key(release=release), encode_arrays(arrays, compress=True))


def load_out_of_fold(store: Objects, release: str) -> xr.Dataset | None:
    """The headline's `forecast`, `climatology` and `observed`, by quantity, start, week and regime.

    Each start has its `year` and `season`. None if the store does not have them.
    """
    arrays = read_arrays(store, OUT_OF_FOLD.key(release=release))
    return None if arrays is None else label_out_of_fold(arrays)


def label_out_of_fold(arrays: Arrays) -> xr.Dataset:
    """`out_of_fold_arrays` in the shape that `load_out_of_fold` gives."""
    starts = arrays["start"]
    return xr.Dataset(
        {name: (DIMS, values) for name, values in arrays.items() if name != "start"},
        coords={
            "quantity": list(QUANTITIES),
            "start": starts.astype("datetime64[ns]"),
            "week": list(WEEKS),
            "regime": list(REGIMES),
            "year": ("start", winter_year(starts)),
            "season": ("start", season(starts)),
        },
    )
