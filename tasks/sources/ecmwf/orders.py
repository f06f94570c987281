"""An order: which fields are wanted, whoever is asked for them."""

from calendar import isleap, monthrange
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from typing import Literal

from postproc.cases.inputs import RUN_LEADS
from tasks.archive.catalogue import Variable
from tasks.base import clock
from tasks.base.settings.providers import ProviderSettings
from tasks.sources.ecmwf.calendars import (
    FIRST_DAILY_START,
    MEMBERS_BEFORE_DAILY_STARTS,
    hindcast_dates,
)

# North, west, south, east. Each edge is on the S2S grid, or MARS would shift every point.
AREAS = {"height": (90, -81, 30, 40.5), "wind": (61.5, -180, 58.5, 178.5)}
GRID_STEP = 1.5
HEADER_BYTES = 200
ALL_LEADS = tuple(range(RUN_LEADS))
YEARS_IN_AN_ORDER = 16
# A start or a set older than this has been published, if it ever will be.
PUBLISHED_WITHIN = timedelta(3)


@dataclass(frozen=True)
class Order:
    kind: Literal["analysis", "forecast", "reforecast"]
    variable: Variable
    days: tuple[date, ...]  # analysis days or starts; always a product of years, months and days
    leads: tuple[int, ...] = (0,)
    members: range = range(1)  # 0 is the control
    set_date: date | None = None

    @property
    def name(self) -> str:
        first, last = self.days[0], self.days[-1]
        if self.kind == "analysis":
            return f"ERA5 {self.variable}, {len(self.days)} day(s) from {first} to {last}"
        name = f"ECMWF {self.variable} {self.kind} of {self.set_date or first}"
        if self.set_date:
            name += f" for {first.year}-{last.year}"
        if len(self.members) == 1 or 0 not in self.members:
            name += ", control" if 0 in self.members else ", perturbed"
        if self.leads != ALL_LEADS:
            name += f", leads {self.leads[0]}-{self.leads[-1]}"
        return name

    @property
    def is_young(self) -> bool:
        return (self.set_date or self.days[0]) > clock.now().date() - PUBLISHED_WITHIN

    @property
    def size(self) -> int:
        """Bytes of 16-bit GRIB."""
        north, west, south, east = AREAS[self.variable]
        points = ((north - south) / GRID_STEP + 1) * ((east - west) / GRID_STEP + 1)
        return len(self.days) * len(self.leads) * len(self.members) * int(2 * points + HEADER_BYTES)

    def requests(self) -> list["Order"]:
        """Providers serve the control and the perturbed members apart."""
        parts = self.members[:1], self.members[1:]
        return [replace(self, members=members) for members in parts if members]

    def halves(self) -> list["Order"]:
        """Two orders that make up this one, or none if it is a single field."""
        for period in (lambda d: (d.year,), lambda d: (d.year, d.month), lambda d: d.timetuple()):
            if len(periods := sorted({period(day) for day in self.days})) > 1:
                cut = [period(day) for day in self.days].index(periods[len(periods) // 2])
                return [replace(self, days=days) for days in (self.days[:cut], self.days[cut:])]
        if cut := len(self.leads) // 2:
            return [replace(self, leads=leads) for leads in (self.leads[:cut], self.leads[cut:])]
        return []


def forecast_order(providers: ProviderSettings, variable: Variable, start: date) -> Order:
    members = providers.forecast_members
    if start < FIRST_DAILY_START:
        members = min(members, MEMBERS_BEFORE_DAILY_STARTS)
    return Order("forecast", variable, (start,), ALL_LEADS, range(members))


def reforecast_order(providers: ProviderSettings, variable: Variable, set_date: date) -> Order:
    starts = hindcast_dates(set_date, providers.reforecast_years)
    members = range(providers.reforecast_members)
    return Order("reforecast", variable, starts, ALL_LEADS, members, set_date)


def analysis_orders(variable: Variable, days: Iterable[date]) -> list[Order]:
    """Few orders for exactly these days: whole years, then whole months, then the rest."""
    groups: dict[tuple[int, ...], list[date]] = {}
    for year, found in groupby(sorted(days), lambda day: day.year):
        of_year = list(found)
        if len(of_year) == 365 + isleap(year):
            # The blocks are fixed, so that a resumed bootstrap orders what it ordered before.
            groups.setdefault(((year - 1979) // YEARS_IN_AN_ORDER,), []).extend(of_year)
            continue
        for month in sorted({day.month for day in of_year}):
            of_month = [day for day in of_year if day.month == month]
            whole = len(of_month) == monthrange(year, month)[1]
            groups.setdefault((year, 0 if whole else month), []).extend(of_month)
    return [Order("analysis", variable, tuple(group)) for group in groups.values()]
