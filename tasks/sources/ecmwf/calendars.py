"""When ECMWF runs its extended-range forecasts and reforecasts.

A set holds the same day of each of the 20 years before its date. Sets are dated on odd days, never
29 February. Before 12 November 2024 they were dated on Mondays and Thursdays, and one of 29
February starts on the 28th.
"""

from datetime import date, timedelta

FIRST_46_DAY_START = date(2015, 5, 14)
FIRST_DAILY_START = date(2023, 6, 28)  # cycle 48r1
FIRST_ODD_DAY_SET = date(2024, 11, 12)  # cycle 49r1
MEMBERS_BEFORE_DAILY_STARTS = 51


def days_between(first: date, last: date) -> list[date]:
    """Every day from the first to the last, both included."""
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def has_forecast(day: date) -> bool:
    """Whether a 46-day forecast was run from this day."""
    return day >= FIRST_DAILY_START or _is_twice_weekly_start(day)


def reforecast_sets(first: date, last: date, stride: int = 1) -> list[date]:
    """The model version dates in a range. A stride counts from each New Year."""
    sets = []
    for year in range(first.year, last.year + 1):
        sets += list(filter(_has_set, days_between(date(year, 1, 1), date(year, 12, 31))))[::stride]
    return [day for day in sets if first <= day <= last]


def hindcast_dates(set_date: date, years: int) -> tuple[date, ...]:
    """The set's starts. One dated 29 February starts on the 28th, in leap years too."""
    day = 28 if _is_leap_day(set_date) else set_date.day
    return tuple(date(set_date.year - back, set_date.month, day) for back in range(years, 0, -1))


def _has_set(day: date) -> bool:
    if day < FIRST_ODD_DAY_SET:
        return _is_twice_weekly_start(day)
    return day.day % 2 == 1 and not _is_leap_day(day)


def _is_twice_weekly_start(day: date) -> bool:
    return day >= FIRST_46_DAY_START and day.weekday() in (0, 3)


def _is_leap_day(day: date) -> bool:
    return (day.month, day.day) == (2, 29)
