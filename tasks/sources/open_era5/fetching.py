"""Fetch days of ERA5, and archive each month as soon as it is whole."""

import logging
from contextlib import closing
from datetime import date
from functools import partial
from itertools import groupby

import numpy as np

from postproc.calendar import as_days
from postproc.errors import InputError, ServiceError
from tasks.archive.catalogue import Delivery, VariableName
from tasks.archive.gridded import write_gridded
from tasks.archive.intake import intake
from tasks.base import clock
from tasks.base.store.objects import Objects
from tasks.sources.buckets.gaps import known_gaps, note_gaps
from tasks.sources.buckets.transfer import in_parallel
from tasks.sources.open_era5.joined import JoinedCopies
from tasks.sources.open_era5.plans import SUBJECTS, downloads, gap_name, in_short_gaps
from tasks.sources.source import RECENT

# Stop after this many bad days in a row: the address or the layout is probably wrong.
MAX_BAD_DAYS = 10
# Whole chunks cost up to 80 times the plan. Past twice the plan and this, fetching stops.
SPARE_BYTES = 2 * 10**9

log = logging.getLogger(__name__)


def fetch_days(
    store: Objects, copies: JoinedCopies, variable: VariableName, days: list[date], connections: int
) -> list[str]:
    """Returns a sentence on the days that could not be had, unless they are in short gaps.

    Raises:
        ServiceError: If it has to stop. What has been archived by then is kept.
    """
    client, subject = copies.client, SUBJECTS[variable]
    planned = sum(line.size for line in downloads(variable, days))
    allowed = client.bytes_received + 2 * planned + SPARE_BYTES
    old_gaps = known_gaps(store, recent_only=False)
    jobs = (partial(copies.field, variable, day) for day in days)
    reasons: dict[date, str] = {}
    bad_in_a_row = 0
    with closing(in_parallel(subject, client, jobs, len(days), connections)) as results:
        for _, group in groupby(days, lambda day: (day.year, day.month)):
            month = list(group)
            fields: dict[date, np.ndarray] = {}
            try:
                for day in month:
                    if isinstance(field := next(results), str):
                        reasons[day] = field
                        bad_in_a_row += gap_name(variable, day) not in old_gaps
                    else:
                        fields[day], bad_in_a_row = field, 0
                    if bad_in_a_row == MAX_BAD_DAYS:
                        raise _too_many_bad_days(subject, day, reasons[day])
                    if client.bytes_received > allowed:
                        raise _too_many_bytes(subject, day)
            finally:
                _admit(store, variable, fields, copies.arco.last_final_day)
                _note_new_gaps(store, variable, [day for day in month if day in reasons])
    for day in sorted(in_short_gaps(reasons)):
        log.info("%s: %s is lacking for now (%s)", subject, day, reasons.pop(day))
    return [
        f"{subject}: {len(reasons)} day(s) inside the copies' stated span could not be had, from "
        f"{day} on ({reasons[day]}). They will be tried again."
        for day in sorted(reasons)[:1]
    ]


def _note_new_gaps(store: Objects, variable: VariableName, days: list[date]) -> None:
    """A recent day may be a moment late, so it is tried at every top-up."""
    settled = clock.now().date() - RECENT
    note_gaps(store, [gap_name(variable, day) for day in days if day <= settled])


def _admit(
    store: Objects, variable: VariableName, fields: dict[date, np.ndarray], last_final_day: date
) -> None:
    if not fields:
        return
    days = as_days(list(fields))
    name = f"ERA5 {variable} from open copies, {days[0]} to {days[-1]}"
    values = np.array(list(fields.values()))
    with intake(store) as arrivals:
        path = arrivals.scratch / "fields"
        arrays = {"day": days, "values": values, "preliminary": days > last_final_day}
        write_gridded(path, variable, arrays)
        try:
            arrivals.examine(path, Delivery(name=name, source="open", kind="analysis"), again=True)
        except InputError as refusal:
            raise ServiceError(refusal.cause, refusal.remedy) from None


def _too_many_bad_days(subject: str, day: date, reason: str) -> ServiceError:
    return ServiceError(
        f"{subject}: {MAX_BAD_DAYS} days in a row could not be had, up to {day} ({reason})",
        "Run `regimecast doctor`, and check the addresses in [providers].",
    )


def _too_many_bytes(subject: str, day: date) -> ServiceError:
    return ServiceError(
        f"{subject} had cost over twice the plan by {day}, so fetching stopped: the copy is being "
        "read by whole chunks",
        'Check that no proxy strips Range headers, or set analysis.source = "era5".',
    )
