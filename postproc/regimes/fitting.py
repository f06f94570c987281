"""Fit an index definition to a record of analyses."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.calendar import as_days, calendar_day, calendar_mean
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.index import AREA, Definition
from postproc.regimes.lowpass import lowpass
from postproc.regimes.patterns import cluster_fields, name_clusters

MIN_YEARS = 8
OFFICIAL_PERIOD = slice("1979", "2019")


@dataclass(frozen=True)
class OfficialScale:
    """The published normalisation, by calendar day, and standardisation, by regime."""

    norm: np.ndarray
    mean: np.ndarray
    std: np.ndarray


def require_long_record(days: int, description: str) -> None:
    """Refuse a record of under eight years, naming it by `description`."""
    if days < MIN_YEARS * 365:
        raise InputError(
            f"{description} holds {days / 365.25:.1f} years of days ({days}), and at least "
            f"{MIN_YEARS} years are needed",
            "Supply a longer record, or train to a later day.",
        )


def fit_definition(
    heights: xr.DataArray,
    *,
    patterns: np.ndarray | None = None,
    official: OfficialScale | None = None,
) -> Definition:
    """Fit the baseline and whatever else is not given.

    Args:
        heights: (day, latitude, longitude) on the product grid, on consecutive days, with
            NaN for a missing day.
        patterns: In regime order; without them, seven are found by clustering.
        official: Given with the official patterns, whose baseline is 1979 to 2019.
    """
    if official and _known_days(heights.sel(day=OFFICIAL_PERIOD)) >= MIN_YEARS * 365:
        heights = heights.sel(day=OFFICIAL_PERIOD)
    require_long_record(_known_days(heights), "The analysis record")
    days = as_days(heights["day"])
    position = calendar_day(days)
    baseline = calendar_mean(heights.values, position, window=91).astype(np.float32)
    filtered = lowpass(heights.values - baseline[position])
    known = np.isfinite(filtered[:, 0, 0])
    filtered, position = filtered[known], position[known]

    norm = official.norm if official else _seasonal_norm(filtered, position)
    if not (np.isfinite(baseline).all() and (norm > 0).all()):
        raise InputError(
            "The analysis record has no unbroken run of varying daily fields in some season",
            "Supply one field a day, all year round.",
        )
    filtered /= norm[position, None, None]
    origin = "official" if official else "fit" if patterns is None else "file"
    match = np.ones(len(REGIMES))
    if patterns is None:
        count = len(REGIMES)
        patterns, match = name_clusters(
            cluster_fields(filtered, clusters=count, modes=count, seed=0)
        )
    projection = filtered.reshape(-1, AREA.size) @ (patterns.reshape(-1, AREA.size) * AREA).T
    return Definition(
        patterns=patterns.astype(np.float32),
        baseline=baseline,
        norm=norm,
        mean=official.mean if official else projection.mean(axis=0),
        std=official.std if official else projection.std(axis=0),
        origin=origin,
        first_day=days[0],
        last_day=days[-1],
        name_correlation=match,
        area=AREA,
    )


def _known_days(heights: xr.DataArray) -> int:
    return int(np.isfinite(heights.values[:, 0, 0]).sum())


def _seasonal_norm(filtered: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The area mean of the grid-point standard deviation in a 31-day calendar window."""
    mean = calendar_mean(filtered, position, window=31)
    variance = calendar_mean(filtered**2, position, window=31) - mean**2
    return np.sqrt(np.maximum(variance, 0)).reshape(-1, AREA.size) @ AREA
