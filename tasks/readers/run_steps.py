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
    "member": "int32",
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
    again = steps[steps.duplicated([*STEP, "period"], keep=False)]
    if again.empty:
        return again
    first = again.groupby([*STEP, "period"])["value"].transform("first")
    return again[~np.isclose(again["value"], first, 1e-4, 0.01 * again["value"].std())]


def daily_values(steps: pd.DataFrame) -> pd.DataFrame:
    """`start`, `member`, `lead`, `is_reforecast` and `value` for each whole day in UTC, in order.

    Several steps a day are averaged, and a total becomes the day's own amount. Of a step that
    comes twice, the last counts.
    """
    steps = steps.drop_duplicates(STEP, keep="last").sort_values(STEP, ignore_index=True)
    steps = steps.astype({"hours": int, "period": int, "value": float})
    if steps["is_total"].any():
        steps = _as_daily_rates(steps)
    clock = steps["start"].dt.hour + steps["hours"] - steps["period"]
    steps = steps.assign(clock=clock, lead=clock // 24)
    # Of periods that begin together, such as 0 to 3 and 0 to 6 hours, the longest has it all.
    steps = steps[~_follows(steps, "clock").shift(-1, fill_value=False)]
    since_last = steps["clock"].diff().where(_follows(steps))
    # A step stands for the hours until the next, and a run's last for as many as the one before.
    covers = since_last.shift(-1).fillna(since_last).fillna(24).to_numpy()
    if not len(first := np.flatnonzero(~_follows(steps, "lead"))):
        return steps[["start", "member", "lead", "is_reforecast", "value"]]
    count = np.diff(first, append=len(steps))
    days = steps.iloc[first][["start", "member", "lead", "is_reforecast"]]
    days["value"] = np.add.reduceat(steps["value"].to_numpy(), first) / count
    # Part of a day would carry the daily cycle into its mean.
    is_whole = count * np.minimum.reduceat(covers, first) >= 24
    return days[is_whole & (days["lead"] >= 0)]


def by_start(days: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts of `daily_values`, their values by start, member and lead, and `is_reforecast`."""
    starts, first, row = np.unique(days["start"].to_numpy(), True, True)
    members_so_far = (~_follows(days)).to_numpy().cumsum()
    member, lead = members_so_far - members_so_far[first][row], days["lead"].to_numpy(int)
    shape = len(starts), member.max(initial=-1) + 1, lead.max(initial=-1) + 1
    check_size(math.prod(shape), MAX_VALUES, "starts times members times leads")
    values = np.full(shape, np.nan, np.float32)
    values[row, member, lead] = days["value"]
    return starts, values, days["is_reforecast"].to_numpy(bool)[first]


def _follows(steps: pd.DataFrame, *same: str) -> pd.Series:
    """Whether each step is of the same member as the one before, and equal in these columns."""
    columns = steps[["start", "member", *same]]
    return (columns == columns.shift()).all(axis=1)


def _as_daily_rates(steps: pd.DataFrame) -> pd.DataFrame:
    """Totals, as the amount that a day would have at each period's rate."""
    follows, start = _follows(steps), steps["start"]
    # Every run begins at zero. Users often undo the adding-up and keep the name, so values decide.
    gain = steps["value"] - steps["value"].shift().where(follows, 0)
    gap = steps["hours"] - steps["hours"].shift(fill_value=0).where(follows, 0)
    last = steps["value"].where(~follows.shift(-1, fill_value=False), 0)
    path, distance = (each.abs().groupby(start).transform("sum") for each in (gain, last))
    in_buckets = steps["period"].between(1, steps["hours"] - 1).groupby(start).transform("any")
    adds_up = steps["is_total"] & ~in_buckets & (path <= LONGEST_DETOUR * distance)
    value, period = steps["value"].mask(adds_up, gain), steps["period"].mask(adds_up, gap)
    value = value.mask(steps["is_total"] & (period > 0), value * 24 / period)
    return steps.assign(value=value, period=period)[~adds_up | gap.between(1, 24)]
