"""Days, times and amounts as readers see them."""

import uuid
from datetime import date, datetime, timedelta

import numpy as np

from postproc.names import week_leads
from regimecast.periods import SPELL_LEADS
from tasks.bulletin.impact_schema import Impact
from tasks.bulletin.schema import Listing
from tasks.bulletin.wording import signed


def day(value: date, year: bool = True) -> str:
    return f"{value.day} {value:%b}" + f" {value.year}" * year


def span(first: date, last: date, year: bool = True) -> str:
    """Such as 15-21 Apr 2025, or 29 Dec 2025 - 4 Jan 2026."""
    if first == last:
        return day(last, year)
    if (first.year, first.month) == (last.year, last.month):
        return f"{first.day}\N{EN DASH}{day(last, year)}"
    return f"{day(first, year and first.year != last.year)} \N{EN DASH} {day(last, year)}"


def period_name(period: str, first_day: date = date.min) -> str:
    """Such as "18-24 Jan", "February", "Rest of January" or "Days 15-21"."""
    if period.startswith("week") or period == "30days":
        leads = SPELL_LEADS if period == "30days" else week_leads(int(period.removeprefix("week")))
        return f"Days {leads[0]}\N{EN DASH}{leads[-1]}"
    if "-W" in period:
        return span(first_day, first_day + timedelta(6), year=False)
    return f"{'Rest of ' * period.startswith('rest')}{first_day:%B}"


def moment(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b %Y, %H:%M} UTC"


def iso(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def amount(value: float, decimals: int) -> str:
    return signed(value, decimals).removeprefix("+")


def series_decimals(impact: Impact) -> int:
    """The one precision of a series' figures: two digits of the width of its normal range."""
    width = impact.upper_limit - impact.lower_limit
    return max(0, 1 - int(np.floor(np.log10(width)))) if width > 0 else 2


def urn(listing: Listing, role: str = "entry") -> str:
    """An id that survives a change of the site's title or address."""
    name = f"regimecast {role} {listing.start} {iso(listing.issued_at)} {listing.release}"
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn
