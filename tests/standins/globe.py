"""The simulated weather on global grids, as the open sources deliver it."""

from functools import lru_cache

import numpy as np

from tests.standins.weather import Weather

# The world is simulated north of this. Further south the fields are as they are there.
SOUTHERN_EDGE = 27
# Small-scale noise, in metres or m/s, that makes full-size fields as hard to pack as real ones.
ROUGHNESS = 0.12


class GlobalWeather:
    def __init__(self, weather: Weather):
        self._weather, self.first_day = weather, weather.first_day
        self._block = lru_cache(4)(self._days)
        self._members = lru_cache(4)(self._run)

    @property
    def world(self):
        return self._weather.world

    def globe(self, day, latitudes, longitudes, *, is_wind=False):
        """The analysis at 00 UTC: the 500 hPa height in metres, or the wind at 10 hPa."""
        row = max((day - self.first_day).days, 0)
        if is_wind:
            return _jet(self.world.wind()[row], latitudes, longitudes)
        size = 64 if len(longitudes) <= 120 else 1
        block = self._block(row // size * size, size, *_north(latitudes, longitudes))
        return _spread(block[row % size], latitudes)

    def globe_run(self, start, member, lead, latitudes, longitudes, *, is_wind=False):
        heights, winds = self._members(start, *_north(latitudes, longitudes))
        if is_wind:
            return _jet(winds[member, lead], latitudes, longitudes)
        return _spread(heights[member, lead], latitudes)

    def _days(self, first, size, latitudes, longitudes):
        rows = np.arange(first, min(first + size, len(self.world.days)))
        return self.world.heights(rows, np.array(latitudes), np.array(longitudes))

    def _run(self, start, latitudes, longitudes):
        members = 31 if start.year >= 2020 else 11
        starts = np.array([start], dtype="datetime64[D]")
        heights, winds = self.world.run(starts, members, np.array(latitudes), np.array(longitudes))
        return heights[0], winds[0]


def _north(latitudes, longitudes):
    rows = np.unique(latitudes[latitudes >= SOUTHERN_EDGE])
    return tuple(rows.tolist()), tuple(((longitudes + 180) % 360 - 180).tolist())


def _spread(north, latitudes):
    rows = np.unique(latitudes[latitudes >= SOUTHERN_EDGE])
    return _rough(north[np.searchsorted(rows, abs(latitudes))])


def _jet(speed, latitudes, longitudes):
    """A wind whose zonal mean at 60N is `speed`."""
    waves = 15 * np.sin(np.deg2rad(longitudes))
    return _rough(speed * np.exp(-(((latitudes[:, None] - 60) / 20) ** 2)) + waves)


def _rough(field):
    if field.shape[1] <= 120:
        return field
    return field + ROUGHNESS * np.random.default_rng(0).standard_normal(field.shape)
