"""Dates and times as people and spreadsheets write them. Cells are indexed by line number."""

import re

import pandas as pd

from tasks.readers.text import refuse_first

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
DATE = (
    r"\d{1,4}(?:[-/]|\. ?)\d{1,2}(?:[-/]|\. ?)\d{1,4}|[12]\d{7}|[12]\d{3}[-/]\d\d|\d{1,2}/[12]\d{3}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{MONTH}[-/ ]*(?:\d{{1,2}}(?:st|nd|rd|th)?[-/, ]+)?"
    r"\d{1,4}"
)
CLOCK = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)? ?(?P<half>[ap]m)?"
ZONE = r"\(?(?:z|utc|gmt|[cew]es?t(?:/[cew]est)?)?(?P<offset>[+-][01]\d(?::?[0-5]\d)?)?\)?"
# An interval, such as "01.01.2021 00:00 - 01.01.2021 01:00", is stamped by its beginning.
INTERVAL_END = r" ?[-\N{EN DASH}] [\d./: t-]+"
STAMP = re.compile(
    rf"'?(?:{WEEKDAY})?(?P<date>{DATE})"
    rf"(?:(?:t|,? +){CLOCK}(?:{INTERVAL_END}?)? ?(?P<zone>{ZONE}))?",
    re.I,
)
MONTH_NAME_FORMATS = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y")
CLEAR_FORMATS = ("%Y %m %d", "%Y%m%d", "%Y %m", "%m %Y", *MONTH_NAME_FORMATS)
DAY = pd.Timedelta(days=1)


def dates(cells: pd.Series) -> pd.Series:
    """The days written in the cells."""
    return stamps(cells)["time"].dt.normalize()


def stamps(cells: pd.Series) -> pd.DataFrame:
    """`time` as it is written, and its `offset` from UTC, which is NaT where none is written."""
    plain = _parse(cells, "%Y-%m-%d")
    offset = pd.Series(pd.NaT, cells.index, "timedelta64[ns]")
    if plain.notna().all():
        return pd.DataFrame({"time": _checked(plain, cells), "offset": offset})
    parts = cells.astype(object).str.lower().str.extract(rf"^(?:{STAMP.pattern})$")
    days = _checked(_days(parts["date"].fillna(""), cells), cells)
    hour = parts["hour"].astype(float).fillna(0)
    hour = hour.where(parts["half"].isna(), hour % 12 + 12 * (parts["half"] == "pm"))
    clock = pd.to_timedelta(60 * hour + parts["minute"].astype(float).fillna(0), "min")
    refuse_first(cells, clock > DAY, "has no real time of day. Correct it.")
    if (clock == DAY).any():
        # Stamps that run to 24:00 mark the end of each value's period.
        clock -= pd.Timedelta(seconds=1)
    offset = offset.mask(parts["zone"].str.contains("z|utc|gmt", na=False), pd.Timedelta(0))
    midnight = pd.to_datetime("2000-01-01T00:00" + parts["offset"], format="ISO8601", utc=True)
    written = pd.Timestamp("2000-01-01", tz="UTC") - midnight
    return pd.DataFrame({"time": days + clock, "offset": written.fillna(offset)})


def _days(written: pd.Series, cells: pd.Series) -> pd.Series:
    """Each spelling is parsed once, however many hours share it."""
    spellings = written.drop_duplicates()
    words = spellings.str.findall(r"\d+|(?<![a-z])[a-z]{3}").str.join(" ")
    days = _parse(words, CLEAR_FORMATS[0])
    for layout in CLEAR_FORMATS[1:]:
        days = days.fillna(_parse(words[days.isna()], layout))
    unread = words[days.isna()]
    days = days.fillna(_day_or_month_first(unread, cells[unread.index]))
    return days.set_axis(spellings).reindex(written).set_axis(written.index)


def _parse(cells: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(cells, format=layout, errors="coerce").astype("datetime64[us]")


def _checked(days: pd.Series, cells: pd.Series) -> pd.Series:
    cause = "is not a real date with a four-digit year. Write dates as YYYY-MM-DD."
    refuse_first(cells, ~days.dt.year.between(1678, 2261), cause)
    return days.astype("datetime64[ns]")


def _day_or_month_first(words: pd.Series, cells: pd.Series) -> pd.Series:
    """The dates in the one order that the whole column shows."""
    day_first, month_first = _parse(words, "%d %m %Y"), _parse(words, "%m %d %Y")
    only_day_first = day_first.notna() & month_first.isna()
    only_month_first = month_first.notna() & day_first.isna()
    if only_day_first.any():
        cause = "has the month first, but other dates have the day first. Write YYYY-MM-DD."
        refuse_first(cells, only_month_first, cause)
        return day_first
    if only_month_first.any():
        return month_first
    # Those who write dots put the day first.
    dotted = cells.astype(object).str.match(r"\d+\.")
    refuse_first(
        cells,
        day_first.notna() & (day_first != month_first) & ~dotted,
        "is ambiguous: no date shows whether the day or the month is first. Write YYYY-MM-DD.",
    )
    return day_first
