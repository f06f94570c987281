"""Find the header, the dates and the columns of a dated text table."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from postproc.errors import InputError
from tasks.readers.cells import DATE, dates, numbers, refuse_first
from tasks.readers.slabs import check_size

MAX_TABLE_BYTES = 50 * 10**6
MAX_TABLE_LINES = 500_000
MAX_PREAMBLE_ROWS = 200
SEPARATORS = "\t;|, "
DATE_NAMES = ("date", "day", "time", "datetime", "timestamp", "validtime", "datum", "month")
PART_NAMES = (("year", "yr", "yyyy"), ("month", "mon", "mo", "mm"), ("day", "dy", "dd"))

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Days, and the text of the other columns, both indexed by line number."""

    days: pd.Series
    cells: pd.DataFrame
    separator: str

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its case, spacing or units."""
        for name in names:
            found = [column for column in self.cells if column.lower() == name.lower()]
            found = found or [column for column in self.cells if key(column) == key(name)]
            if len(found) > 1:
                raise InputError(f"it has {len(found)} columns called {name!r}. Keep one.")
            if found:
                return found[0]
        return None

    def only_numeric_column(self, remedy: str) -> str:
        columns = list(self.cells)
        if not columns:
            raise InputError("it has dates and no values. Add a column called 'value'.")
        if len(columns) > 1:
            # An unnamed column is a row number.
            columns = [
                column
                for column in columns
                if key(column)
                and not column.lower().startswith("unnamed")
                and self.cells[[column]].iloc[:, 0].str.fullmatch(r"\W?[\d.,]+").any()
            ]
        if len(columns) != 1:
            raise InputError(
                f"it is unclear which column of {list(self.cells)} holds the values. {remedy}"
            )
        return columns[0]

    def numbers(self, column: str) -> pd.Series:
        return numbers(self.cells[column], decimal_comma=self.separator == ";")


def key(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower())


def text_of(content: bytes) -> str:
    check_size(len(content), MAX_TABLE_BYTES, "bytes in a table")
    check_size(max(content.count(b"\n"), content.count(b"\r")), MAX_TABLE_LINES, "lines in a table")
    text = unicodedata.normalize("NFKC", content.decode("utf-8-sig", errors="replace"))
    if not text.strip():
        raise InputError("it is empty. Fetch or export it again.")
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8.")
    if re.search(r"<(!doctype|html|head|body|\?xml)", text, re.I):
        raise InputError("it is a web page, probably an error page. Check the address and retry.")
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a")


def check_last_row(text: str, rows: Sequence[Row]) -> None:
    """Refuse a last row that has no line break and is shorter than those before it."""
    number, last = rows[-1]
    earlier = [cells for _, cells in rows[-21:-1]]
    if not earlier or text[-1].isspace() or number < len(text.splitlines()):
        return
    decimals = [
        len(match[1] or "")
        for cells in (*earlier, last)
        if (match := re.fullmatch(r"[+-]?(?:\d+|(?=[.,]))(?:[.,](\d*))?", cells[-1]))
    ]
    is_number = bool(re.fullmatch(r"[+-]?[\d.,]+", last[-1]))
    if (
        len(last) < min(map(len, earlier))
        or re.fullmatch(r"[+-]?\d+[.,]", last[-1])
        or (is_number and len(decimals) > 1 and decimals[-1] < min(decimals[:-1]))
    ):
        raise InputError(
            f"line {number} seems cut short: it ends in {last[-1]!r}, with no line break. "
            "Fetch the file again or, if the row is whole, end it with a line break."
        )


def read_table(text: str) -> Table:
    lines = ["" if re.match(r"\s*(#(?!N/A)|```)", line) else line for line in text.splitlines()]
    for separator in SEPARATORS:
        top = list(islice(_rows(lines[: 10 * MAX_PREAMBLE_ROWS], separator), MAX_PREAMBLE_ROWS))
        if layout := _layout(top):
            break
    else:
        raise InputError(
            "it is no known index file, and no table with dates and values. "
            "Supply a header such as date,value and rows such as 2024-01-31,0.52."
        )
    header, first_line, date_columns = layout
    rows = [row for row in _rows(lines, separator, first_line) if row[1] != header]
    while len(rows) > 1 and _is_footnote(rows[-1][1], date_columns[0]):
        rows.pop()
    check_last_row(text, rows)
    width = len(header)
    for number, cells in rows:
        # Between spaces, an empty cell shifts all that follow it.
        shifted = separator == " " and len(date_columns) < len(cells) < width
        if any(cells[width:]) or shifted:
            raise InputError(
                f"line {number} has {len(cells)} cells, where {width} are expected. Give every "
                "column a name and every row all its cells; quote numbers with a decimal comma."
            )
    frame = pd.DataFrame(
        [cells[:width] + [""] * (width - len(cells)) for _, cells in rows],
        index=[number for number, _ in rows],
        dtype=object,
    )
    written = frame[date_columns[0]]
    for column in date_columns[1:]:
        written = written + "-" + frame[column].str.zfill(2)
    if len(date_columns) > 1 and re.search("[.,]", "".join(written)):
        written = written.str.replace(r"[.,]0+\b", "", regex=True)
    others = frame.drop(columns=date_columns)
    others.columns = pd.Index([header[column] for column in others], dtype=object)
    return Table(dates(written), others, separator)


def by_day(days: pd.Series, values: pd.DataFrame) -> pd.DataFrame:
    """Complete rows, sorted and once each. Both arguments are indexed by line number."""
    rows = values.assign(day=days).dropna().drop_duplicates()
    refuse_first(
        rows["day"].dt.date,
        rows["day"].duplicated(),
        "comes a second time, with another value. Keep one row for each date.",
    )
    if rows.empty:
        raise InputError("all its values are missing. Fetch or export it again.")
    return rows.set_index("day").sort_index()


def _rows(lines: list[str], separator: str, first_line: int = 1) -> list[Row]:
    lines = lines[first_line - 1 :]
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A quote left open would swallow the rows after it.
    if sum(line.count('"') for line in lines) % 2:
        lines = [line.replace('"', "") if line.count('"') % 2 else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(first_line - 1 + reader.line_num, [*map(str.strip, cells)]) for cells in reader]
    except csv.Error as error:
        line = first_line - 1 + reader.line_num
        raise InputError(f"line {line} cannot be read ({error}). Save the table as CSV.") from None
    return [row for row in rows if any(row[1])]


def _layout(rows: list[Row]) -> tuple[list[str], int, list[int]] | None:
    """The header, the first line of data and the columns that hold the date."""
    header: list[str] | None = None
    for position, (number, cells) in enumerate(rows):
        keys = [key(cell) for cell in cells]
        parts = [next((keys.index(n) for n in names if n in keys), None) for names in PART_NAMES]
        following = rows[position + 1 : position + 2]
        if None not in parts[:2] and "date" not in keys:
            # A row of units may stand between the header and the numbers.
            data = (line for line, row in rows[position + 1 :] if re.search(r"\d{4}", "".join(row)))
            if first_line := next(data, following[0][0] if following else None):
                return cells, first_line, [part for part in parts if part is not None]
        dated = [column for column, cell in enumerate(cells) if DATE.fullmatch(cell)]
        if not dated and len(cells) > 1 and set(keys) & set(DATE_NAMES):
            header = cells
        if not dated or len(cells) < 2 or not cells[dated[0]]:
            continue
        if header is None:
            # A title may hold a date too, but the row after it does not.
            if following and not any(map(DATE.fullmatch, following[0][1])):
                continue
            before = rows[position - 1][1] if position else []
            is_header = len(before) >= len(cells) and not re.match(r"\d", before[dated[0]])
            header = before if is_header else ["date", "value"]
        keys = [key(cell) for cell in header]
        named = [keys.index(name) for name in DATE_NAMES if name in keys]
        column = next((each for each in named if each in dated), dated[0])
        # A first row with a faulty date is data, and must be refused rather than skipped.
        while position and _has_data(rows[position - 1][1], column, header):
            position -= 1
            number = rows[position][0]
        return (header, number, [column]) if column < len(header) else None
    return None


def _has_data(cells: list[str], date_column: int, header: list[str]) -> bool:
    written = "".join(cells[date_column : date_column + 1])
    return cells is not header and len(cells) > 1 and bool(re.search(r"^\d|\d[-/.]\d", written))


def _is_footnote(cells: list[str], date_column: int) -> bool:
    written = cells[date_column] if date_column < len(cells) else cells[0]
    return bool(re.match(r"[^\W\d]|[*(]", written)) and not DATE.fullmatch(written)
