"""From a series' time stamps to its days, for tables and netCDF alike.

Stamps are a frame of `time`, as it is written, and `offset` from UTC, NaT where none is written.
"""

import logging

import pandas as pd

from postproc.errors import InputError

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
SET_THE_ZONE = 'Set `timezone` for this series, such as "Europe/Berlin" or "UTC"'

log = logging.getLogger(__name__)


def is_sub_daily(stamps: pd.DataFrame) -> bool:
    return bool(stamps["time"].drop_duplicates().sort_values().diff().median() <= 12 * HOUR)


def days_of(stamps: pd.DataFrame, timezone: str | None) -> pd.Series:
    """The day of each daily stamp: its own date, unless it is another zone's midnight.

    Raises:
        InputError: If the stamps look like such midnights, and there is no zone to go by.
    """
    time, in_utc = stamps["time"], (stamps["offset"] == pd.Timedelta(0)).all()
    hours = set((time - time.dt.normalize()) / HOUR)
    # East of Greenwich, midnight falls on the day before in UTC, and moves with summer time.
    late = min(hours) > 12 and max(hours) - min(hours) in (0, 1) and max(hours) % 0.5 == 0
    unmarked = stamps["offset"].isna().all() and (len(hours) == 2 or min(hours) >= 22)
    like_midnight = late and (unmarked or (in_utc and hours != {18}))
    if timezone is None:
        if like_midnight:
            raise InputError(
                f"its stamps, such as {time.iloc[0]:%Y-%m-%d %H:%M}, look like another time "
                f"zone's midnight, so their dates may be a day early. {SET_THE_ZONE}."
            )
        return time.dt.normalize()
    local = _in_utc(stamps).dt.tz_convert(timezone).dt.tz_localize(None)
    at_midnight = local == local.dt.normalize()
    moved = at_midnight.all() or (like_midnight and (in_utc or at_midnight.any()))
    return (local if moved else time).dt.normalize()


def daily_means(stamps: pd.DataFrame, values: pd.Series, timezone: str | None) -> pd.Series:
    """The mean of each whole day, by day. A day has 23 or 25 hours where the clocks change."""
    rows = _on_the_clock(stamps, values, timezone).drop_duplicates(["instant", "value"])
    measured = rows.dropna(subset="value")
    if (again := measured["instant"].duplicated()).any():
        raise InputError(
            f"{measured['time'][again].iloc[0]:%Y-%m-%d %H:%M} comes a second time, with another "
            f"value. Keep one row for each time. If the clocks went back: {SET_THE_ZONE}."
        )
    rows = rows.drop_duplicates("instant").sort_values("instant")
    day = rows["time"].dt.normalize()
    step = rows["instant"].groupby(day).diff().groupby(day).min()
    length = _day_lengths(rows.groupby(day), timezone)
    by_day = measured["value"].groupby(measured["time"].dt.normalize())
    count = by_day.count().reindex(step.index, fill_value=0)
    # Exports change from hours to quarters midway, so a step is judged by the days around it.
    seconds = step.dt.total_seconds()
    regular = seconds <= seconds.rolling(15, center=True, min_periods=1).median()
    whole = regular & (length - count * step < step)
    if not whole.any():
        raise InputError(
            "it has several values a day, and no whole day to average them over. "
            "Supply whole days, or daily values."
        )
    if len(partial := whole.index[~whole & (count > 0)]):
        log.warning(
            "%d incomplete day(s) are left out, the first on %s", len(partial), partial[0].date()
        )
    return by_day.mean().reindex(whole.index[whole])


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
                f"{timezone} skipped. If its times are UTC, put UTC in their column's name."
            )
    return pd.DataFrame({"time": time, "instant": instant, "value": values}).dropna(
        subset="instant"
    )


def _day_lengths(days: pd.api.typing.DataFrameGroupBy, timezone: str | None) -> pd.Series:
    first, last = days.nth(0), days.nth(-1)
    midnights = pd.DatetimeIndex(first["time"]).normalize()
    if timezone:
        begin, end = (
            each.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
            for each in (midnights, midnights + DAY)
        )
        return pd.Series(end - begin, midnights)
    elapsed, on_the_clock = (last[name].array - first[name].array for name in ("instant", "time"))
    return pd.Series(DAY + elapsed - on_the_clock, midnights)
