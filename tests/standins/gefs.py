"""NOAA's two GEFS buckets. ecCodes writes each message, with GEFS's headers and packing.

With `full_size` the grid is the real one, of 0.5 degrees. Otherwise it is of 3 degrees.
"""

import re
from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache, partial
from itertools import accumulate

import eccodes
import numpy as np

from tasks.base import clock
from tests.standins.bucket import Bucket

# GRIB2's category and number of each quantity.
PRODUCTS = {"HGT": (3, 5), "UGRD": (2, 2), "TMP": (0, 0)}
# The control's step 0 is another analysis than ERA5, and differs from it by this on average.
STEP_0_EXCESS = {"HGT": 6.0, "UGRD": 1.5}
WANTED = (("HGT", "500 mb"), ("UGRD", "10 mb"))
TEMPERATURE = (("TMP", "2 m above ground"),)


def message(values, name, level, start, hours, member, process=107):
    """One field on the globe, from 90N 0E."""
    handle = eccodes.codes_clone(_prototype(values.shape))
    eccodes.codes_set(handle, "decimalScaleFactor", 1 if name == "UGRD" else 2)
    eccodes.codes_set_values(handle, values.ravel().astype(float))
    return _labelled(handle, name, level, start, hours, member, process)


def relabelled(content, name, level, start, hours, member, process=107):
    handle = eccodes.codes_new_from_message(content)
    return _labelled(handle, name, level, start, hours, member, process)


def _labelled(handle, name, level, start, hours, member, process):
    height, unit = level.split(" ", 1)
    keys = {
        "dataDate": int(f"{start:%Y%m%d}"),
        "typeOfProcessedData": 4 if member else 3,
        "parameterCategory": PRODUCTS[name][0],
        "parameterNumber": PRODUCTS[name][1],
        "generatingProcessIdentifier": process,
        "forecastTime": hours,
        "typeOfFirstFixedSurface": 100 if unit == "mb" else 103,
        "scaleFactorOfFirstFixedSurface": 0,
        "scaledValueOfFirstFixedSurface": int(height) * (100 if unit == "mb" else 1),
        "typeOfEnsembleForecast": 3 if member else 1,
        "perturbationNumber": member,
    }
    for key, value in keys.items():
        eccodes.codes_set_long(handle, key, value)
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


@cache
def _prototype(shape):
    handle = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib2")
    step = 360_000_000 // shape[1]
    keys = {
        "deleteLocalDefinition": 1,
        "centre": 7,
        "subCentre": 2,
        "tablesVersion": 2,
        "localTablesVersion": 1,
        "dataTime": 0,
        "shapeOfTheEarth": 6,
        "Ni": shape[1],
        "Nj": shape[0],
        "latitudeOfFirstGridPoint": 90_000_000,
        "longitudeOfFirstGridPoint": 0,
        "latitudeOfLastGridPoint": -90_000_000,
        "longitudeOfLastGridPoint": 360_000_000 - step,
        "iDirectionIncrement": step,
        "jDirectionIncrement": step,
        "productDefinitionTemplateNumber": 1,
        "typeOfGeneratingProcess": 4,
        "numberOfForecastsInEnsemble": 30,
        "bitsPerValue": 16,
    }
    for key, value in keys.items():
        eccodes.codes_set_long(handle, key, value)
    eccodes.codes_set_values(handle, np.arange(shape[0] * shape[1]) % 100.0)
    eccodes.codes_set(handle, "packingType", "grid_complex_spatial_differencing")
    eccodes.codes_set(handle, "orderOfSpatialDifferencing", 2)
    return handle


class GribFile:
    """Messages end to end. Each is a length and a function, called only if its bytes are read."""

    def __init__(self, parts):
        self._makers = [make for _, make in parts]
        self.offsets = [0, *accumulate(length for length, _ in parts)]

    def __len__(self):
        return self.offsets[-1]

    def __getitem__(self, span):
        first, stop, _ = span.indices(len(self))
        numbers = range(bisect_right(self.offsets, first) - 1, bisect_right(self.offsets, stop - 1))
        content = b"".join(self._makers[number]() for number in numbers)
        return content[first - self.offsets[numbers[0]] : stop - self.offsets[numbers[0]]]


class NoaaBucket(Bucket):
    def __init__(self, weather, full_size=False):
        super().__init__()
        self.weather = weather
        step = 0.5 if full_size else 3.0
        self.grid = np.arange(90, -90.1, -step), np.arange(0, 360, step)
        self.wanted = WANTED  # the fields that hold weather; each costs time to encode
        self.process = 107
        # Metres a day that the runs drift, beyond the simulated model's own drift.
        self.drift = 0.0
        self.misfiled = {}  # a folder's start, and the start of the run that it holds
        self.file = lru_cache(128)(self._file)

    def contents(self, key):
        """The start, the member and each field's name, level and step; None for no such file."""
        raise NotImplementedError

    def find(self, key):
        if (contents := self.contents(key.removesuffix(".idx"))) is None:
            return None
        start, member, fields = contents
        file, index = self.file(self.misfiled.get(start, start), member, tuple(fields))
        return index if key.endswith(".idx") else file

    def surface_grid(self, lead):
        return self.grid

    def temperature(self, start, member, lead, latitudes, longitudes):
        """At 2 m, in kelvin: colder towards the poles, with waves that each field has to itself."""
        phases = np.random.default_rng([start.toordinal(), member, lead]).uniform(0, 6.3, 2)
        north, east = np.deg2rad(latitudes)[:, None], np.deg2rad(longitudes)
        waves = np.sin(5 * north + phases[0]) + np.sin(3 * east + phases[1])
        return 255 + 45 * np.cos(north) + 3 * waves

    def encode(self, name, level, start, hours, member):
        lead, is_wind = hours // 24, name == "UGRD"
        if name == "TMP":
            values = self.temperature(start, member, lead, *self.surface_grid(lead))
            return message(values, name, level, start, hours, member, self.process)
        if lead:
            values = self.weather.globe_run(start, member, lead, *self.grid, is_wind=is_wind)
            values = values + self.drift * lead * (not is_wind)
        else:
            values = self.weather.globe(start, *self.grid, is_wind=is_wind) + STEP_0_EXCESS[name]
        return message(values, name, level, start, hours, member, self.process)

    def _file(self, start, member, fields):
        parts = []
        for name, level, hours in fields:
            if (name, level) in self.wanted and hours % 24 == 0:
                content = self.encode(name, level, start, hours, member)
                parts.append((len(content), lambda content=content: content))
            else:
                make = partial(relabelled, _filler(), name, level, start, hours, member)
                parts.append((len(_filler()), make))
        file = GribFile(parts)
        who = f"ENS=+{member}" if member else "ENS=low-res ctl"
        lines = [
            f"{number + 1}:{file.offsets[number]}:d={start:%Y%m%d}00:{name}:{level}:"
            f"{f'{hours} hour fcst' if hours else 'anl'}:{who}\n"
            for number, (name, level, hours) in enumerate(fields)
        ]
        return file, "".join(lines).encode()


@cache
def _filler():
    """For the fields that nobody should read. As a 500 hPa height it would pass for weather."""
    values = 5900 - 8 * abs(np.arange(90, -91, -3.0))[:, None] + np.arange(120) % 3
    return message(values, "TMP", "850 mb", date(2000, 1, 1), 0, 0)


class GefsForecasts(NoaaBucket):
    KEY = re.compile(
        r"gefs\.(\d{8})/00/atmos/pgrb2ap5/ge(?:c(00)|p(0[1-9]|[12]\d|30))"
        r"\.t00z\.pgrb2a\.0p50\.f(\d{3})"
    )
    FIELDS = (
        ("HGT", "10 mb"),
        ("TMP", "10 mb"),
        ("UGRD", "10 mb"),
        ("HGT", "250 mb"),
        ("HGT", "500 mb"),
        ("UGRD", "500 mb"),
        ("TMP", "2 m above ground"),
        ("UGRD", "10 m above ground"),
    )
    lateness = timedelta(0)  # of the last batch

    def arrival(self, start, member, hours):
        """Days 16 to 35 are run in four batches, and the control is in the last."""
        midnight = datetime.combine(start, time(), UTC)
        if hours <= 384:
            return midnight + timedelta(hours=4 + hours / 144)
        batch = (member - 1) // 8 if member else 3
        return midnight + timedelta(hours=9 + 6 * batch) + self.lateness * (batch == 3)

    def contents(self, key):
        if not (match := self.KEY.fullmatch(key)):
            return None
        start, member, hours = (
            date.fromisoformat(match[1]),
            int(match[2] or match[3]),
            int(match[4]),
        )
        if (
            start < max(date(2020, 9, 24), self.weather.first_day)
            or hours > 840
            or hours % (3 if hours <= 240 else 6)
            or clock.now() < self.arrival(start, member, hours)
        ):
            return None
        return start, member, [(name, level, hours) for name, level in self.FIELDS]


class GefsReforecasts(NoaaBucket):
    KEY = re.compile(
        r"GEFSv12/reforecast/(20[01]\d)/(\1\d{4})00/(c00|p0[1-9]|p10)/Days:(1-10|10-35)/"
        r"(hgt_pres|ugrd_pres|tmp_2m)(_abv700mb)?_(?:\2)00_\3\.grib2"
    )

    def surface_grid(self, lead):
        """Up to day 10 it is twice as fine."""
        step = self.grid[1][1] / (2 if lead <= 10 else 1)
        return np.arange(90, -90.1, -step), np.arange(0, 360, step)

    def contents(self, key):
        if not (match := self.KEY.fullmatch(key)):
            return None
        start, member, early = date.fromisoformat(match[2]), int(match[3][1:]), match[4] == "1-10"
        is_long = start.weekday() == 2
        if start < self.weather.first_day or (not early and (match[6] or not is_long)):
            return None
        if member > (10 if is_long else 4):
            return None
        name = match[5].split("_")[0].upper()
        upper, lower = ["10 mb", "250 mb", "500 mb"], ["850 mb"]
        levels = (upper if match[6] else lower) if early else upper + lower
        if match[5] == "tmp_2m":
            if match[6]:
                return None
            levels = ["2 m above ground"]
        steps = range(3, 241, 3) if early else range(246, 841, 6)
        return start, member, [(name, level, h) for h in steps for level in levels]
