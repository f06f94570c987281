"""One number from each field: the weighted mean of some points, or the mean of the whole area."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postproc.errors import InputError
from postproc.regimes.regrid import TOLERANCE, Axis, GridWindow, ascending, wrapped

# In degrees. A point belongs to a cell or a station this near, however fine the grid.
LEAST_REACH = 0.25
FARTHEST_STATION = 1.0
# A field with less of the area than this, against the fullest beside it, has holes.
LEAST_COVER = 0.99


class Point(NamedTuple):
    latitude: float
    longitude: float
    weight: float = 1.0

    def __str__(self) -> str:
        return f"{self.latitude:g},{self.longitude:g}"


def checked_point(numbers: Sequence[float]) -> Point:
    """The point of a latitude, a longitude and perhaps a weight. Raises ValueError for others."""
    if len(numbers) not in (2, 3):
        raise ValueError("a point is a latitude, a longitude and perhaps a weight")
    point = Point(*numbers)
    if not (abs(point.latitude) <= 90 and -180 <= point.longitude <= 360):
        raise ValueError(f"{point} is not on Earth; give the latitude first, in degrees")
    if not 0 < point.weight < np.inf:
        raise ValueError(f"the weight of {point} must be above zero")
    return point


def window_at(points: Sequence[Point], latitudes: np.ndarray, longitudes: np.ndarray) -> GridWindow:
    """The rows and columns of a grid around the points, or all of them for no point.

    Raises:
        InputError: If a point lies outside the grid.
    """
    rows, columns = ascending(latitudes), ascending(wrapped(longitudes))
    if abs(rows[1]).max() > 90 + TOLERANCE:
        raise InputError("its latitudes are not in degrees", "Add latitudes and longitudes.")
    if not points:
        return GridWindow(Axis.between(*rows, rows[1]), Axis.between(*columns, columns[1]))
    north = [_neighbours(rows[1] - point.latitude) for point in points]
    east = [_neighbours(wrapped(columns[1] - point.longitude)) for point in points]
    for point, *found in zip(points, north, east, strict=True):
        if None in found:
            raise _outside(point, rows[1], columns[1])
    return GridWindow(_axis(*rows, np.array(north)), _axis(*columns, np.array(east)))


def nearest_stations(
    points: Sequence[Point], latitudes: np.ndarray, longitudes: np.ndarray
) -> np.ndarray:
    """For each point, its position among stations or the cells of a projected grid."""
    nearest = []
    for point in points:
        eastwards = wrapped(longitudes - point.longitude) * np.cos(np.deg2rad(point.latitude))
        distances = np.nan_to_num(np.hypot(latitudes - point.latitude, eastwards), nan=np.inf)
        if distances.min() > FARTHEST_STATION:
            raise _outside(point, latitudes, wrapped(longitudes))
        nearest.append(distances.argmin())
    return np.array(nearest)


def mean_at(points: Sequence[Point], window: GridWindow, values: np.ndarray) -> np.ndarray:
    """From fields on `window_at`'s window to a number each. Masked cells, such as sea, don't count.

    A field is NaN if a point has no cell with a value, or the area has holes.
    """
    rows, columns = window.rows, window.columns
    if not points:
        areas = np.cos(np.deg2rad(rows.degrees))[:, None] * np.ones(len(columns.degrees))
        means, cover = _weighted(values.reshape(len(values), -1), areas.ravel())
        return np.where(cover >= LEAST_COVER * cover.max(), means, np.nan)
    north = ((rows.below, 1 - rows.share_above), (rows.above, rows.share_above))
    east = ((columns.below, 1 - columns.share_above), (columns.above, columns.share_above))
    corners = np.stack([values[:, row, column] for row, _ in north for column, _ in east], -1)
    shares = np.stack([first * second for _, first in north for _, second in east], -1)
    weights = np.array([point.weight for point in points])
    return _weighted(corners, shares)[0] @ (weights / weights.sum())


def _weighted(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean along the last axis of the values that are there, and the weight that they have."""
    present = np.isfinite(values)
    cover = (present * weights).sum(axis=-1)
    total = (np.where(present, values, 0) * weights).sum(axis=-1)
    return total / np.where(cover > 0, cover, np.nan), cover


def _neighbours(offsets: np.ndarray) -> tuple[int, int, float] | None:
    """From each line's offset from a point, the lines on either side and the second's share."""
    order, nearest = np.argsort(offsets), int(abs(offsets).argmin())
    gaps = np.diff(offsets[order])
    step = np.sort(gaps)[(len(gaps) - 1) // 2] if len(gaps) else 0
    after = int(np.searchsorted(offsets[order], 0))
    is_between = 0 < after < len(order) and gaps[after - 1] < 2 * step - TOLERANCE
    if is_between and abs(offsets[nearest]) > TOLERANCE:
        return order[after - 1], order[after], -offsets[order[after - 1]] / gaps[after - 1]
    return (nearest, nearest, 0.0) if abs(offsets[nearest]) <= max(step / 2, LEAST_REACH) else None


def _axis(positions: np.ndarray, degrees: np.ndarray, neighbours: np.ndarray) -> Axis:
    sides = neighbours[:, :2].astype(int)
    needed = np.unique(sides)
    below, above = np.searchsorted(needed, sides).T
    return Axis(positions[needed], degrees[needed], below, above, neighbours[:, 2])


def _outside(point: Point, latitudes: np.ndarray, longitudes: np.ndarray) -> InputError:
    return InputError(
        f"the point {point} lies outside its grid, which has latitudes {np.nanmin(latitudes):g} to "
        f"{np.nanmax(latitudes):g} and longitudes {np.nanmin(longitudes):g} to "
        f"{np.nanmax(longitudes):g}",
        "Give `at` the latitude first, and longitudes west of Greenwich as negative.",
    )
