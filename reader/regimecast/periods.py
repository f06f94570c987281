"""The days that a period's name stands for."""

import re
from datetime import date, timedelta

from regimecast.names import week_leads

SPELL_LEADS = range(1, 31)


def leads_between(start: date, first_day: date, last_day: date) -> range:
    """The leads from one day to another, both included."""
    return range((first_day - start).days, (last_day - start).days + 1)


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
        return first_day, month_end(first_day)
    if name == f"rest-of-{start:%Y-%m}":
        return start + timedelta(1), month_end(start)
    by_lead = {f"week{week}": week_leads(week) for week in range(1, 9)} | {"30days": SPELL_LEADS}
    if leads := by_lead.get(name):
        return start + timedelta(leads[0]), start + timedelta(leads[-1])
    return None


def month_end(day: date) -> date:
    """The last day of this day's month."""
    next_month = day.replace(day=28) + timedelta(4)
    return next_month - timedelta(next_month.day)
