"""Height anomalies as filled contours over coastlines, on an equal-area projection."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from contourpy import contour_generator
from scipy.interpolate import RectBivariateSpline

from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import Definition
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.wording import signed
from tasks.site.charts.svg import line
from tasks.site.coastlines import coastlines
from tasks.site.colours import DIVERGING

WIDTH, HEIGHT, EARTH_RADIUS = 600, 400, 375
CENTRE_NORTH, CENTRE_EAST = np.deg2rad([56.5, -19.5])
MID_JANUARY = 15
PATTERN_LEVELS = (-125, -100, -75, -50, -25, 25, 50, 75, 100, 125)
# An expected anomaly is a tenth as large in week 4 as in week 1, so these steps double.
FORECAST_LEVELS = (-80, -40, -20, -10, -5, 5, 10, 20, 40, 80)
FINE_NORTH = np.arange(LATITUDES[0], LATITUDES[-1] + 0.1, 1.5)
FINE_EAST = np.arange(LONGITUDES[0], LONGITUDES[-1] + 0.1, 1.5)
# By name, the degrees north and east of the places that a centre is named by.
PLACES = {
    "Greenland": (70, -42),
    "southern Greenland": (61, -45),
    "Baffin Island": (68, -70),
    "Labrador": (55, -63),
    "Newfoundland": (47, -52),
    "the US east coast": (39, -73),
    "Bermuda": (33, -60),
    "the mid-Atlantic": (51, -32),
    "the Azores": (38, -30),
    "Iceland": (65, -19),
    "Svalbard": (79, 15),
    "the Norwegian Sea": (68, 2),
    "Scandinavia": (63, 16),
    "north-west Russia": (62, 37),
    "the British Isles": (55, -6),
    "the Bay of Biscay": (46, -8),
    "Iberia": (38, -6),
    "central Europe": (50, 13),
    "the Black Sea": (45, 33),
    "the Mediterranean": (37, 15),
    "the North Pole": (90, 0),
}


@dataclass(frozen=True)
class Centre:
    metres: float
    north: float
    east: float
    x: float
    y: float

    @property
    def place(self) -> str:
        north, east = np.transpose([*PLACES.values()])
        x, y = _project(east, north)
        return [*PLACES][np.hypot(x - self.x, y - self.y).argmin()]


@dataclass(frozen=True)
class Map:
    """SVG paths, and the field's highest and lowest points."""

    bands: dict[str, str]  # by shade
    high: Centre
    low: Centre
    marked: dict[str, Centre]  # by letter, those of the two that reach the faintest shade


def regime_maps(definition: Definition) -> dict[str, Map]:
    """In metres as of mid-January: the patterns are scaled to each season's variability."""
    return {
        regime: _contoured(pattern * definition.norm[MID_JANUARY], PATTERN_LEVELS)
        for regime, pattern in zip(REGIMES, definition.patterns, strict=True)
    }


def forecast_maps(bulletin: Bulletin) -> dict[int, Map]:
    """The expected height anomaly by week; empty for a bulletin without maps."""
    weeks = bulletin.height_maps.weeks if bulletin.height_maps else []
    return {week.week: _contoured(np.array(week.metres), FORECAST_LEVELS) for week in weeks}


def band_names(levels: tuple[int, ...]) -> list[str]:
    """The heights that each shade stands for, from the lowest."""
    between = [f"{signed(low)} to {signed(high)} m" for low, high in pairwise(levels)]
    return [f"under {signed(levels[0])} m", *between, f"over {signed(levels[-1])} m"]


def _contoured(field: np.ndarray, levels: tuple[int, ...]) -> Map:
    east, north = np.meshgrid(FINE_EAST, FINE_NORTH)
    x, y = _project(east, north)
    metres = RectBivariateSpline(LATITUDES, LONGITUDES, field)(FINE_NORTH, FINE_EAST)
    contours = contour_generator(x, y, metres, fill_type="OuterOffset")
    bands = {
        shade: "".join(
            f"{line(*ring.round().T)}Z"
            for points, offsets in zip(*contours.filled(*limits), strict=True)
            for ring in np.split(np.asarray(points), np.asarray(offsets)[1:-1])
        )
        for shade, limits in zip(DIVERGING, pairwise((-1e9, *levels, 1e9)), strict=True)
    }
    high, low = (
        Centre(*(float(values.flat[point]) for values in (metres, north, east, x, y)))
        for point in (metres.argmax(), metres.argmin())
    )
    faintest = min(map(abs, levels))
    marked = {"H": high} if high.metres >= faintest else {}
    return Map(bands, high, low, marked | ({"L": low} if low.metres <= -faintest else {}))


@cache
def edge() -> str:
    """The outline of the grid."""
    x, y = _project(*np.meshgrid(FINE_EAST, FINE_NORTH))
    return line(*(np.r_[v[0], v[:, -1], v[::-1, 0]] for v in (x, y)))


@cache
def coasts() -> str:
    paths = []
    for coast in coastlines():
        x, y = _project(*coast.T)
        in_view = (np.abs(x - WIDTH / 2) < 0.6 * WIDTH) & (np.abs(y - HEIGHT / 2) < 0.6 * HEIGHT)
        paths.append(line(np.where(in_view, x, np.nan).round(), y.round()))
    return "".join(paths)


def _project(east: np.ndarray, north: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lambert's azimuthal projection, in the drawing's units."""
    east, north = np.deg2rad(east) - CENTRE_EAST, np.deg2rad(north)
    across, along = np.cos(north) * np.sin(east), np.cos(north) * np.cos(east)
    up = np.cos(CENTRE_NORTH) * np.sin(north) - np.sin(CENTRE_NORTH) * along
    near = np.sin(CENTRE_NORTH) * np.sin(north) + np.cos(CENTRE_NORTH) * along
    scale = EARTH_RADIUS * np.sqrt(2 / (1 + near))
    return WIDTH / 2 + scale * across, 0.55 * HEIGHT - scale * up
