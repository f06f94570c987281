"""When forecasts start, when they are issued, and how long late data are waited for."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from tasks.base.settings.section import Section

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS = get_args(Weekday)


def _weekday(value: object) -> object:
    typed = str(value).strip().lower()
    return next((day for day in WEEKDAYS if len(typed) >= 3 and day.startswith(typed)), value)


Weekdays = Annotated[tuple[Annotated[Weekday, BeforeValidator(_weekday)], ...], Field(min_length=1)]


class ScheduleSettings(Section):
    """The [schedule] table, and the times that follow from it."""

    weekdays: Weekdays = ("monday", "thursday")
    """Of the starts."""
    delay_hours: int = Field(54, ge=0, le=240)
    """From a start to its issue time; by default the slowest ensemble's. The public ECMWF forecast
    takes about 52."""
    wait_hours: float = Field(12, ge=0, le=72)
    """For late data, before a degraded bulletin goes out."""
    retry_minutes: float = Field(15, gt=0)
    """Between tries for late data."""

    @property
    def issue_day(self) -> int:
        """The days from a start to the day of its issue."""
        return self.delay_hours // 24

    def is_start(self, day: date) -> bool:
        return WEEKDAYS[day.weekday()] in self.weekdays

    def starts(self, first: date, last: date) -> list[date]:
        days = (first + timedelta(n) for n in range((last - first).days + 1))
        return [day for day in days if self.is_start(day)]

    def start_by(self, day: date) -> date:
        """The last scheduled start on or before a day."""
        return self.starts(day - timedelta(6), day)[-1]

    def next_start(self, day: date) -> date:
        return self.starts(day + timedelta(1), day + timedelta(7))[0]

    def issue_time(self, start: date) -> datetime:
        return datetime.combine(start, time(), UTC) + timedelta(hours=self.delay_hours)

    def cron(self) -> str:
        """The issue times, in UTC. Cron counts weekdays from Sunday."""
        days, hour = divmod(self.delay_hours, 24)
        weekdays = sorted({(WEEKDAYS.index(day) + 1 + days) % 7 for day in self.weekdays})
        return f"0 {hour} * * {','.join(map(str, weekdays))}"

    def deadline(self, start: date) -> datetime:
        return self.issue_time(start) + timedelta(hours=self.wait_hours)

    def newest_start(self, moment: datetime) -> date:
        """The last scheduled start whose issue time has come."""
        return self.start_by((moment.astimezone(UTC) - timedelta(hours=self.delay_hours)).date())
