"""The regimes' patterns as filled contours over coastlines, on an equal-area projection."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from contourpy import contour_generator
from scipy.interpolate import RectBivariateSpline

from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import Definition
from tasks.site.charts.svg import line
from tasks.site.coastlines import coastlines

WIDTH, HEIGHT, EARTH_RADIUS = 600, 400, 375
CENTRE_NORTH, CENTRE_EAST = np.deg2rad([56.5, -19.5])
MID_JANUARY = 15
LEVELS = (-125, -100, -75, -50, -25, 25, 50, 75, 100, 125)
SHADES = (
    *("#3a72b0", "#5b93c6", "#86b4d8", "#b1d1e7", "#d9e9f3", "#ffffff"),
    *("#fde4d3", "#f9c3a5", "#f09c7b", "#dd7059", "#c4483f"),
)
FINE_NORTH = np.arange(LATITUDES[0], LATITUDES[-1] + 0.1, 1.5)
FINE_EAST = np.arange(LONGITUDES[0], LONGITUDES[-1] + 0.1, 1.5)


@dataclass(frozen=True)
class Centre:
    metres: float
    north: float
    east: float
    x: float
    y: float


@dataclass(frozen=True)
class Map:
    """SVG paths, and the pattern's highest and lowest points."""

    bands: dict[str, str]  # by shade
    coasts: str
    edge: str
    high: Centre
    low: Centre


def regime_maps(definition: Definition) -> dict[str, Map]:
    """In metres as of mid-January: the patterns are scaled to each season's variability."""
    east, north = np.meshgrid(FINE_EAST, FINE_NORTH)
    x, y = _project(east, north)
    edge = line(*(np.r_[v[0], v[:, -1], v[::-1, 0]] for v in (x, y)))
    coasts, maps = _coasts(), {}
    for regime, pattern in zip(REGIMES, definition.patterns, strict=True):
        spline = RectBivariateSpline(LATITUDES, LONGITUDES, pattern * definition.norm[MID_JANUARY])
        metres = spline(FINE_NORTH, FINE_EAST)
        contours = contour_generator(x, y, metres, fill_type="OuterOffset")
        bands = {
            shade: "".join(
                f"{line(*ring.T)}Z"
                for points, offsets in zip(*contours.filled(*limits), strict=True)
                for ring in np.split(np.asarray(points), np.asarray(offsets)[1:-1])
            )
            for shade, limits in zip(SHADES, pairwise((-1e9, *LEVELS, 1e9)), strict=True)
        }
        high, low = (
            Centre(*(float(values.flat[point]) for values in (metres, north, east, x, y)))
            for point in (metres.argmax(), metres.argmin())
        )
        maps[regime] = Map(bands, coasts, edge, high, low)
    return maps


def _coasts() -> str:
    paths = []
    for coast in coastlines():
        x, y = _project(*coast.T)
        in_view = (np.abs(x - WIDTH / 2) < 0.6 * WIDTH) & (np.abs(y - HEIGHT / 2) < 0.6 * HEIGHT)
        paths.append(line(np.where(in_view, x, np.nan), y))
    return "".join(paths)


def _project(east: np.ndarray, north: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lambert's azimuthal projection, in the drawing's units."""
    east, north = np.deg2rad(east) - CENTRE_EAST, np.deg2rad(north)
    across, along = np.cos(north) * np.sin(east), np.cos(north) * np.cos(east)
    up = np.cos(CENTRE_NORTH) * np.sin(north) - np.sin(CENTRE_NORTH) * along
    near = np.sin(CENTRE_NORTH) * np.sin(north) + np.cos(CENTRE_NORTH) * along
    scale = EARTH_RADIUS * np.sqrt(2 / (1 + near))
    return WIDTH / 2 + scale * across, 0.55 * HEIGHT - scale * up
