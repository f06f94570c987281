"""The days, calendar periods and spells that a bulletin reports on."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from postproc.names import week_leads
from postproc.trajectories.paths import LAST_LEAD

DAILY_LEADS = range(1, 47)
SPELL_LEADS = range(1, 31)
SPELL_DAYS = 5
SPELLS = {
    "Greenland blocking": ("GL",),
    "European or Scandinavian blocking": ("EuBL", "ScBL"),
}

PeriodKind = Literal["week", "month", "rest_of_month"]


@dataclass(frozen=True)
class CalendarPeriod:
    """A named run of calendar days."""

    name: str  # such as 2010-W03, 2010-02 or rest-of-2010-01
    kind: PeriodKind
    first_day: date
    last_day: date

    def leads(self, start: date) -> range:
        """The period's days, as leads from this start."""
        return leads_between(start, self.first_day, self.last_day)


def leads_between(start: date, first_day: date, last_day: date) -> range:
    """The leads from one day to another, both included."""
    return range((first_day - start).days, (last_day - start).days + 1)


def calendar_periods(start: date) -> list[CalendarPeriod]:
    """The ISO weeks within leads 1 to 62, then the rest of the start's month, then whole months."""
    days = [start + timedelta(lead) for lead in range(1, LAST_LEAD + 1)]
    periods = [
        CalendarPeriod(f"{day:%G-W%V}", "week", day, day + timedelta(6))
        for day in days
        if day.isoweekday() == 1
    ]
    if days[0].day != 1:
        periods.append(
            CalendarPeriod(f"rest-of-{start:%Y-%m}", "rest_of_month", days[0], _end(start))
        )
    periods += [
        CalendarPeriod(f"{day:%Y-%m}", "month", day, _end(day)) for day in days if day.day == 1
    ]
    return [period for period in periods if period.last_day <= days[-1]]


def named_days(name: str, start: date) -> tuple[date, date] | None:
    """The first and last day of the period that a bulletin of this start calls so, if any.

    Raises:
        ValueError: If the calendar has no such week or month.
    """
    name = name.strip().lower()
    if week := re.fullmatch(r"(\d{4})-?w(\d\d)", name):
        monday = date.fromisocalendar(int(week[1]), int(week[2]), 1)
        return monday, monday + timedelta(6)
    if month := re.fullmatch(r"(\d{4})-(\d\d)", name):
        first_day = date(int(month[1]), int(month[2]), 1)
        return first_day, _end(first_day)
    if name == f"rest-of-{start:%Y-%m}":
        return start + timedelta(1), _end(start)
    by_lead = {f"week{week}": week_leads(week) for week in range(1, 9)} | {"30days": SPELL_LEADS}
    if leads := by_lead.get(name):
        return start + timedelta(leads[0]), start + timedelta(leads[-1])
    return None


def _end(day: date) -> date:
    """The last day of this day's month."""
    next_month = day.replace(day=28) + timedelta(4)
    return next_month - timedelta(next_month.day)
