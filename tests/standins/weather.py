"""What the providers hold at the present moment, as GRIB written with eccodes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

import eccodes
import numpy as np

from tasks.base import clock
from tasks.sources.simulated.world import World
from tests import gribs


@cache
def simulated_world(first_day, last_day):
    return World(0, first_day, last_day, predictable=True)


@dataclass
class Weather:
    first_day: date = date(2016, 1, 1)
    last_day: date = date(2029, 1, 1)
    # The real services give 1.5 degrees and 101 and 11 members. Less keeps tests quick.
    step: float = 7.5
    members: int = 5
    reforecast_members: int = 3
    # Forecasts and sets from this day on carry the next generating process.
    upgrade: date = date.max
    forecast_delay: timedelta = timedelta(hours=52)
    # The real delay of a set after its date is not known.
    set_delay: timedelta = timedelta(hours=52)
    analysis_delay: timedelta = timedelta(days=5, hours=12)

    @property
    def world(self):
        return simulated_world(self.first_day, self.last_day)

    def has_analysis(self, day):
        return self.first_day <= day <= (clock.now() - self.analysis_delay).date()

    def is_preliminary(self, day):
        return day >= (clock.now().date() - timedelta(70)).replace(day=1)

    def has_run(self, start, set_date=None):
        day, delay = (set_date, self.set_delay) if set_date else (start, self.forecast_delay)
        if start < self.first_day or datetime.combine(day, time(), UTC) + delay > clock.now():
            return False
        twice_weekly = day.weekday() in (0, 3)
        if set_date is None:
            return twice_weekly or day >= date(2023, 6, 28)
        leap_day = f"{day:%m%d}" == "0229"
        on_calendar = twice_weekly if day < date(2024, 11, 12) else day.day % 2 and not leap_day
        same_day = f"{start:%m%d}" == ("0228" if leap_day else f"{day:%m%d}")
        return bool(on_calendar) and same_day and 1 <= day.year - start.year <= 20

    def grid(self, area):
        north, west, south, east = area
        latitudes = np.arange(90, -91, -self.step)
        longitudes = np.arange(-180, 180, self.step)
        return (
            latitudes[(latitudes >= south) & (latitudes <= north)],
            longitudes[(longitudes >= west) & (longitudes <= east)],
        )

    def analyses(self, is_wind, days, area):
        grid = self.grid(area)
        rows = np.array([(day - self.first_day).days for day in days])
        values = self.world.wind()[rows] if is_wind else 9.80665 * self.world.heights(rows, *grid)
        fields = []
        for day, field in zip(days, values, strict=True):
            preliminary = self.is_preliminary(day)
            keys = {"dataDate": int(f"{day:%Y%m%d}")}
            keys["experimentVersionNumber"] = "0005" if preliminary else "0001"
            # Final data have at times differed from the preliminary ones.
            fields.append((keys, field + (0 if is_wind else 30 * preliminary)))
        names = {"name": "u", "level": 10} if is_wind else {}
        return encode(gribs.era5(0, days[0], grid=grid, **names), grid, fields)

    def runs(self, is_wind, starts, leads, control, area, set_date=None):
        grid = self.grid(area)
        size = self.reforecast_members if set_date else self.members
        members = range(1) if control else range(1, size)
        values = self.world.run(np.array(starts, dtype="datetime64[D]"), size, *grid)[is_wind]
        fields = [
            (
                {
                    "dataDate": int(f"{start:%Y%m%d}"),
                    "perturbationNumber": member,
                    "forecastTime": 24 * lead,
                },
                # The simulated model stops a few days early; its last field stands in for those.
                values[row, member, min(lead, values.shape[2] - 1)],
            )
            for row, start in enumerate(starts)
            for member in members
            for lead in leads
        ]
        keys = {"grid": grid, "process": 161 + ((set_date or starts[0]) >= self.upgrade)}
        keys |= {"name": "u", "level": 10} if is_wind else {}
        if set_date:
            first = gribs.reforecast(0, starts[0], 0, members[0], set_date=set_date, **keys)
        else:
            first = gribs.forecast(0, starts[0], 0, members[0], **keys)
        return encode(first, grid, fields)


def encode(first, grid, fields):
    """One handle serves for all the messages, which is several times quicker."""
    handle, messages, current = eccodes.codes_new_from_message(first), [], {}
    shape = tuple(map(len, grid))
    # A constant field is packed in no bits, which the handle would remember.
    ripple = 1e-3 * np.resize([1, -1], shape)
    eccodes.codes_set(handle, "bitsPerValue", 16)
    for keys, values in fields:
        for key, value in keys.items() - current.items():
            eccodes.codes_set(handle, key, value)
        current = keys
        eccodes.codes_set_values(handle, (values + ripple).ravel())
        messages.append(eccodes.codes_get_message(handle))
    eccodes.codes_release(handle)
    return messages
