"""Fields that the public buckets lack. They are asked for again weekly, not at every run."""

from collections.abc import Collection
from datetime import date, timedelta

from tasks.base import clock
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import GAPS
from tasks.base.store.objects import Objects

KEY = GAPS.key()
RETRY_AFTER = timedelta(7)


class Gaps(Record):
    last_tried: dict[str, date] = {}


def known_gaps(store: Objects, *, recent_only: bool = True) -> set[str]:
    """The names of what was missing; with `recent_only`, of what is not yet due another try."""
    since = clock.now().date() - RETRY_AFTER if recent_only else date.min
    return {name for name, day in read_record(store, KEY, Gaps).last_tried.items() if day > since}


def note_gaps(store: Objects, names: Collection[str]) -> None:
    if names:
        tried = dict.fromkeys(names, clock.now().date())
        edit_record(store, KEY, Gaps, lambda gaps: gaps.last_tried.update(tried))
