"""Numbers as people and spreadsheets write them. Cells are indexed by line number.

A cell such as `12.480` reads two ways. The column's other cells settle it, or else the file's other
columns do. Failing that, a dot is a decimal point, unless the file has semicolons or dotted dates,
or the column also has whole numbers such as `874`. What stays ambiguous is refused, and the
`decimal` setting settles it.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tasks.readers.text import refuse_first

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "n/e", "nan", "null", "none", "missing", "m", "?", "."}
MISSING |= {"-", "--", "---", "\N{EM DASH}", "*", "***", "****", "\\n", "<na>", "nil"}
# Values that stand for a gap where they lie far outside the others, with either sign.
NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
MISSING_CODES = (*NINES, 32767, 32768)
TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "'\N{RIGHT SINGLE QUOTATION MARK}")
THOUSANDS_MARK = {".": ",", ",": "."}
# How a number is written, for each decimal mark.
NUMBER = {
    mark: rf"[+-]?(?:(?:[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    for mark, thousands in THOUSANDS_MARK.items()
}


def numbers(cells: pd.Series, decimal: str = ".") -> pd.Series:
    """The cells' values, NaN where missing."""
    return without_missing_codes(written_numbers(cells, decimal))


def written_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """As `numbers`, with codes such as -999 left in."""
    written = _written(cells)
    digits = written.str.replace(f"[{THOUSANDS_MARK[decimal]} ]", "", regex=True)
    values = pd.to_numeric(digits.str.replace(",", "."), errors="coerce").astype(float)
    refuse_first(
        cells[written.index],
        ~(written.str.fullmatch(NUMBER[decimal]) & np.isfinite(values)),
        f"is not a number with the decimal mark {decimal!r}. Correct it, or leave the cell empty "
        "if the value is missing.",
    )
    return values.set_axis(cells[written.index]).reindex(cells).set_axis(cells.index)


def has_numbers(cells: pd.Series) -> bool:
    return bool(_written(cells).str.fullmatch("|".join(NUMBER.values())).any())


def decimal_mark(
    cells: pd.Series, other_columns: Iterable[pd.Series], *, continental: bool, thousands: bool
) -> str:
    """The decimal mark of a column: "." or ",".

    A cell such as 12.480 reads both ways. The column's other cells settle it, or else the rest of
    the file does.

    Args:
        continental: The file has semicolons or dotted dates, so a dot may well group thousands.
        thousands: The values may reach a thousand.

    Raises:
        InputError: If nothing settles it.
    """
    written = _written(cells)
    doubtful = written.str.fullmatch(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
    if not doubtful.any():
        return _shown_by(written) or "."
    marks = set(written[doubtful].str[-4])
    cause = (
        "is ambiguous: its mark may be for decimals or for thousands. Set `decimal` to '.' or ',' "
        "for this series, or write the numbers with a decimal point and no thousands separator."
    )
    if shown := _shown_by(written):
        # A lone 1,197 among values such as 0.25 is more likely a slip than a thousand.
        values = numbers(written, shown).abs()
        grouped = written.str.contains(THOUSANDS_MARK[shown], regex=False)
        refuse_first(written, doubtful & grouped & (values[~grouped].max() < 10), cause)
        return shown
    whole = numbers(written[written.str.fullmatch(r"[+-]?[0-9]+")]).abs()
    whole = whole[~whole.isin(MISSING_CODES)]
    if len(marks) == 1 and (not thousands or (whole >= 1000).any()):
        return marks.pop()
    elsewhere = {_shown_by(_written(column)) for column in other_columns} - {None}
    if len(elsewhere) == 1:
        return str(elsewhere.pop())
    # Beside 874, 12.480 looks like twelve thousand wherever the file comes from.
    if marks != {"."} or continental or (whole >= 100).any():
        refuse_first(written, doubtful, cause)
    return "."


def without_missing_codes(values: pd.Series) -> pd.Series:
    """The values, with NaN for codes such as -999 and 1e36 that lie far outside the others."""
    size = values.abs().round(3)  # single precision holds 99.99 only nearly
    coded = size.isin(MISSING_CODES) | (size > 1e19)
    others = values[~coded].dropna()
    if others.empty:
        return values.mask(coded)
    low, high = min(others.min(), 0), max(others.max(), 0)
    return values.mask(coded & ((values < 1.5 * low) | (values > 1.5 * high)))


def _written(cells: pd.Series) -> pd.Series:
    """The first cell of each spelling that is not marked as missing, with plain signs."""
    plain = cells.drop_duplicates().astype(object).str.translate(TYPOGRAPHY).str.lower()
    return plain[~plain.isin(MISSING)]


def _shown_by(written: pd.Series) -> str | None:
    """The decimal mark under which more of the cells are numbers, if there is one."""
    points, commas = (written.str.fullmatch(NUMBER[mark]).sum() for mark in ".,")
    return None if points == commas else "." if points > commas else ","
