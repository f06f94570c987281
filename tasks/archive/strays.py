"""Undo what a mistyped date did to a record, once the file has moved on.

A stray is a day that a file's version may have misdated. It enters the record all the same, since
it may be a correction, and what it replaced is remembered. When a later version no longer has it,
two things show that its date was wrong: its value turns up under another date, or it lay far from
the file's other days and left a hole among them. The record then gets back what it had.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import DAY
from tasks.archive.decoding import join, take

# More days in a row than this are a piece of the record, and no slip of the hand.
LONGEST_STRAY = 366
# Two packings of one value differ by less than this share.
SAME_VALUE = 1e-4
# In metres. A revised field is everywhere this near to its first version, and to no other day's.
SAME_FIELD = 5.0
# A weekend and two holidays do not interrupt a series.
LONGEST_PAUSE = 5 * DAY

# From days in order, to the rows that have them: at least `day` and `values`.
Rows = Callable[[np.ndarray], Arrays]


@dataclass(frozen=True)
class Version:
    """One version of a file. A day that it leaves blank has NaN for `values`."""

    days: np.ndarray
    rows: Rows
    longest_step: np.timedelta64 = LONGEST_PAUSE  # between days that count as consecutive

    def stretches(self, days: np.ndarray) -> list[np.ndarray]:
        parts = np.split(days, np.flatnonzero(np.diff(days) > self.longest_step) + 1)
        return [part for part in parts if len(part)]


def misdated_days(strays: Arrays, version: Version, record: Rows) -> np.ndarray:
    """The strays of the version before that this one shows to have been misdated."""
    found = [version.days[:0]]
    delivered = unnest("delivered", strays)
    if not strays or not len(departed := np.setdiff1d(delivered["day"], version.days)):
        return found[0]
    added = version.rows(np.setdiff1d(version.days, strays["mentioned"]))["values"]
    holes = strays["holes"]
    filled = [version.rows(np.intersect1d(holes, version.days))["values"]]
    filled.append(record(np.setdiff1d(holes, version.days))["values"])
    in_holes = np.concatenate(filled)

    for days in version.stretches(np.intersect1d(departed, strays["far"])):
        if 0 * DAY < version.days[0] - days[-1] <= version.longest_step:
            continue  # only trimmed off the file
        just_before = record(strays["first"] - np.arange(len(days), 0, -1) * DAY)["values"]
        values = on_days(delivered, days)["values"]
        if len(days) <= len(in_holes) or _contains(added, values) or _contains(just_before, values):
            found.append(days)
    for day in np.setdiff1d(departed, strays["far"])[:, None]:
        # Rain repeats its values, so a day that may just have been trimmed off is never erased.
        in_doubt = day in strays["replaced/day"] or day > version.days[-1]
        if in_doubt and _contains(
            in_holes if len(holes) else added, on_days(delivered, day)["values"]
        ):
            found.append(day)
    return np.sort(np.concatenate(found))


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

    Returns:
        The strays as `delivered`, what they `replaced`, and which lie `far` from the newest days;
        all days `mentioned`; and the `first` of the newest days, and the `holes` among them.
    """
    stretches, step = version.stretches(version.days), version.longest_step
    if newest is None:
        newest = max(stretches, key=len)[-1]
    none = version.days[:0]
    known = earlier.get("delivered/day", none)
    was_far = earlier.get("far", none)
    far, current = [none], none
    for stretch in stretches:
        if np.isin(stretch, was_far).all():
            far.append(stretch)
        elif stretch[0] - step <= newest <= stretch[-1] or np.isin(stretch, was_far).any():
            current = stretch[-LONGEST_STRAY:]
        elif len(stretch) <= LONGEST_STRAY and len(_changed(version, record, stretch)):
            far.append(stretch)
    holes = np.setdiff1d(np.arange(current[0], current[-1]), current) if len(current) else none
    near = _changed(version, record, current)
    # A new day that leaves no hole is in its place, and a hole keeps earlier strays in doubt.
    near = np.union1d(near, np.intersect1d(known, current)) if len(holes) else record(near)["day"]
    if not len(days := np.union1d(near, np.concatenate(far))):
        return {}
    replaced = [record(np.setdiff1d(days, known))]
    replaced += [on_days(unnest("replaced", earlier), days)] if earlier else []
    return (
        {"mentioned": version.days, "far": np.concatenate(far), "holes": holes}
        | {"first": (current if len(current) else version.days)[:1]}
        | nest("delivered", version.rows(days))
        | nest("replaced", join(replaced))
    )


def _changed(version: Version, record: Rows, days: np.ndarray) -> np.ndarray:
    """Those of the days on which the version has news for the record."""
    new, old = version.rows(days)["values"], with_blanks(record(days), days)["values"]
    same = (new == old) | (np.isnan(new) & np.isnan(old))
    return days[~same.all(axis=tuple(range(1, same.ndim)))]


def continue_series(old: Arrays, new: Arrays) -> Arrays:
    """A series after a new version of its file. Days that the version does not mention stay.

    Args:
        old: The series' `day` and `values`, as this function last gave them; empty at first.
        new: The file's `day` and `values`, in order. NaN withdraws a day.
    """
    record = {name: old.get(name, values[:0]) for name, values in new.items()}
    steps = np.diff(new["day"] if len(new["day"]) > len(record["day"]) else record["day"])
    usual_step = np.sort(steps)[len(steps) // 2] if len(steps) else DAY
    version = Version(new["day"], partial(on_days, new), max(LONGEST_PAUSE, usual_step * 3 // 2))
    strays = unnest("strays", old)
    record = undo(record, strays, misdated_days(strays, version, partial(on_days, record)))
    newest = record["day"][-1] if len(record["day"]) else None
    strays = find_strays(strays, version, partial(on_days, record), newest)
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
    tolerance = SAME_FIELD if wanted.ndim == 3 else 0
    return any(
        np.allclose(values[first : first + len(wanted)], wanted, SAME_VALUE, tolerance, True)
        for first in range(len(values) - len(wanted) + 1)
    )
