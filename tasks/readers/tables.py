"""A dated text table: its time stamps, and its columns by name.

- Text. Accepted: UTF-8, with or without a BOM; any line ending. Refused: UTF-16, web pages; a
  column whose name needs another encoding.
- Separator. Accepted: Comma, semicolon, tab, bar or spaces. Refused: A row with more cells than the
  header.
- Around the data. Accepted: Titles, comments, a header in a `#` comment, short tables about the
  station, units, empty rows, footnotes, other columns, other tables. Refused: Several numeric
  columns, where none is named or called `value`; several tables, unless only one has the named
  column.
- Dates. Accepted: `2024-01-31`, `20240131`, `31.01.2024`, `31 Jan 2024`, `2024-01`, or year, month
  and day columns. Refused: Two-digit years; `01/02/2024` where no row settles the order; one date
  with two values.
- Times. Accepted: In the date's cell or the next, with or without an offset; intervals; a column
  that numbers the hours or settlement periods. Refused: Hours that make no whole day; weekly or
  monthly values as a series.
- Numbers. Accepted: Decimal points or commas, with or without thousands separators. Refused: Both
  marks in one column; `12.5²`.

A last row with no line break is refused as cut short if it lacks cells or ends in a decimal mark.
In a provider's own layout, fewer decimals than the rows before it also show a cut.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from postproc.errors import InputError
from tasks.readers.dates import STAMP, stamps
from tasks.readers.layout import (
    MAX_PREAMBLE_TABLE_ROWS,
    Cells,
    Layout,
    Row,
    find_column,
    find_layout,
    key,
    split_rows,
    table_headers,
)
from tasks.readers.numbers import decimal_mark, has_numbers, without_missing_codes, written_numbers
from tasks.readers.slabs import check_size
from tasks.readers.text import refuse_first

MAX_TABLE_CELLS = 50 * 10**6
CLOCK_CELL = r"\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?(?: ?- ?\d{1,2}:\d\d)?"
PERIOD_NAME = re.compile(
    r"\w*(period|hour|interval)(o|e|s|id|no|number|ending|beginning|ofday)?"
    r"|sp|he|hr|hh?|h?ora|heures?|stunde|uur|time"
)
PERIOD_CELL = r"^[A-Za-z ]{0,5}(\d{1,3})(?:[.,]0+|[A-Za-z*]| ?- ?\d+)?$"  # 7, HE07, 3B or 06-07
MOST_PERIODS = 300  # of five minutes, in 25 hours
# How grid operators name a zone that has summer time.
NAMED_ZONE = re.compile(r"\b([CEW]ET)/[CEW]EST\b", re.I)


@dataclass(frozen=True)
class Table:
    """Time stamps, and the text of the other columns, both indexed by line number."""

    stamps: pd.DataFrame
    cells: pd.DataFrame
    timezone: str | None  # where the file names one
    continental: bool  # it has semicolons or dotted dates
    last_value_is_short: bool

    def find(self, *names: str) -> str | None:
        return find_column(list(self.cells), *names)

    def only_numeric_column(self, remedy: str) -> str:
        columns = list(self.cells)
        if not columns:
            raise InputError("it has dates and no values", "Add a column called 'value'.")
        if len(columns) > 1:
            # An unnamed column is a row number.
            columns = [
                name
                for name, cells in self.cells.items()
                if key(name) and not name.lower().startswith("unnamed") and has_numbers(cells)
            ]
        if len(columns) != 1:
            raise InputError(
                f"it is unclear which column of {list(self.cells)} holds the values", remedy
            )
        return columns[0]

    def numbers(
        self, column: str, decimal: str | None = None, *, thousands: bool = True
    ) -> pd.Series:
        """A column's values, NaN where missing. `thousands` says that they may be that large."""
        return without_missing_codes(self.written_numbers(column, decimal, thousands=thousands))

    def written_numbers(
        self, column: str, decimal: str | None = None, *, thousands: bool = True
    ) -> pd.Series:
        """As `numbers`, with codes such as -999 left in."""
        cells = self.cells[column]
        others = (other for name, other in self.cells.items() if name != column)
        decimal = decimal or decimal_mark(
            cells, others, continental=self.continental, thousands=thousands
        )
        return written_numbers(cells, decimal)


class Tables:
    """A text's dated tables, one below another. Each is parsed once, when it is first wanted."""

    def __init__(self, text: str) -> None:
        self._lines = text.splitlines(keepends=True)
        self._headers = table_headers(self._lines)
        self._parsed: dict[range, Table] = {}

    def holding(self, column: str | None = None) -> Table:
        """The table with this column, or else the only one."""
        lines = self._lines_of(column)
        if lines not in self._parsed:
            text = "".join(self._lines[lines.start - 1 : lines.stop - 1])
            self._parsed[lines] = _parse(text, lines.start)
        return self._parsed[lines]

    def _lines_of(self, column: str | None) -> range:
        end = len(self._lines) + 1
        if len(self._headers) < 2:
            return range(1, end)
        spans = [range(*pair) for pair in pairwise([*self._headers, end])]
        if column:
            spans = [span for span in spans if find_column(self._headers[span.start], column)]
        if not spans:
            tables = " or ".join(str(list(names)) for names in self._headers.values())
            raise InputError(f"it has no column {column!r}", f"Choose from {tables}.")
        # A short table above a longer one describes the station, unless they share a column.
        longest = max(spans, key=len)
        spans = [span for span in spans if not self._is_preamble(span, longest)]
        if len(spans) > 1:
            second = spans[1].start
            raise InputError(
                f"a second table begins at line {second}, with the columns "
                f"{list(self._headers[second])}",
                "Name a column that only one table has, or keep one table.",
            )
        return spans[0]

    def _is_preamble(self, span: range, longest: range) -> bool:
        shared = set(self._headers[span.start][1:]) & set(self._headers[longest.start][1:])
        is_short = len(span) <= MAX_PREAMBLE_TABLE_ROWS
        return span.start < longest.start and is_short and not any(shared)


def read_table(text: str) -> Table:
    return Tables(text).holding()


def read_cells(text: str) -> tuple[pd.DataFrame, bool]:
    """The text of every column, dates too, and whether the table is continental."""
    layout, frame, _ = _split(text, 1)
    is_continental = _is_continental(layout, frame[layout.date_columns[0]])
    return frame.set_axis(pd.Index(layout.header, dtype=object), axis=1), is_continental


def _is_continental(layout: Layout, dates: pd.Series) -> bool:
    return layout.separator == ";" or bool(re.match(r"\d\d?\.", dates.iloc[0]))


def _split(text: str, first_line: int) -> tuple[Layout, pd.DataFrame, bool]:
    """The layout, the cells by line and position, and whether the last may be cut short."""
    layout = find_layout(text.splitlines())
    # Empty lines in place of the tables above keep the numbers that messages give.
    text = "\n" * (first_line - 1) + text
    layout = replace(layout, first_line=layout.first_line + first_line - 1)
    rows = _data_rows(text.splitlines(), layout)
    last_value_is_short = check_last_row(text, rows)
    width = len(layout.header)
    check_size(width * len(rows), MAX_TABLE_CELLS, "cells in a table")
    frame = pd.DataFrame(
        [cells if len(cells) == width else (cells + ("",) * width)[:width] for _, cells in rows],
        index=np.array([number for number, _ in rows]),
        dtype=object,
    )
    return layout, frame, last_value_is_short


def _parse(text: str, first_line: int) -> Table:
    layout, frame, last_value_is_short = _split(text, first_line)
    written, time_column = _written_stamps(frame, layout.date_columns)
    times, time_name = stamps(written), layout.header[time_column]
    if utc := re.search(r"(?:utc|gmt) ?([+-]\d\d?(?=:00|[^:\d]|$))?", time_name, re.I):
        times["offset"] = times["offset"].fillna(pd.Timedelta(hours=int(utc[1] or 0)))
    zone = NAMED_ZONE.search(f"{time_name} {written.iloc[0]}")
    others = frame.drop(columns=layout.date_columns)
    others.columns = pd.Index([layout.header[column] for column in others], dtype=object)
    if (periods := _period_numbers(times["time"], others)) is not None:
        times["period"], others = periods, others.drop(columns=periods.name)
    continental = _is_continental(layout, written)
    return Table(times, others, zone[1].upper() if zone else None, continental, last_value_is_short)


def check_last_row(text: str, rows: Sequence[Row]) -> bool:
    """Refuse a last row that is plainly cut. Returns whether it may be: it has fewer decimals."""
    number, last = rows[-1]
    earlier = [cells for _, cells in rows[-21:-1]]
    if not earlier or text[-1].isspace() or number < len(text.splitlines()):
        return False
    if len(last) < min(map(len, earlier)) or re.fullmatch(r"[+-]?\d+[.,]", last[-1]):
        raise cut_short(number)
    decimals = [
        len(match[1] or "")
        for cells in (*earlier, last)
        if (match := re.fullmatch(r"[+-]?(?:\d+|(?=[.,]))(?:[.,](\d*))?", cells[-1]))
    ]
    is_number = bool(re.fullmatch(r"[+-]?[\d.,]+", last[-1]))
    return is_number and len(decimals) > 1 and decimals[-1] < min(decimals[:-1])


def cut_short(line: int) -> InputError:
    return InputError(
        f"line {line} seems cut short, and has no line break",
        "Fetch the file again or, if the row is whole, end it with a line break.",
    )


def by_day(days: pd.Series, values: pd.DataFrame) -> pd.DataFrame:
    """Complete rows, sorted and once each. Both arguments are indexed by line number."""
    rows = values.assign(day=days).dropna().drop_duplicates()
    if (repeated := rows["day"].duplicated()).any():
        cause = "comes a second time, with another value. Keep one row for each date."
        refuse_first(rows["day"].dt.date, repeated, cause)
    if rows.empty:
        raise InputError("all its values are missing", "Fetch or export it again.")
    return rows.set_index("day").sort_index()


def _data_rows(lines: list[str], layout: Layout) -> list[Row]:
    rows = split_rows(lines, layout.separator, layout.first_line)
    rows = [row for row in rows if row[1] != layout.header]
    while len(rows) > 1 and _is_footnote(rows[-1][1], layout.date_columns[0]):
        rows.pop()
    width = len(layout.header)
    for number, cells in (row for row in rows if len(row[1]) != width):
        # Between spaces, an empty cell shifts all that follow it.
        shifted = layout.separator == " " and len(layout.date_columns) < len(cells) < width
        if any(cells[width:]) or shifted:
            if (
                not any(re.match(r"\W?\d", cell) for cell in cells)
                and not lines[number - 2].strip()
            ):
                raise InputError(f"a second table begins at line {number}", "Keep one table.")
            raise InputError(
                f"line {number} has {len(cells)} cells, where {width} are expected",
                "Give every column a name and every row all its cells; quote numbers with a "
                "decimal comma.",
            )
    return rows


def _written_stamps(frame: pd.DataFrame, date_columns: list[int]) -> tuple[pd.Series, int]:
    """Each row's stamp as one text, though its parts may stand apart, and its last column."""
    written = frame[date_columns[0]]
    if len(date_columns) > 1:
        # Spreadsheets write the parts as 2024.0, 1.0 and 12.0.
        parts = [frame[each].str.replace(r"[.,]0+$", "", regex=True) for each in date_columns]
        written = parts[0].str.cat([part.str.zfill(2) for part in parts[1:]], sep="-")
    last = date_columns[-1]
    after = frame.get(last + 1)
    if after is not None and ":" not in written.iloc[0] and re.fullmatch(CLOCK_CELL, after.iloc[0]):
        return (written + " " + after.str.replace(r" ?-.*", "", regex=True)).str.strip(), last + 1
    return written, last


def _period_numbers(times: pd.Series, columns: pd.DataFrame) -> pd.Series | None:
    """The column that numbers the hours or periods of each day, where rows share a bare date."""
    if not times.duplicated().any() or (times != times.dt.normalize()).any():
        return None
    for name, cells in columns.items():
        if PERIOD_NAME.fullmatch(key(str(name))):
            periods = cells.str.extract(PERIOD_CELL, expand=False).astype(float)
            periods = periods.fillna(pd.to_numeric(cells, errors="coerce"))
            if (periods.groupby(times).nunique() > 1).any():
                cause = "is not the number of an hour or period. Correct it, or remove the row."
                refuse_first(cells, ~periods.isin(range(MOST_PERIODS + 1)), cause)
                return periods
    return None


def _is_footnote(cells: Cells, date_column: int) -> bool:
    written = cells[date_column] if date_column < len(cells) else cells[0]
    return bool(re.match(r"[^\W\d]|[*(]", written)) and not STAMP.fullmatch(written)
