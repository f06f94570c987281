"""The regime index: its definition, and the steps from a height field to seven numbers.

References:
    Grams et al. 2017, doi:10.1038/nclimate3338; section 2.2 of https://arxiv.org/abs/2505.02680
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, fingerprint
from postproc.calendar import calendar_day
from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.lowpass import lowpass

AREA = np.repeat(np.cos(np.deg2rad(LATITUDES)), LONGITUDES.size)
AREA /= AREA.sum()
# A reduced field is its projection on each pattern, then the size of what the patterns miss.
PROJECTION = slice(0, len(REGIMES))
REMAINDER = len(REGIMES)
REDUCED = len(REGIMES) + 1


@dataclass(frozen=True, eq=False)
class Definition:
    """All that turns heights into the index. It defines the truth, so it is fitted once."""

    patterns: np.ndarray  # regime, latitude, longitude; normalised anomalies
    baseline: np.ndarray  # calendar day, latitude, longitude; metres
    norm: np.ndarray  # calendar day; metres
    mean: np.ndarray  # regime
    std: np.ndarray  # regime
    origin: str  # of the patterns: "official", "file" or "fit"
    first_day: np.datetime64
    last_day: np.datetime64
    name_correlation: np.ndarray  # regime; how well fitted clusters match their names, else 1

    def to_arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Definition":
        values: dict[str, Any] = {field.name: arrays[field.name][()] for field in fields(cls)}
        values["origin"] = str(values["origin"])
        return cls(**values)

    @cached_property
    def id(self) -> str:
        return fingerprint(self.to_arrays())

    @cached_property
    def _flat(self) -> np.ndarray:
        return self.patterns.reshape(len(REGIMES), -1).astype(float)

    @cached_property
    def _gram(self) -> np.ndarray:
        return (self._flat * AREA) @ self._flat.T

    def _explained(self, projection: np.ndarray) -> np.ndarray:
        """The mean square of the part of a field that lies in the span of the patterns."""
        inverse = np.linalg.pinv(self._gram, rcond=1e-6, hermitian=True)
        return ((projection @ inverse) * projection).sum(axis=-1)

    def reduce(self, heights: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Reduce each (latitude, longitude) field, valid on its day, to REDUCED numbers."""
        anomaly = (heights - self.baseline[calendar_day(days)]).reshape(len(days), AREA.size)
        anomaly = anomaly.astype(float)
        projection = anomaly @ (self._flat * AREA).T
        remainder = np.sqrt(np.maximum(anomaly**2 @ AREA - self._explained(projection), 0))
        return np.column_stack([projection, remainder]).astype(np.float32)

    def unfiltered_index(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The index without the low-pass: noisier, but it needs no later day."""
        normalised = reduced[..., PROJECTION] / self.norm[calendar_day(days)][..., None]
        return (normalised - self.mean) / self.std

    def index(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The index, for consecutive days along the last axis but one."""
        return self.unfiltered_index(lowpass(reduced[..., PROJECTION], axis=-2), days)

    def distances(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The area-weighted RMS distance from the normalised anomaly to each pattern."""
        normalised = reduced / self.norm[calendar_day(days)][..., None]
        projection = normalised[..., PROJECTION]
        size = self._explained(projection) + normalised[..., REMAINDER] ** 2
        return np.sqrt(np.maximum(size[..., None] - 2 * projection + np.diag(self._gram), 0))


def project(anomaly: xr.DataArray, patterns: xr.DataArray) -> xr.DataArray:
    """The area-weighted mean of anomaly times pattern, on whatever grid the two share."""
    anomaly, patterns = xr.align(anomaly, patterns, join="exact")
    area = xr.ufuncs.cos(np.deg2rad(patterns["latitude"]))
    return (anomaly * patterns).weighted(area).mean(["latitude", "longitude"], skipna=False)
