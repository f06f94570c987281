"""An order: which fields are wanted, whoever is asked for them."""

from calendar import isleap, monthrange
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from typing import Literal

from postproc.cases.inputs import RUN_LEADS
from tasks.archive.catalogue import VariableName
from tasks.base import clock
from tasks.base.settings.providers import ProviderSettings
from tasks.readers.variables import VARIABLES
from tasks.sources.ecmwf.calendars import (
    FIRST_DAILY_START,
    MEMBERS_BEFORE_DAILY_STARTS,
    hindcast_dates,
)

GRID_STEP = 1.5
HEADER_BYTES = 200
ALL_LEADS = tuple(range(RUN_LEADS))
YEARS_IN_AN_ORDER = 16
# A job waits for hours whatever its size. Users report that 3 to 6 sets pass ECDS's cost limit.
SETS_IN_A_REQUEST = 4
# A start or a set older than this has been published, if it ever will be.
PUBLISHED_WITHIN = timedelta(3)


@dataclass(frozen=True)
class Order:
    """The fields of one delivery: some days of ERA5, a run, or a reforecast set."""

    kind: Literal["analysis", "forecast", "reforecast"]
    variable: VariableName
    days: tuple[date, ...]  # analysis days or starts; always a product of years, months and days
    leads: tuple[int, ...] = (0,)
    members: range = range(1)  # 0 is the control
    set_date: date | None = None

    @property
    def name(self) -> str:
        """What identifies it in the store. Fields of another area would not fill this order."""
        return f"{self.title}, area {'/'.join(map(str, self.area))}"

    @property
    def area(self) -> tuple[float, float, float, float]:
        """North, west, south and east."""
        return VARIABLES[self.variable].grid.area

    @property
    def title(self) -> str:
        """What messages call it."""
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
        """Whether it is so recent that the provider may not have published it yet."""
        return (self.set_date or self.days[0]) > clock.now().date() - PUBLISHED_WITHIN

    @property
    def size(self) -> int:
        """Bytes of 16-bit GRIB."""
        north, west, south, east = self.area
        points = ((north - south) / GRID_STEP + 1) * ((east - west) / GRID_STEP + 1)
        return len(self.days) * len(self.leads) * len(self.members) * int(2 * points + HEADER_BYTES)

    def member_parts(self) -> list["Order"]:
        """An order for the control and one for the perturbed members, if it has both."""
        parts = (self.members[:1], self.members[1:]) if 0 in self.members else (self.members,)
        return [replace(self, members=members) for members in parts if members]

    def with_sets(self, set_dates: Sequence[date]) -> "Request":
        """The request for the same fields of several reforecast sets, or for this order alone."""
        years = len(self.days)
        sets = (replace(self, set_date=day, days=hindcast_dates(day, years)) for day in set_dates)
        return tuple(sets) or (self,)

    def halves(self) -> list["Order"]:
        """Two orders that make up this one, or none if it is a single field."""
        for period in (lambda d: (d.year,), lambda d: (d.year, d.month), lambda d: d.timetuple()):
            if len(periods := sorted({period(day) for day in self.days})) > 1:
                cut = [period(day) for day in self.days].index(periods[len(periods) // 2])
                return [replace(self, days=days) for days in (self.days[:cut], self.days[cut:])]
        if cut := len(self.leads) // 2:
            return [replace(self, leads=leads) for leads in (self.leads[:cut], self.leads[cut:])]
        return []


# What one job asks for: an order or a piece of one, or several reforecast sets of one month.
Request = tuple[Order, ...]


def request_name(request: Request) -> str:
    """What messages call a request."""
    others = f" and {len(request) - 1} more set(s)" if len(request) > 1 else ""
    return request[0].title + others


def group_requests(
    pieces: Mapping[Order, Order], most_sets: int, alone: Container[Order]
) -> list[Request]:
    """Few requests for these pieces, in the order of each request's first piece.

    Args:
        pieces: Each piece, with the order that it is a part of. Only whole sets are grouped.
        alone: Sets that must not be grouped.
    """
    requests: list[list[Order]] = []
    filling: dict[object, list[Order]] = {}
    for piece, order in pieces.items():
        if piece.set_date is None or piece != order or piece.is_young or piece in alone:
            requests.append([piece])
            continue
        kind = piece.variable, piece.set_date.replace(day=1), len(piece.days), piece.members
        if kind not in filling or len(filling[kind]) >= most_sets:
            filling[kind] = []
            requests.append(filling[kind])
        filling[kind].append(piece)
    return [tuple(request) for request in requests]


def forecast_order(providers: ProviderSettings, variable: VariableName, start: date) -> Order:
    """The order for all members and leads of one real-time run."""
    members = providers.forecast_members
    if start < FIRST_DAILY_START:
        members = min(members, MEMBERS_BEFORE_DAILY_STARTS)
    return Order("forecast", variable, (start,), ALL_LEADS, range(members))


def reforecast_order(providers: ProviderSettings, variable: VariableName, set_date: date) -> Order:
    """The order for all years, members and leads of one reforecast set."""
    starts = hindcast_dates(set_date, providers.reforecast_years)
    members = range(providers.reforecast_members)
    return Order("reforecast", variable, starts, ALL_LEADS, members, set_date)


def analysis_orders(variable: VariableName, days: Iterable[date]) -> list[Order]:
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
