"""Bilinear interpolation from any regular grid to the product grid, by coordinate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postproc.errors import InputError
from postproc.regimes.grid import EAST, LATITUDES, LONGITUDES, NORTH, SOUTH, WEST

# GRIB1 rounds coordinates to thousandths of a degree.
TOLERANCE = 2e-3
COARSEST_STEP = 10.0
# Wide enough for Gaussian latitudes, which are not quite evenly spaced.
STEP_VARIATION = 0.05


@dataclass(frozen=True)
class Axis:
    """The part of one source axis that is needed, and how it maps to the target points."""

    positions: np.ndarray  # in the source, ordered by ascending coordinate
    degrees: np.ndarray
    below: np.ndarray  # for each target, its neighbours among `positions`
    above: np.ndarray
    share_above: np.ndarray

    @classmethod
    def between(cls, positions: np.ndarray, degrees: np.ndarray, targets: np.ndarray) -> "Axis":
        """Targets beyond either end take the nearest value."""
        place = np.interp(targets, degrees, np.arange(degrees.size))
        nearest = place.round().astype(int)
        place = np.where(abs(degrees[nearest] - targets) <= TOLERANCE, nearest, place)
        below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
        return cls(positions, degrees, below, above, place - below)

    def interpolate(self, values: np.ndarray, axis: int) -> np.ndarray:
        """The values at the targets, interpolated linearly along one axis."""
        below = values.take(self.below, axis)
        if not self.share_above.any():
            return below
        share = np.expand_dims(self.share_above, tuple(range(1, values.ndim - axis % values.ndim)))
        return below + share.astype(np.result_type(below, np.float32)) * (
            values.take(self.above, axis) - below
        )


@dataclass(frozen=True)
class GridWindow:
    """The rows and columns to read from a source grid."""

    rows: Axis
    columns: Axis

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """From (..., row, column) on this window to (..., latitude, longitude) on its targets."""
        return self.rows.interpolate(self.columns.interpolate(values, -1), -2)

    def box_mean(self, values: np.ndarray) -> np.ndarray:
        """The area-weighted mean over the source's own points in the regime box."""
        return np.einsum("...ij,ij->...", values, self._box_weights)

    @cached_property
    def _box_weights(self) -> np.ndarray:
        latitudes = self.rows.degrees
        weights = np.outer(
            np.cos(np.deg2rad(latitudes)) * _within(latitudes, SOUTH, NORTH),
            _within(self.columns.degrees, WEST, EAST),
        )
        return weights / weights.sum()


def box_window(
    latitudes: np.ndarray,
    longitudes: np.ndarray,
    *,
    targets: tuple[np.ndarray, ...] = (LATITUDES, LONGITUDES),
) -> GridWindow:
    """The source points in the regime box, and those just outside that interpolation needs.

    Raises:
        InputError: If the grid is irregular, or stops more than one step short of an edge.
    """
    return GridWindow(
        _box_axis("latitude", *ascending(latitudes), SOUTH, NORTH, targets[0]),
        _box_axis("longitude", *ascending(wrapped(longitudes)), WEST, EAST, targets[1]),
    )


def circle_window(
    latitudes: np.ndarray, longitudes: np.ndarray, *, latitude: float, whole: bool = True
) -> GridWindow:
    """Every longitude of the one or two source rows that give the circle at `latitude`.

    Raises:
        InputError: If no rows enclose that latitude, or `whole` and the circle has a gap.
    """
    positions, degrees = ascending(latitudes)
    around = Axis.between(positions, degrees, np.array([latitude]))
    rows = np.union1d(around.below, around.above)
    if not _within(np.array(latitude), degrees[0], degrees[-1]) or (
        np.ptp(degrees[rows]) > COARSEST_STEP
    ):
        raise InputError(
            f"the grid has no rows at or closely around {latitude:g}N (its latitudes run from "
            f"{degrees[0]:g} to {degrees[-1]:g})",
            "Supply a file that includes that latitude.",
        )
    columns, circle = ascending(wrapped(longitudes))
    steps = np.diff(circle, append=circle[0] + 360)
    if whole and (steps.max() > COARSEST_STEP + TOLERANCE or not _even(steps)):
        raise InputError(
            f"the grid lacks the whole circle at {latitude:g}N (a gap of {steps.max():g} "
            "degrees), so it gives no zonal mean",
            "Supply all longitudes, evenly spaced.",
        )
    return GridWindow(
        Axis.between(positions[rows], degrees[rows], np.array([latitude])),
        Axis.between(columns, circle, circle),
    )


def wrapped(longitudes: np.ndarray) -> np.ndarray:
    """Longitudes in degrees from -180 up to 180."""
    return (np.asarray(longitudes, dtype=float) + 180) % 360 - 180


def ascending(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions and values in ascending order; a repeated meridian is kept once."""
    degrees = np.asarray(degrees, dtype=float)
    if not degrees.size or not np.isfinite(degrees).all():
        raise InputError("the grid's coordinates have missing values", "Write the file again.")
    _, positions = np.unique(degrees.round(4), return_index=True)
    return positions, degrees[positions]


def _box_axis(
    name: str,
    positions: np.ndarray,
    degrees: np.ndarray,
    low: float,
    high: float,
    targets: np.ndarray,
) -> Axis:
    step = float(np.median(np.diff(degrees))) if degrees.size > 1 else 0.0
    near = _within(degrees, low - step, high + step)
    reach = step + TOLERANCE
    if near.sum() < 2 or degrees[near][0] > low + reach or degrees[near][-1] < high - reach:
        held = f"{degrees[near][0]:g} to {degrees[near][-1]:g}" if near.any() else "none"
        raise InputError(
            f"the grid does not cover the regime box: {name} {low:g} to {high:g} is needed, and "
            f"it has {held} of that",
            "Supply fields that span 30N to 90N and 80W to 40E.",
        )
    positions, degrees = positions[near], degrees[near]
    steps = np.diff(degrees)
    if not _even(steps) or step > COARSEST_STEP + TOLERANCE:
        raise InputError(
            f"the grid is not regular, or too coarse: its {name} steps in the regime box run from "
            f"{steps.min():g} to {steps.max():g} degrees",
            f"Supply a regular latitude-longitude grid with steps of at most {COARSEST_STEP:g} "
            "degrees.",
        )
    stencil = Axis.between(positions, degrees, targets)
    needed = _within(degrees, low, high)
    needed[stencil.below] = needed[stencil.above] = True
    return Axis.between(positions[needed], degrees[needed], targets)


def _even(steps: np.ndarray) -> bool:
    return bool(np.ptp(steps) <= STEP_VARIATION * steps.min() + TOLERANCE)


def _within(degrees: np.ndarray, low: float, high: float) -> np.ndarray:
    return (degrees >= low - TOLERANCE) & (degrees <= high + TOLERANCE)
