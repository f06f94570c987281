"""Dates and numbers as people and spreadsheets write them. Columns are indexed by line number."""

import re

import numpy as np
import pandas as pd

from postproc.errors import InputError

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = r"(?:t|,? +)\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d*)?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
DATE = re.compile(
    rf"'?(?:{WEEKDAY})?(\d{{1,4}}(?:[-/]|\. ?)\d{{1,2}}(?:[-/]|\. ?)\d{{1,4}}|[12]\d{{7}}"
    rf"|[12]\d{{3}}[-/]\d\d|\d{{1,2}}/[12]\d{{3}}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{MONTH}[-/ ]*(?:\d{{1,2}}(?:st|nd|rd|th)?[-/, ]+)?"
    rf"\d{{1,4}})(?:{CLOCK})?",
    re.I,
)
CLEAR_FORMATS = (
    "%Y %m %d",
    "%Y%m%d",
    "%Y %m",
    "%m %Y",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%b %Y",
)
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "missing", "m", "?", "."}
MISSING |= {"-", "--", "---", "\N{EM DASH}", "*", "***", "****", "\\n", "<na>", "nil"}
TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "'\N{RIGHT SINGLE QUOTATION MARK}")
GROUPED = {mark: rf"[+-]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+" for mark in ",. "}


def refuse_first(cells: pd.Series, faulty: pd.Series | np.ndarray, cause: str) -> None:
    if faulty.any():
        first = cells[faulty]
        raise InputError(f"line {first.index[0]}: {str(first.iloc[0])[:60]!r} {cause}")


def dates(cells: pd.Series) -> pd.Series:
    """The days written in the cells; a time of day is ignored."""
    days = _parse(cells, "%Y-%m-%d")
    if days.isna().any():
        rest = cells[days.isna()]
        words = rest.map(_date_words)
        for layout in CLEAR_FORMATS:
            unread = words[days[words.index].isna()]
            days = days.fillna(_parse(unread, layout))
        unread = words[days[words.index].isna()]
        days = days.fillna(_day_or_month_first(unread, rest[unread.index]))
    refuse_first(
        cells,
        ~days.dt.year.between(1678, 2261),
        "is not a real date with a four-digit year. Write dates as YYYY-MM-DD.",
    )
    return days.astype("datetime64[ns]")


def _date_words(cell: str) -> str:
    if not (match := DATE.fullmatch(cell)):
        return ""
    words = re.findall(r"\d+|[a-z]{3,}", match[1].lower())
    return " ".join(word if word.isdigit() else word[:3] for word in words)


def _parse(cells: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(cells, format=layout, errors="coerce").astype("datetime64[us]")


def _day_or_month_first(words: pd.Series, cells: pd.Series) -> pd.Series:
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
    dotted = cells.map(lambda cell: bool(re.match(r"\d+\.", cell))).astype(bool)
    refuse_first(
        cells,
        day_first.notna() & (day_first != month_first) & ~dotted,
        "is ambiguous: no date shows whether the day or the month is first. Write YYYY-MM-DD.",
    )
    return day_first


def numbers(cells: pd.Series, *, decimal_comma: bool = False) -> pd.Series:
    """The cells' values, NaN where missing.

    Args:
        decimal_comma: How to read 1,234 when no other cell of the column settles it.
    """
    plain = cells
    if not re.fullmatch(r"[-\d.]*", "".join(cells)):
        plain = cells.map(lambda cell: cell.translate(TYPOGRAPHY).lower())
    plain = plain[~plain.isin(MISSING)]
    if re.search("[, ]", "".join(plain)):
        plain = _with_decimal_points(plain, decimal_comma)
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    refuse_first(
        cells[plain.index],
        ~np.isfinite(values),
        "is not a number. Correct it, or leave the cell empty if the value is missing.",
    )
    return without_missing_codes(values).reindex(cells.index)


def _with_decimal_points(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    for group, decimal in (",.", ".,", " .", " ,"):
        grouped = cells.str.fullmatch(rf"{GROUPED[group]}\{decimal}\d+")
        cells = cells.mask(grouped, cells.str.replace(group, "", regex=False))
    cells = cells.mask(cells.str.fullmatch(GROUPED[" "]), cells.str.replace(" ", ""))
    unclear = {mark: cells.str.fullmatch(GROUPED[mark]) for mark in ",."}
    decimal_marks = [
        mark for mark in ",." if (cells.str.contains(mark, regex=False) & ~unclear[mark]).any()
    ] or ["," if decimal_comma else "."]
    for mark in {",", "."} - set(decimal_marks):
        refuse_first(
            cells,
            unclear[mark],
            f"is ambiguous: {mark!r} may mark decimals or thousands. "
            "Write numbers with a decimal point and no thousands separator.",
        )
    return cells.str.replace(",", ".")


def without_missing_codes(values: pd.Series) -> pd.Series:
    """Codes such as -999, -99.99 and 1e36, where they lie far outside the other values."""
    nines = (
        99,
        99.9,
        99.99,
        999,
        999.9,
        999.99,
        9999,
        9999.9,
        9999.99,
        99999,
        999999,
        32767,
        32768,
    )
    size = values.abs()
    coded = size.isin(nines) | (size > 1e19)
    others = values[~coded].dropna()
    if others.empty:
        return values.mask(coded)
    low, high = min(others.min(), 0), max(others.max(), 0)
    return values.mask(coded & ((values < 1.5 * low) | (values > 1.5 * high)))
