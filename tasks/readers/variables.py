"""The variables that are read from gridded files. Each is one record, listed at the end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from postproc.quality.fields import impossible_height
from postproc.regimes.grid import EAST, LATITUDES, LONGITUDES, NORTH, SOUTH, WEST
from postproc.regimes.regrid import GridWindow, box_window, circle_window
from tasks.readers.units import KELVIN, METRES, METRES_A_SECOND, Units

# From fields by row and column on a window of the file's grid.
Reduction = Callable[[GridWindow, np.ndarray], np.ndarray]
# As `impossible_height`.
ShapeTest = Callable[[np.ndarray, np.ndarray, float], tuple[int, str] | None]


@dataclass(frozen=True, eq=False)
class KeptGrid:
    """The part of each field that is kept."""

    window: Callable[[np.ndarray, np.ndarray], GridWindow]  # from a file's latitudes and longitudes
    coords: Mapping[str, np.ndarray]  # of what is kept; empty for a single number
    keep: Reduction
    mean: Reduction
    # To order from ECMWF: north, west, south, east. Edges must lie on the S2S grid.
    area: tuple[float, float, float, float]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))


@dataclass(frozen=True, eq=False, kw_only=True)
class Variable:
    """One quantity on one level."""

    name: str  # in the archive's keys and arrays
    title: str
    hectopascals: int | None  # None near the ground, where its names say the level
    units: Units
    grid: KeptGrid
    # In our unit, of any point. A field outside it shows that its file is misread.
    plausible: tuple[float, float]
    # Of a field's mean, where that shuts out the other levels.
    plausible_mean: tuple[float, float] | None = None
    shape_test: ShapeTest | None = None
    # The RMS difference beyond which two analyses cannot be of one day.
    largest_disagreement: float = np.inf
    # If given, providers' fields are stored in 16 bits, as whole numbers of so many to our unit.
    steps_per_unit: int | None = None

    grib_units: Mapping[str, str]  # by eccodes' short name
    step_type: str = "instant"  # in eccodes' words; "avg" is a mean over a period
    netcdf_names: str  # a regular expression, in any case
    # What the providers call it, where they have it.
    era5_name: str = ""
    s2s_name: str = ""
    mars_parameter: str = ""
    gefs_words: tuple[str, str] = ("", "")  # its name and level in an index

    @property
    def needs_no_level(self) -> bool:
        """Whether its names or its values show its level, where a file gives none."""
        return self.hectopascals is None or self.plausible_mean is not None

    @property
    def description(self) -> str:
        return f"{self.title} ({' or '.join(self.grib_units)})"


def _zonal_mean(window: GridWindow, values: np.ndarray) -> np.ndarray:
    return window.interpolate(values).mean(axis=(1, 2))


REGIME_BOX = KeptGrid(
    window=box_window,
    coords={"latitude": LATITUDES, "longitude": LONGITUDES},
    keep=GridWindow.interpolate,
    mean=GridWindow.box_mean,
    area=(90, -81, 30, 40.5),
)
CIRCLE_AT_60N = KeptGrid(
    window=partial(circle_window, latitude=60.0),
    coords={},
    keep=_zonal_mean,
    mean=_zonal_mean,
    area=(61.5, -180, 58.5, 178.5),
)
# Whole degrees are points of both of GEFS's grids, so the cells stay the same at every lead.
WHOLE_DEGREES = {"latitude": np.arange(SOUTH, NORTH + 1), "longitude": np.arange(WEST, EAST + 1)}
FINE_BOX = replace(
    REGIME_BOX,
    window=partial(box_window, targets=tuple(WHOLE_DEGREES.values())),
    coords=WHOLE_DEGREES,
)

HEIGHT = Variable(
    name="height",
    title="500 hPa height",
    hectopascals=500,
    units=METRES,
    grid=REGIME_BOX,
    # Well beyond any weather, yet the means shut out 450 and 550 hPa.
    plausible=(4200, 6500),
    plausible_mean=(4990, 6050),
    shape_test=impossible_height,
    largest_disagreement=25,  # two days differ by about 50 m
    steps_per_unit=10,
    grib_units={"z": "m2 s-2", "gh": "m"},
    netcdf_names=r"(z|gh|zg|hgt|geopotential(_height)?)([_@]?500(_?(hpa|mb))?)?",
    era5_name="geopotential",
    s2s_name="geopotential_height",
    mars_parameter="156",
    gefs_words=("HGT", "500 mb"),
)
VORTEX_WIND = Variable(
    name="wind",
    title="zonal wind at 10 hPa",
    hectopascals=10,
    units=METRES_A_SECOND,
    grid=CIRCLE_AT_60N,
    plausible=(-200, 200),
    largest_disagreement=8,
    grib_units={"u": "m s-1"},
    # `u10` is the wind at 10 m, so a name must spell out its hPa.
    netcdf_names=r"(u|ua|uwnd|ugrd|u_component_of_wind|eastward_wind)(_?10_?(hpa|mb))?",
    era5_name="u_component_of_wind",
    s2s_name="u_component_of_wind",
    mars_parameter="131",
    gefs_words=("UGRD", "10 mb"),
)
TEMPERATURE = Variable(
    name="temperature",
    title="2 m temperature",
    hectopascals=None,
    units=KELVIN,
    grid=FINE_BOX,
    plausible=(180, 340),
    grib_units={"2t": "K"},
    netcdf_names=r"temperature|t2m|2t|tas|(tmp|temperature)_?2m|2m_temperature",
    gefs_words=("TMP", "2 m above ground"),
)

# Every delivered file is searched for each of these, in this order.
VARIABLES = {variable.name: variable for variable in (HEIGHT, VORTEX_WIND)}
# GEFS also delivers what only impact series use.
GEFS_VARIABLES = VARIABLES | {TEMPERATURE.name: TEMPERATURE}
