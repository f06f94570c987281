"""One model's runs of a series, or of the weather that drives it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import DAY, as_days

DIMS = ("start", "member", "lead")
# A model's habit is read off so many of its newest runs.
RECENT_RUNS = 13


@dataclass(frozen=True, eq=False)
class ModelRuns:
    """Past and new runs alike, in the model's own unit.

    Attributes:
        name: What readers see. It is unique within the series.
        values: By start (days, rising, each once), member and lead (0, 1, 2, ... days from the
            start); NaN where absent. Along `start` it has `due`, the time in UTC from which a
            run may be used, and `is_reforecast`, which is False where the source does not say.
        note: Sentences for the bulletin, if the model is missing, late or broken.
    """

    name: str
    values: xr.DataArray
    note: str | None = None

    def due_by(self, time: np.datetime64) -> "ModelRuns":
        """The runs that were due by a time. Not even the array's shape tells of later ones."""
        due = self.values.isel(start=self.values["due"].values <= time)
        present = np.isfinite(due.values)
        members = np.flatnonzero(present.any(axis=(0, 2))).max(initial=-1) + 1
        leads = np.flatnonzero(present.any(axis=(0, 1))).max(initial=-1) + 1
        return replace(self, values=due.isel(member=slice(members), lead=slice(leads)))


def labelled_runs(
    values: np.ndarray, starts: np.ndarray, due: np.ndarray, is_reforecast: np.ndarray
) -> xr.DataArray:
    """Values by start, member and lead, as `ModelRuns` has them."""
    coords = {
        "start": starts.astype("datetime64[s]"),
        "member": np.arange(values.shape[1]),
        "lead": np.arange(values.shape[2]),
        "due": ("start", due.astype("datetime64[s]")),
        "is_reforecast": ("start", is_reforecast),
    }
    return xr.DataArray(values.astype(np.float32, copy=False), coords, DIMS)


def pooled_by_day(runs: xr.DataArray) -> xr.DataArray:
    """Runs that start at different hours of one day, as one run that is due with the last."""
    days, row = np.unique(as_days(runs["start"].values), return_inverse=True)
    if len(days) == len(row):
        return runs.assign_coords(start=days.astype("datetime64[s]"))
    values = runs.values
    run, member = np.nonzero(np.isfinite(values).any(axis=2))
    place = pd.Series(run).groupby(row[run]).cumcount().to_numpy()
    pooled = np.full((len(days), place.max() + 1, values.shape[2]), np.nan, values.dtype)
    pooled[row[run], place] = values[run, member]
    last = np.searchsorted(row, np.arange(len(days)), "right") - 1
    return labelled_runs(pooled, days, runs["due"].values[last], runs["is_reforecast"].values[last])


def next_start(starts: np.ndarray) -> np.datetime64 | None:
    """The day by which the run after these should start, if they show a habit."""
    if len(gaps := np.diff(starts[-RECENT_RUNS:]) // DAY) < 2:
        return None
    latest = starts[-1] + np.quantile(gaps, 0.75, method="higher") * DAY
    # Mondays and Thursdays have two gaps, so the weekday tells which comes next.
    days = np.arange(starts[-1] + DAY, latest)
    is_weekly = np.isin(days - 7 * DAY, starts) & np.isin(days - 14 * DAY, starts)
    return np.append(days[is_weekly], latest)[0]
