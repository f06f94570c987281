"""The steps of a series' runs as files give them, and the daily values that they make.

Steps are a frame with `COLUMNS`. One run's steps may come from many files.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.readers.slabs import check_size

MAX_VALUES = 10**8
COLUMNS = {
    "start": "datetime64[s]",  # with its hour
    "member": "int64",
    "hours": "int32",  # from the start to the step, or to the end of its period
    "period": "int16",  # in hours; 0 for an instant
    "is_total": "bool",  # an amount, such as rain, over its period or since the start
    "is_reforecast": "bool",
    "value": "float32",
}
STEP = ["start", "member", "hours"]
# A total since the start hardly ever turns back. This is its path over the distance that it gains.
LONGEST_DETOUR = 1.5


@dataclass(frozen=True, eq=False)
class RunFile:
    """What one file holds."""

    steps: pd.DataFrame
    units: str  # as it states them, if it does
    member_names: dict[int, str]  # of the members whose name is no number


def steps_of(**columns: object) -> pd.DataFrame:
    """The steps that have a value. Columns that are left out are zero."""
    steps = pd.DataFrame(dict.fromkeys(COLUMNS, 0) | columns)
    return steps[np.isfinite(steps["value"])].astype(COLUMNS)


def conflicting(steps: pd.DataFrame) -> pd.DataFrame:
    """The steps that come again with another value, beyond what packing and rounding explain."""
    if np.diff(np.sort(_ranks(steps), kind="stable")).all():
        return steps[:0]
    again = steps[steps.duplicated([*STEP, "period"], keep=False)]
    first = again.groupby([*STEP, "period"])["value"].transform("first")
    rounding = 0.01 * np.nan_to_num(again["value"].std())
    return again[~np.isclose(again["value"], first, 1e-4, rounding)]


def daily_values(steps: pd.DataFrame) -> pd.DataFrame:
    """`start`, `member`, `lead`, `is_reforecast` and `value` for each whole day in UTC, in order.

    Several steps a day are averaged, and a total becomes the day's own amount. Of a step that
    comes twice, the last counts.
    """
    order = np.argsort(ranks := _ranks(steps), kind="stable")
    steps = steps.iloc[order[np.diff(ranks[order], append=-1) != 0]].reset_index(drop=True)
    if steps["is_total"].any():
        steps = _as_daily_rates(steps)
    start_hour = steps["start"].to_numpy("datetime64[h]").astype(int) % 24
    # In hours from the midnight before the start. A period stands where it begins.
    clock = start_hour + steps["hours"].to_numpy() - steps["period"].to_numpy()
    # A step stands for the hours until the next, and a member's last for as many as the one before.
    follows, gaps = _follows(steps), np.diff(clock, prepend=0)
    covers = np.where(np.roll(follows, -1), np.roll(gaps, -1), np.where(follows, gaps, 24))
    # Of periods that begin together, such as 0 to 3 and 0 to 6 hours, the longest has it all.
    covers = np.maximum(covers, steps["period"].to_numpy()) * ~np.roll(follows & (gaps == 0), -1)
    lead, counts = clock // 24, covers > 0
    first = np.flatnonzero(~follows | (lead != np.roll(lead, 1)))
    count = np.add.reduceat(counts, first, dtype=int)
    total = np.add.reduceat(steps["value"].to_numpy(float) * counts, first)
    # Part of a day would carry the daily cycle into its mean.
    is_whole = count * np.minimum.reduceat(np.where(counts, covers, 24), first) >= 24
    used = is_whole & (lead[first] >= 0)
    days = steps[["start", "member", "is_reforecast"]].iloc[first[used]]
    return days.assign(lead=lead[first[used]], value=(total / count)[used])


def by_start(days: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts of `daily_values`, their values by start, member and lead, and `is_reforecast`."""
    row, starts = pd.factorize(days["start"].to_numpy())
    first = np.flatnonzero(np.diff(row, prepend=-1))
    members_so_far = (~_follows(days)).cumsum()
    member, lead = members_so_far - members_so_far[first][row], days["lead"].to_numpy(int)
    shape = len(starts), member.max(initial=-1) + 1, lead.max(initial=-1) + 1
    check_size(math.prod(shape), MAX_VALUES, "starts times members times leads")
    values = np.full(shape, np.nan, np.float32)
    values[row, member, lead] = days["value"]
    return starts, values, days["is_reforecast"].to_numpy(bool)[first]


def _ranks(steps: pd.DataFrame) -> np.ndarray:
    """A number for each step that rises with its start, then its member, then its hours."""
    ranks = np.zeros(len(steps), int)
    for name in STEP:
        position, distinct = pd.factorize(steps[name].to_numpy(), sort=True)
        ranks = ranks * len(distinct) + position
    return ranks


def _follows(steps: pd.DataFrame) -> np.ndarray:
    """Whether each step is of the same run and member as the one before."""
    start, member = steps["start"].to_numpy(), steps["member"].to_numpy()
    follows = (start == np.roll(start, 1)) & (member == np.roll(member, 1))
    return np.asarray(follows & (np.arange(len(steps)) > 0))


def _as_daily_rates(steps: pd.DataFrame) -> pd.DataFrame:
    """Totals, as the amount that a day would have at each period's rate."""
    follows, start = pd.Series(_follows(steps)), steps["start"]
    # Every run begins at zero. Users often undo the adding-up and keep the name, so values decide.
    gain = steps["value"].astype(float) - steps["value"].shift().where(follows, 0)
    gap = steps["hours"] - steps["hours"].shift(fill_value=0).where(follows, 0)
    last = steps["value"].where(~follows.shift(-1, fill_value=False), 0)
    path, distance = (each.abs().groupby(start).transform("sum") for each in (gain, last))
    in_buckets = steps["period"].between(1, steps["hours"] - 1).groupby(start).transform("any")
    adds_up = steps["is_total"] & ~in_buckets & (path <= LONGEST_DETOUR * distance)
    value, period = gain.where(adds_up, steps["value"]), gap.where(adds_up, steps["period"])
    value = value.mask(steps["is_total"] & (period > 0), value * 24 / period)
    return steps.assign(value=value, period=period)[~adds_up | gap.between(1, 24)]
