"""One model's runs of a series, or of the weather that drives it."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

DIMS = ("start", "member", "lead")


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
        present = due.notnull().values
        members = np.flatnonzero(present.any(axis=(0, 2))).max(initial=-1) + 1
        leads = np.flatnonzero(present.any(axis=(0, 1))).max(initial=-1) + 1
        return replace(self, values=due.isel(member=slice(members), lead=slice(leads)))
