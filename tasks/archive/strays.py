"""Undo what a mistyped date did to a record, once the file has been corrected.

A file's usual days join up with the record's newest day. Any others are strays: an older value
that is being corrected, or a value under the wrong date. They enter the record either way, and
what they replaced is remembered. If the file's next version has the same values under other dates
instead, the dates were wrong, and the record gets back what it had.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import DAY
from tasks.archive.decoding import join, take

# More days in a row than this are a piece of the record, and no slip of the hand.
LONGEST_STRAY = 366
# Two packings of one value differ by less than this share: half a metre in a height.
SAME_VALUE = 1e-4
# A weekend and two holidays do not interrupt a series.
LONGEST_PAUSE = 5 * DAY

# From days in order, to the rows that have them: at least `day` and `values`.
Rows = Callable[[np.ndarray], Arrays]


@dataclass(frozen=True)
class Version:
    """One version of a file. A day that it leaves blank has NaN for `values`."""

    days: np.ndarray
    rows: Rows
    longest_step: np.timedelta64 = DAY  # between days that count as consecutive

    def stretches(self, days: np.ndarray) -> list[np.ndarray]:
        parts = np.split(days, np.flatnonzero(np.diff(days) > self.longest_step) + 1)
        return [part for part in parts if len(part)]


def misdated_days(strays: Arrays, version: Version) -> np.ndarray:
    """The strays of the version before, whose values this version has under other dates."""
    found = [version.days[:0]]
    if not strays:
        return found[0]
    delivered = unnest("delivered", strays)
    departed = version.stretches(np.setdiff1d(delivered["day"], version.days))
    # Days just before the file's first were only trimmed off it.
    departed = [
        d for d in departed if not 0 * DAY < version.days[0] - d[-1] <= version.longest_step
    ]
    if departed:
        added = version.rows(np.setdiff1d(version.days, strays["mentioned"]))["values"]
        found += [days for days in departed if _contains(added, on_days(delivered, days)["values"])]
    return np.concatenate(found)


def undo(record: Arrays, strays: Arrays, misdated: np.ndarray) -> Arrays:
    """The record with what it had on the misdated days before the strays came."""
    if not len(misdated):
        return record
    kept = take(record, ~np.isin(record["day"], misdated))
    both = join([kept, on_days(unnest("replaced", strays), misdated)])
    return take(both, np.argsort(both["day"]))


def find_strays(
    earlier: Arrays, version: Version, record: Rows, newest: np.datetime64 | None
) -> Arrays:
    """What must be remembered of a version that is about to enter the record. Usually nothing.

    Args:
        earlier: The strays of the version before.
        newest: The record's newest day, if it has any.
    """
    stretches, step = version.stretches(version.days), version.longest_step
    if newest is None:
        newest = max(stretches, key=len)[-1]
    days, replaced = [], []
    for stretch in stretches:
        known = np.isin(stretch, earlier.get("delivered/day", stretch[:0]))
        joins_up = stretch[0] - step <= newest <= stretch[-1]
        if known.all():
            before = on_days(unnest("replaced", earlier), stretch)
        elif joins_up or known.any() or len(stretch) > LONGEST_STRAY:
            continue
        else:
            before = record(stretch)
            if _contains(before["values"], version.rows(stretch)["values"]):
                continue
        days.append(stretch)
        replaced.append(before)
    if not days:
        return {}
    delivered = nest("delivered", version.rows(np.concatenate(days)))
    return {"mentioned": version.days} | delivered | nest("replaced", join(replaced))


def continue_series(old: Arrays, new: Arrays) -> Arrays:
    """A series after a new version of its file. Days that the version does not mention stay.

    Args:
        old: The series' `day` and `values`, as this function last gave them; empty at first.
        new: The file's `day` and `values`, in order. NaN withdraws a day.
    """
    record = {name: old.get(name, values[:0]) for name, values in new.items()}
    steps = np.diff(new["day"] if len(new["day"]) > len(record["day"]) else record["day"])
    usual_step = np.sort(steps)[len(steps) // 2] if len(steps) else DAY
    version = Version(
        new["day"], lambda days: on_days(new, days), max(LONGEST_PAUSE, usual_step * 3 // 2)
    )
    strays = unnest("strays", old)
    record = undo(record, strays, misdated_days(strays, version))
    newest = record["day"][-1] if len(record["day"]) else None
    strays = find_strays(strays, version, lambda days: on_days(record, days), newest)
    both = join([new, record])
    both = take(both, np.unique(both["day"], return_index=True)[1])
    blank = np.isnan(both["values"].reshape(len(both["day"]), -1).sum(axis=1))
    return take(both, ~blank) | nest("strays", strays)


def with_blanks(rows: Arrays, blanks: np.ndarray) -> Arrays:
    """The rows' `day` and `values`, and NaN on each blank day that they lack, in order."""
    days = np.union1d(rows["day"], blanks)
    values = np.full((len(days), *rows["values"].shape[1:]), np.nan, rows["values"].dtype)
    values[np.searchsorted(days, rows["day"])] = rows["values"]
    return {"day": days, "values": values}


def on_days(rows: Arrays, days: np.ndarray) -> Arrays:
    """The rows whose `day` is one of these."""
    return take(rows, np.isin(rows["day"], days))


def _contains(values: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether the wanted values follow one another somewhere among these."""
    return any(
        np.allclose(values[first : first + len(wanted)], wanted, SAME_VALUE, equal_nan=True)
        for first in range(len(values) - len(wanted) + 1)
    )
