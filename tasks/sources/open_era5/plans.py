"""Which days of ERA5 the archive lacks, and what they will cost."""

from collections.abc import Collection
from datetime import date, timedelta
from itertools import groupby

from postproc.cases.bridging import LONGEST_BRIDGE
from tasks.archive.catalogue import VariableName
from tasks.base import clock
from tasks.base.store.objects import Objects
from tasks.sources.era5 import lacking_days
from tasks.sources.source import Download

# `--plan` works offline, so it assumes these dates. Fetching uses the dates that the copies state.
WEATHERBENCH_DAYS = date(1959, 1, 1), date(2023, 1, 10)
WEATHERBENCH_VARIABLES = ("height",)
ARCO_DELAY = timedelta(6)
# Final data come after three to six months. Until then, no plan should list them as lacking.
FINAL_AFTER = timedelta(183)
# The bytes of the Blosc blocks that one day needs.
WEATHERBENCH_BYTES = 340_000
ARCO_BYTES: dict[VariableName, int] = {"height": 1_070_000, "wind": 400_000}
SUBJECTS: dict[VariableName, str] = {"height": "ERA5 heights", "wind": "ERA5 vortex wind"}


def gap_name(variable: VariableName, day: date) -> str:
    return f"ERA5 {variable} {day}"


def days_to_fetch(
    store: Objects,
    variable: VariableName,
    first: date,
    last: date,
    last_final: date,
    gaps: set[str],
) -> list[date]:
    """The days in a span that are missing, or are preliminary though final by now, in order."""
    days, preliminary = lacking_days(store, variable, first, last)
    days |= {day for day in preliminary if first <= day <= min(last, last_final)}
    return sorted(day for day in days if gap_name(variable, day) not in gaps)


def in_short_gaps(days: Collection[date]) -> set[date]:
    """Those of these lacking days that verification can bridge. ARCO often has such gaps."""
    runs = groupby(enumerate(sorted(days)), lambda row: row[1].toordinal() - row[0])
    gaps = ([day for _, day in run] for _, run in runs)
    return {day for gap in gaps if len(gap) <= LONGEST_BRIDGE for day in gap}


def expected_ends() -> tuple[date, date]:
    """The last day, and the last final day, that ARCO should have by now."""
    today = clock.now().date()
    return today - ARCO_DELAY, (today - FINAL_AFTER).replace(day=1) - timedelta(1)


def is_in_weatherbench(variable: VariableName, day: date) -> bool:
    return (
        variable in WEATHERBENCH_VARIABLES and WEATHERBENCH_DAYS[0] <= day <= WEATHERBENCH_DAYS[1]
    )


def downloads(variable: VariableName, days: list[date]) -> list[Download]:
    """A line for each copy. A day takes two requests: its chunk's header, then its blocks."""
    early = sum(is_in_weatherbench(variable, day) for day in days)
    copies = (
        ("WeatherBench 2", early, WEATHERBENCH_BYTES),
        ("ARCO", len(days) - early, ARCO_BYTES[variable]),
    )
    return [
        Download(f"{SUBJECTS[variable]} from {name}", 2 * count, count * size, f"{count:,} day(s)")
        for name, count, size in copies
        if count
    ]
