"""Where a text table's data begin, what its header is, and which columns hold the date."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from postproc.errors import InputError
from tasks.readers.dates import STAMP

MAX_PREAMBLE_ROWS = 200
# A preamble may hold dated tables of its own, such as a station's moves. They are this short.
MAX_PREAMBLE_TABLE_ROWS = 20
SEPARATORS = "\t;|, "
DATE_NAMES: tuple[str, ...] = (
    "date",
    "day",
    "time",
    "datetime",
    "timestamp",
    "validtime",
    "datum",
    "month",
)
DATE_NAMES += ("settlementdate", "deliverydate")
PART_NAMES = (("year", "yr", "yyyy"), ("month", "mon", "mth", "mo", "mm"), ("day", "dy", "dd"))
COMMENT = re.compile(r"\s*(#+(?!N/A)|```)")
DATE_OR_DECIMAL = re.compile(r"\b\d+[-/.:]\d|\b\d{5}")

# Tuples of text cost the garbage collector nothing, where lists would double the time of reading.
Cells = tuple[str, ...]
Row = tuple[int, Cells]  # a line's number and its cells


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Cells
    first_line: int
    date_columns: list[int]  # one, or the year, the month and perhaps the day


def table_headers(lines: list[str]) -> dict[int, Cells]:
    """Each line that begins a dated table with other columns than the one before, and its names."""
    headers: dict[int, Cells] = {}
    last = None
    for number, (line, below) in enumerate(pairwise(lines), start=1):
        if DATE_OR_DECIMAL.search(line):
            continue  # data: passing them over quickly keeps a long table fast
        separator = next((each for each in SEPARATORS if each in line), ",")
        rows = [cells for _, cells in split_rows([line, below], separator)]
        if len(rows) == 2 and rows[0] != last and _names_a_date(rows[0]) and _dated(rows[1]):
            headers[number] = last = rows[0]
    return headers


def find_column(columns: Sequence[str], *names: str) -> str | None:
    """The column with the first of these names, whatever its case or spacing.

    What a column has in brackets, such as its unit, may be left out, but must not differ.
    """
    for name in names:
        found = [column for column in columns if column.lower() == name.lower()]
        found = found or [column for column in columns if _bare(column) == _bare(name)]
        found = found or [column for column in columns if key(column) == _bare(name)]
        if len(found) > 1:
            raise InputError(
                f"it has {len(found)} columns called {name!r}: {found}", "Keep or name one."
            )
        if found:
            return found[0]
    return None


def find_layout(lines: list[str]) -> Layout:
    top = lines[: 10 * MAX_PREAMBLE_ROWS]
    comments = [COMMENT.sub("", line) if COMMENT.match(line) else "" for line in top]
    text = " ".join(top)
    for separator in (each for each in SEPARATORS if each in text):
        rows = split_rows(top, separator)[:MAX_PREAMBLE_ROWS]
        if layout := _with_date_parts(rows, separator) or _with_dates(rows, comments, separator):
            return layout
    raise InputError(
        "it is no known index file, and no table with dates and values",
        "Supply a header such as date,value and rows such as 2024-01-31,0.52.",
    )


def key(name: str) -> str:
    """A column's name without its case, its spacing or what it has in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower())


def split_rows(lines: list[str], separator: str, first_line: int = 1) -> list[Row]:
    """The rows from a line on, without comments and empty rows."""
    lines = ["" if COMMENT.match(line) else line for line in lines[first_line - 1 :]]
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A quote left open would swallow the rows after it.
    if "".join(lines).count('"') % 2:
        lines = [line.replace('"', "") if line.count('"') % 2 else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(first_line - 1 + reader.line_num, (*map(str.strip, cells),)) for cells in reader]
    except csv.Error as error:
        line = first_line - 1 + reader.line_num
        raise InputError(
            f"line {line} cannot be read ({error})", "Save the table as CSV."
        ) from None
    return [row for row in rows if any(row[1])]


def _with_date_parts(rows: list[Row], separator: str) -> Layout | None:
    """A header that names a year and a month, and rows that hold no whole date."""
    for position, (_, cells) in enumerate(rows):
        keys = [key(cell) for cell in cells]
        parts = [next((keys.index(n) for n in names if n in keys), None) for names in PART_NAMES]
        if None in parts[:2] or "date" in keys:
            continue
        # A row of units may stand between the header and the numbers.
        for line, row in rows[position + 1 :]:
            if re.search(r"\d{4}", "".join(row)):
                return Layout(separator, cells, line, [part for part in parts if part is not None])
    return None


def _with_dates(rows: list[Row], comments: list[str], separator: str) -> Layout | None:
    if (position := _first_dated_row(rows)) is None:
        return None
    line, cells = rows[position]
    dated = _dated(cells)
    header = _header(rows[:position], split_rows(comments[:line], separator), cells)
    keys = [key(name) for name in header]
    named = [keys.index(name) for name in DATE_NAMES if name in keys]
    # Beside a period's beginning and end, a bare date is the day that the row stands for.
    bare = [column for column in dated if ":" not in cells[column]]
    column = next(each for each in (*named, *bare, *dated) if each in dated)
    # A first row with a faulty date is data, and must be refused rather than skipped.
    for earlier_line, earlier in reversed(rows[:position]):
        written = "".join(earlier[column : column + 1])
        if earlier is header or len(earlier) < 2 or not re.search(r"^\d|\d[-/.]\d", written):
            break
        line = earlier_line
    return Layout(separator, header, line, [column]) if column < len(header) else None


def _first_dated_row(rows: list[Row]) -> int | None:
    """The position of the first row of the longest dated table, or of the last of equal ones."""
    tables: list[list[int]] = []
    for position, (_, cells) in enumerate(rows):
        if len(cells) < 2 or not _dated(cells):
            continue
        if not tables or _begins_another_table(rows, position, tables[-1]):
            tables.append([])
        tables[-1].append(position)
    return max(reversed(tables), key=len)[0] if tables else None


def _begins_another_table(rows: list[Row], position: int, table: list[int]) -> bool:
    """Whether text lies between this dated row and a short table that is laid out otherwise."""
    between = [cells for _, cells in rows[table[-1] + 1 : position]]
    above = [cells for _, cells in rows[: table[0]]]
    if len(table) > MAX_PREAMBLE_TABLE_ROWS or not any(
        len(cells) > 1 and cells not in above and not any(map(_is_number, cells))
        for cells in between
    ):
        return False
    return _shape(rows[position][1]) != _shape(rows[table[0]][1])


def _header(above: list[Row], comments: list[Row], first_row: Cells) -> Cells:
    """The nearest row that names a date, or else the row or comment just above the data."""
    for _, cells in reversed(above):
        if _dated(cells):
            break
        if _names_a_date(cells):
            return cells
    commented = [row for row in comments if len(row[1]) == len(first_row)]
    for _, cells in (*above[-1:], *commented[-1:]):
        if len(cells) >= len(first_row) and not re.match(r"\d", cells[_dated(first_row)[0]]):
            return cells
    return ("date", "value")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _names_a_date(cells: Cells) -> bool:
    names = (*DATE_NAMES, "valid")  # the last heads a table of runs, beside their starts
    return len(cells) > 1 and any(key(cell) in names for cell in cells) and not _dated(cells)


def _dated(cells: Cells) -> list[int]:
    return [column for column, cell in enumerate(cells) if STAMP.fullmatch(cell)]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\W?\d[\d.,]*", cell))


def _shape(cells: Cells) -> tuple[list[int], list[bool]]:
    return _dated(cells), [_is_number(cell) for cell in cells]
