"""The regime index: its definition, and the steps from a height field to seven numbers.

References:
    Grams et al. 2017, doi:10.1038/nclimate3338; section 2.2 of https://arxiv.org/abs/2505.02680
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, fingerprint, in_blocks
from postproc.calendar import calendar_day
from postproc.names import REGIMES
from postproc.regimes.grid import cell_areas
from postproc.regimes.lowpass import lowpass

AREA = cell_areas().ravel()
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
    area: np.ndarray  # flattened grid; each cell's share
    stored_as: str | None = None  # the id by which releases and bulletins know it

    def to_arrays(self) -> Arrays:
        names = (field.name for field in fields(self) if field.name != "stored_as")
        return {name: np.asarray(getattr(self, name)) for name in names}

    @classmethod
    def from_arrays(cls, arrays: Arrays, stored_as: str | None = None) -> "Definition":
        values: dict[str, Any] = {name: array[()] for name, array in arrays.items()}
        values["origin"] = str(values["origin"])
        return cls(**values, stored_as=stored_as)

    @cached_property
    def id(self) -> str:
        """A short name. A new definition's depends only on its contents."""
        return self.stored_as or fingerprint(self.to_arrays())

    @cached_property
    def _flat(self) -> np.ndarray:
        return self.patterns.reshape(len(REGIMES), -1).astype(float)

    @cached_property
    def _gram(self) -> np.ndarray:
        return (self._flat * self.area) @ self._flat.T

    @cached_property
    def _baseline_projection(self) -> np.ndarray:
        return self.baseline.reshape(len(self.baseline), -1) @ (self._flat * self.area).T

    @cached_property
    def _orthonormal_axes(self) -> np.ndarray:
        sizes, axes = np.linalg.eigh(self._gram)
        distinct = sizes > 1e-6 * sizes.max()
        return axes[:, distinct] / np.sqrt(sizes[distinct])

    @cached_property
    def _inverse_gram(self) -> np.ndarray:
        return np.linalg.pinv(self._gram, rcond=1e-6, hermitian=True)

    def _explained(self, projection: np.ndarray) -> np.ndarray:
        """The mean square of the part of a field that lies in the span of the patterns."""
        return ((projection @ self._inverse_gram) * projection).sum(axis=-1)

    def _anomaly(self, heights: np.ndarray, days: np.ndarray) -> np.ndarray:
        anomaly = heights - self.baseline[calendar_day(days)]
        return anomaly.reshape(len(days), AREA.size).astype(float)

    def mean_height(self, heights: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The area mean of each field less that of the baseline for its day, in metres."""
        return (self._anomaly(heights, days) @ self.area).astype(np.float32)

    def uniform_rise_response(self) -> np.ndarray:
        """What a rise of one metre everywhere adds to the index, by calendar day and regime."""
        return self._flat @ self.area / self.std / self.norm[:, None]

    def reduce(self, heights: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Reduce each (latitude, longitude) field, valid on its day, to REDUCED numbers."""
        weighted = (self._flat * self.area).T

        def area_means(heights: np.ndarray, days: np.ndarray) -> np.ndarray:
            anomaly = self._anomaly(heights, days)
            return np.column_stack([anomaly @ weighted, anomaly**2 @ self.area])

        means = in_blocks(area_means, heights, days)
        projection, mean_square = means[:, PROJECTION], means[:, -1]
        remainder = np.sqrt(np.maximum(mean_square - self._explained(projection), 0))
        return np.column_stack([projection, remainder]).astype(np.float32)

    def shifted(self, reduced: np.ndarray, days: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """The reduced fields whose index is higher by `shift`, which is by day and regime."""
        shifted = reduced.copy()
        shifted[..., PROJECTION] += shift * self.std * self.norm[calendar_day(days)][..., None]
        return shifted

    def unfiltered_index(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The index without the low-pass: noisier, but it needs no later day."""
        normalised = reduced[..., PROJECTION] / self.norm[calendar_day(days)][..., None]
        return (normalised - self.mean) / self.std

    def index(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The index, for consecutive days along the last axis but one."""
        return self.unfiltered_index(lowpass(reduced[..., PROJECTION], axis=-2), days)

    def rms_anomaly(self, reduced: np.ndarray) -> np.ndarray:
        """The root mean square of each field's anomaly, in metres."""
        return np.sqrt(self._explained(reduced[..., PROJECTION]) + reduced[..., REMAINDER] ** 2)

    def pattern_heights(self, reduced: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Coordinates of the part of each whole field that the patterns span, whatever its date.

        The distance between two is the RMS difference of those parts, in metres.
        """
        whole = reduced[..., PROJECTION] + self._baseline_projection[calendar_day(days)]
        return whole @ self._orthonormal_axes

    def level_direction(self) -> np.ndarray:
        """The unit vector along which a rise of the whole field moves `pattern_heights`."""
        direction = self._flat @ self.area @ self._orthonormal_axes
        return direction / np.linalg.norm(direction)

    def separation(self, reduced: np.ndarray, other: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The least RMS difference that two fields can have, normalised as the index is."""
        difference = reduced - other
        size = self._explained(difference[..., PROJECTION]) + difference[..., REMAINDER] ** 2
        return np.sqrt(np.maximum(size, 0)) / self.norm[calendar_day(days)]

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
