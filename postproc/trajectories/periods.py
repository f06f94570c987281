"""The days, calendar periods and spells that a bulletin reports on."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from postproc.trajectories.paths import LAST_LEAD
from regimecast.periods import leads_between, month_end

DAILY_LEADS = range(1, 47)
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
            CalendarPeriod(f"rest-of-{start:%Y-%m}", "rest_of_month", days[0], month_end(start))
        )
    periods += [
        CalendarPeriod(f"{day:%Y-%m}", "month", day, month_end(day)) for day in days if day.day == 1
    ]
    return [period for period in periods if period.last_day <= days[-1]]
