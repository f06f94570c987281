"""WeatherBench 2 and ARCO. The zarr library writes each chunk when it is first asked for.

With `full_size` they have the real grids and levels. Otherwise both have a few levels on a
3-degree grid, which keeps tests quick.
"""

import json
from datetime import date, datetime, timedelta
from functools import lru_cache

import numcodecs
import numpy as np
import zarr

from tasks.base import clock
from tests.standins.bucket import Bucket

GRAVITY = 9.80665
BLOSC = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)
UNITS = {"geopotential": "m**2 s**-2", "u_component_of_wind": "m s**-1"}
# Final data have at times differed from the preliminary ones.
PRELIMINARY_EXCESS = 3.0


class ZarrCopy(Bucket):
    path: str
    dimensions: tuple
    epoch: datetime
    step_hours: int
    steps: int
    steps_in_chunk: int

    def __init__(self, weather, levels, latitudes, longitudes):
        super().__init__()
        self.weather = weather
        self.axes = {"level": np.array(levels), "latitude": latitudes, "longitude": longitudes}
        self._chunk = lru_cache(48 if len(levels) < 5 else 2)(self._write_chunk)
        self._objects = {}

    @property
    def store_url(self):
        return f"{self.url}/{self.path}"

    def attributes(self):
        return {}

    def holds(self, day):
        raise NotImplementedError

    def excess(self, day):
        return 0.0

    def find(self, key):
        if not key.startswith(f"{self.path}/"):
            return None
        if not self._objects:
            self._create()
        key = key.removeprefix(f"{self.path}/")
        name, _, chunk = key.partition("/")
        if name in UNITS and chunk.endswith(".0.0.0"):
            number = int(chunk.split(".")[0])
            day = self._time(number * self.steps_in_chunk).date()
            if number * self.steps_in_chunk >= self.steps or not self.holds(day):
                return None
            return self._chunk(name, number, self.excess(day))
        if key == ".zmetadata":
            listed = json.loads(self._objects[key].to_bytes())
            listed["metadata"][".zattrs"] = self.attributes()
            return json.dumps(listed).encode()
        return self._objects[key].to_bytes() if key in self._objects else None

    def _time(self, step):
        return self.epoch + timedelta(hours=self.step_hours * step)

    def _create(self):
        store = zarr.storage.MemoryStore(self._objects)
        group = zarr.create_group(store, zarr_format=2)
        times = {"time": self.step_hours * np.arange(self.steps)}
        for name, values in (self.axes | times).items():
            attributes = {"_ARRAY_DIMENSIONS": [name]}
            if name == "time":
                attributes["units"] = f"hours since {self.epoch:%Y-%m-%d}"
                attributes["calendar"] = "proleptic_gregorian"
            chunks = (-(-len(values) // 4) if name == "time" else len(values),)
            group.create_array(
                name, data=values, chunks=chunks, compressors=BLOSC, attributes=attributes
            )
        sizes = [len(self.axes[name]) for name in self.dimensions[1:]]
        self._arrays = {
            name: group.create_array(
                name,
                shape=(self.steps, *sizes),
                chunks=(self.steps_in_chunk, *sizes),
                dtype="<f4",
                fill_value=np.nan,
                compressors=BLOSC,
                attributes={"_ARRAY_DIMENSIONS": list(self.dimensions), "units": units},
            )
            for name, units in UNITS.items()
        }
        zarr.consolidate_metadata(store, zarr_format=2)

    def _write_chunk(self, name, number, excess):
        first = number * self.steps_in_chunk
        times = [self._time(s) for s in range(first, min(first + self.steps_in_chunk, self.steps))]
        grid = self.axes["latitude"], self.axes["longitude"]
        days = {time.date() for time in times}
        is_height = name == "geopotential"
        maps = {day: self.weather.globe(day, *grid, is_wind=not is_height) for day in days}
        # Other hours and levels hold other numbers, so that reading the wrong one shows.
        fields = np.array([maps[time.date()] + time.hour for time in times], dtype=np.float32)
        levels = self.axes["level"].astype(np.float32)[:, None, None]
        if is_height:
            values = GRAVITY * (fields[:, None] + excess + 7000 * np.log(500 / levels))
        else:
            values = fields[:, None] + np.log(10 / levels)
        if self.dimensions[2] == "longitude":
            values = values.swapaxes(2, 3)
        self._arrays[name][first : first + len(times)] = values
        return self._objects.pop(f"{name}/{number}.0.0.0").to_bytes()


class WeatherBench(ZarrCopy):
    path = (
        "weatherbench2/datasets/era5/"
        "1959-2023_01_10-6h-240x121_equiangular_with_poles_conservative.zarr"
    )
    dimensions = ("time", "level", "longitude", "latitude")
    epoch, step_hours, steps_in_chunk = datetime(1959, 1, 1), 6, 8
    steps = 4 * (date(2023, 1, 11) - date(1959, 1, 1)).days

    def __init__(self, weather, full_size=False, step=3.0):
        levels = [50, 100, 150, 200, 250, 300, 400, 500, 600, 700, 850, 925, 1000]
        step = 1.5 if full_size else step
        grid = np.arange(-90, 90.1, step), np.arange(0, 360, step)
        super().__init__(weather, levels if full_size else [400, 500], *grid)

    def holds(self, day):
        # A chunk has two days.
        return self.weather.first_day <= day + timedelta(1)


class Arco(ZarrCopy):
    path = "gcp-public-data-arco-era5/ar/full_37-1h-0p25deg-chunk-1.zarr-v3"
    dimensions = ("time", "level", "latitude", "longitude")
    epoch, step_hours, steps_in_chunk = datetime(1900, 1, 1), 1, 1
    steps = 24 * (date(2051, 1, 1) - date(1900, 1, 1)).days

    def __init__(self, weather, full_size=False):
        levels = [1, 2, 3, 5, 7, 10, 20, 30, 50, 70, *range(100, 250, 25), *range(250, 750, 50)]
        levels += range(750, 1001, 25)
        step = 0.25 if full_size else 3.0
        grid = np.arange(90, -90.1, -step, np.float32), np.arange(0, 360, step, np.float32)
        super().__init__(weather, levels if full_size else [10, 400, 500], *grid)
        self.delay = timedelta(6)

    @property
    def last_day(self):
        return clock.now().date() - self.delay

    @property
    def last_final_day(self):
        return min(
            self.last_day, (clock.now().date() - timedelta(90)).replace(day=1) - timedelta(1)
        )

    def attributes(self):
        return {
            "valid_time_start": "1940-01-01",
            "valid_time_stop": str(self.last_final_day),
            "valid_time_stop_era5t": str(self.last_day),
            "last_updated": str(clock.now()),
        }

    def holds(self, day):
        return self.weather.first_day <= day <= self.last_day

    def excess(self, day):
        return PRELIMINARY_EXCESS * (day > self.last_final_day)
