"""From a series' time stamps to its days, for tables and netCDF alike.

Stamps are a frame of `time`, as it is written, and `offset` from UTC, NaT where none is written.
Where a table numbers the hours or settlement periods of each date, they also have `period`.

A table with one stamp a day keeps its dates. Stamps that look like another zone's midnight, such as
23:00 and 00:00 UTC, are refused until `timezone` names the zone. Values at shorter steps are
averaged over whole days, of 23 or 25 hours where the clocks change, and other days are left out.
Those days are the `timezone`'s, or else the stamps' own. Stamps with no offset are taken as that
zone's clock time, unless their column's name says UTC. In netCDF they are UTC. Leave `timezone` out
for local times that never change for summer.
"""

import logging

import numpy as np
import pandas as pd

from postproc.errors import InputError

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
SET_THE_ZONE = 'Set `timezone` for this series, such as "Europe/Berlin" or "UTC"'
HOW_TO_FILL = (
    "If the file omits each value that repeats the one before, fill its gaps with the last value "
    'first: in pandas, `series.resample("15min").ffill()`.'
)
PERIODS_AN_HOUR = np.array([1, 2, 4, 12])

log = logging.getLogger(__name__)


def is_sub_daily(stamps: pd.DataFrame) -> bool:
    step = stamps["time"].drop_duplicates().sort_values().diff().median()
    return "period" in stamps or bool(step <= 12 * HOUR)


def days_of(stamps: pd.DataFrame, timezone: str | None) -> pd.Series:
    """The day of each daily stamp: its own date, unless it is another zone's midnight.

    Raises:
        InputError: If the stamps look like such midnights, and there is no zone to go by.
    """
    time, in_utc = stamps["time"], (stamps["offset"] == pd.Timedelta(0)).all()
    hours = set(((time - time.dt.normalize()) / HOUR).unique())
    # East of Greenwich, midnight falls on the day before in UTC, and moves with summer time.
    late = min(hours) > 12 and max(hours) - min(hours) in (0, 1) and max(hours) % 0.5 == 0
    late |= hours == {0, 23}  # London's does so only in summer
    unmarked = stamps["offset"].isna().all() and (len(hours) == 2 or min(hours) >= 22)
    like_midnight = late and (unmarked or (in_utc and hours != {18}))
    if timezone is None:
        if like_midnight:
            raise InputError(
                f"its stamps, such as {time.iloc[0]:%Y-%m-%d %H:%M}, look like another time "
                "zone's midnight, so their dates may be a day early",
                f"{SET_THE_ZONE}.",
            )
        return time.dt.normalize()
    local = _in_utc(stamps).dt.tz_convert(timezone).dt.tz_localize(None)
    at_midnight = local == local.dt.normalize()
    moved = at_midnight.all() or (like_midnight and (in_utc or at_midnight.any()))
    return (local if moved else time).dt.normalize()


def daily_means(stamps: pd.DataFrame, values: pd.Series, timezone: str | None) -> pd.Series:
    """The mean of each whole day, by day. A day has 23 or 25 hours where the clocks change."""
    if "period" in stamps:
        return _period_means(stamps, values, timezone)
    rows = _on_the_clock(stamps, values, timezone).drop_duplicates(["instant", "value"])
    # The step is that of the values: a table of quarter-hours may fill a column every half-hour.
    rows = rows.dropna(subset="value").sort_values("instant", kind="stable")
    if (again := rows["instant"].duplicated()).any():
        raise _comes_again(f"{rows['time'][again].iloc[0]:%Y-%m-%d %H:%M}")
    day = rows["time"].dt.normalize()
    steps = rows["instant"].groupby(day).diff().groupby(day)
    step, length = steps.min(), _day_lengths(rows.groupby(day), timezone)
    by_day = rows["value"].groupby(day)
    seconds = step.dt.total_seconds()
    whole = (seconds <= _usual(seconds)) & (length - by_day.count() * step < step)
    if (~whole & (length > DAY) & (by_day.count() * step == DAY)).any():
        advice = "If its times never change for summer, leave `timezone` out."
    else:
        advice = HOW_TO_FILL if (~whole & (steps.max() > step)).any() else ""
    return _whole_days(by_day.mean(), whole, advice)


def _period_means(stamps: pd.DataFrame, values: pd.Series, timezone: str | None) -> pd.Series:
    """The means of days whose hours, half-hours or shorter periods are numbered."""
    rows = stamps[["time", "period"]].assign(value=values)
    highest = rows.groupby("time")["period"].max()
    rows = rows.drop_duplicates().dropna(subset="value").sort_values(["time", "period"])
    by_day = rows.groupby("time")
    count = by_day.size()
    # The longest day has 25 hours, so a day's highest number shows how long its periods are.
    fitting = np.searchsorted(25 * PERIODS_AN_HOUR[:-1], highest[count.index])
    gaps = by_day["period"].diff().where(lambda gap: gap > 0).groupby(rows["time"]).min()
    an_hour = PERIODS_AN_HOUR[fitting] / gaps
    an_hour = an_hour.clip(lower=_usual(an_hour))
    hours = _zone_day_lengths(count.index, timezone) / HOUR if timezone else 24
    due = an_hour * hours
    again = rows.duplicated(["time", "period"]) & ~rows["time"].isin(
        count.index[(hours > 24) & (count <= due)]
    )
    if again.any():
        first = rows[again].iloc[0]
        raise _comes_again(f"period {first['period']:g} of {first['time']:%Y-%m-%d}")
    whole = count > due - 1
    short = not timezone and (count == an_hour * 23).any()
    advice = f"If the clocks went forward: {SET_THE_ZONE}." if short else ""
    return _whole_days(by_day["value"].mean(), whole, advice)


def _usual(by_day: pd.Series) -> pd.Series:
    """Exports change from hours to quarters midway, so a day is judged by the days around it."""
    return by_day.rolling(15, center=True, min_periods=1).median()


def _whole_days(means: pd.Series, whole: pd.Series, advice: str) -> pd.Series:
    if not whole.any():
        raise InputError(
            "it has several values a day, and no whole day to average them over",
            f"Supply whole days, or daily values. {advice}".strip(),
        )
    if len(partial := whole.index[~whole]):
        left_out = f"{len(partial)} incomplete day(s) are left out, the first on"
        log.warning("%s", f"{left_out} {partial[0]:%Y-%m-%d}. {advice}".strip())
    return means[whole]


def _comes_again(time: str) -> InputError:
    return InputError(
        f"{time} comes a second time, with another value",
        f"Keep one row for each time. If the clocks went back: {SET_THE_ZONE}.",
    )


def _in_utc(stamps: pd.DataFrame) -> pd.Series:
    return (stamps["time"] - stamps["offset"].fillna(pd.Timedelta(0))).dt.tz_localize("UTC")


def _on_the_clock(stamps: pd.DataFrame, values: pd.Series, timezone: str | None) -> pd.DataFrame:
    """Each `value`, with its `instant` and its `time` on the clock by which days are counted."""
    time, instant = stamps["time"], _in_utc(stamps)
    if timezone and stamps["offset"].notna().all():
        time = instant.dt.tz_convert(timezone).dt.tz_localize(None)
    elif timezone:
        # Of an hour that comes twice, the first is summer time.
        first = ~time.duplicated().to_numpy()
        instant = time.dt.tz_localize(timezone, ambiguous=first, nonexistent="NaT")
        if (skipped := instant.isna() & values.notna()).any():
            raise InputError(
                f"it has a value at {time[skipped].iloc[0]:%Y-%m-%d %H:%M}, which the clocks in "
                f"{timezone} skipped",
                "If its times are local and never change for summer, leave `timezone` out. If "
                "they are UTC, put UTC in their column's name.",
            )
    return pd.DataFrame({"time": time, "instant": instant, "value": values}).dropna(
        subset="instant"
    )


def _day_lengths(days: pd.api.typing.DataFrameGroupBy, timezone: str | None) -> pd.Series:
    first, last = days.nth(0), days.nth(-1)
    midnights = pd.DatetimeIndex(first["time"]).normalize()
    if timezone:
        return _zone_day_lengths(midnights, timezone)
    elapsed, on_the_clock = (last[name].array - first[name].array for name in ("instant", "time"))
    return pd.Series(DAY + elapsed - on_the_clock, midnights)


def _zone_day_lengths(midnights: pd.DatetimeIndex, timezone: str) -> pd.Series:
    begin, end = (
        each.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
        for each in (midnights, midnights + DAY)
    )
    return pd.Series(end - begin, midnights)
