"""The archive's bulletins by year and month, and the page that each year is on."""

from dataclasses import dataclass
from datetime import date

from tasks.bulletin.schema import Listing
from tasks.bulletin.wording import counted
from tasks.site.record import SiteRecord
from tasks.verification.leans import LeanCount

FIRST_PAGE = "archive.html"
# About three years. Earlier years get a page each, which keeps every page small.
MOST_ON_FIRST_PAGE = 320


@dataclass(frozen=True)
class Year:
    number: int
    page: str
    months: dict[date, list[Listing]]  # by the month's first day, newest first


def archive_years(listings: list[Listing]) -> list[Year]:
    """The listings, which are newest first, by the year and month of their start."""
    by_year: dict[int, dict[date, list[Listing]]] = {}
    for listing in listings:
        months = by_year.setdefault(listing.start.year, {})
        months.setdefault(listing.start.replace(day=1), []).append(listing)
    years: list[Year] = []
    count = 0
    for number, months in by_year.items():
        count += sum(map(len, months.values()))
        fits = not years or count <= MOST_ON_FIRST_PAGE
        years.append(Year(number, FIRST_PAGE if fits else f"archive-{number}.html", months))
    return years


def month_summary(listings: list[Listing], record: SiteRecord) -> str:
    """Such as "9 bulletins; 2 of 3 verified leans came true, against 1.4 by chance"."""
    entries = [record.entries[b.start] for b in listings if b.start in record.entries]
    count = LeanCount.of([entry.lean for entry in entries if entry.lean])
    facts = [counted(len(listings), "bulletin")]
    if count.leans and count.by_chance is not None:
        leans = counted(count.leans, "verified lean")
        facts.append(
            f"{count.came_true} of {leans} came true, against {count.by_chance:.1f} by chance"
        )
    if withdrawn := sum(bool(listing.withdrawn) for listing in listings):
        facts.append(f"{withdrawn} withdrawn")
    return "; ".join(facts)
