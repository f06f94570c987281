"""The providers' own layouts of driver indices, recognised by their content.

A file in ROMI's layout is taken to be OMI if it begins before 1991, or spans over a year and is as
smooth as OMI.

A file that says it holds another index, such as the PNA given as `nao`, is refused.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from postproc.errors import InputError
from tasks.readers.dates import dates
from tasks.readers.layout import Row
from tasks.readers.numbers import numbers
from tasks.readers.tables import check_last_row, cut_short

# Providers let a minus sign take the place of the space before a number.
TOKEN = re.compile(r"-?(?:[^\s,;-]|(?<=\d[eE])-)+|-")
SEASONS = ("DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ")
YEAR = r"\s*(?:1[89]|20)\d\d"
SUBJECTS = {
    "qbo": r"qbo|zonal wind",
    "enso": r"enso|r?oni|nin[oa]\d*|mei|soi",
    "sst": r"tnaa?|amo|sst",
    "nao": r"nao",
    "aao": r"aao|sam|antarctic oscillation",
    "ao": r"ao|arctic oscillation",
    "pna": r"pna",
    "spv": r"spv",
    "mjo": r"mjo|r?omi|rmm\d?",
}
FIRST_ROMI_YEAR = 1991
# Mean size of fourth differences: about 0.1 for ROMI, but OMI keeps no period under 20 days.
SMOOTHEST_ROMI = 0.04


@dataclass(frozen=True)
class Index:
    """Days and values by line number. The MJO has columns x and y, all others `value`."""

    days: pd.Series
    values: pd.DataFrame
    id: str
    subject: str | None = None  # the driver, where the file says which
    cadence: str | None = None


def provider_index(text: str) -> Index | None:
    readers: tuple[Callable[[str], Index | None], ...] = (
        _weekly_nino,
        _seasonal_nino,
        _singapore_wind,
        _year_rows,
        _month_rows,
        _day_rows,
    )
    return next((index for reader in readers if (index := reader(text))), None)


def subject_of(description: str) -> str | None:
    words = description.lower().replace("_", " ")
    return next((name for name, cue in SUBJECTS.items() if re.search(rf"\b({cue})\b", words)), None)


def rmm_plane(pc1: pd.Series, pc2: pd.Series) -> pd.DataFrame:
    """OMI's and ROMI's components, turned so that their phases mean what RMM's do."""
    return pd.DataFrame({"x": pc2, "y": -pc1})


def _cells(
    text: str, first: str, widths: range, until: str | None = None, *, unfinished: bool = False
) -> pd.DataFrame:
    """The rows from the first line that matches `first`, up to one that matches `until`.

    Args:
        unfinished: The last row may stop early. The cells that it lacks are empty.
    """
    lines = text.splitlines()
    rows: list[Row] = []
    for number, line in enumerate(lines, start=1):
        if not line.strip() or not (rows or re.match(first, line, re.I)):
            continue
        if rows and until and re.match(until, line):
            break
        rows.append((number, tuple(TOKEN.findall(line))))
    if not rows:
        raise InputError("it has a header but no values", "Fetch the file again.")
    width, last_width = widths[0], len(rows[-1][1])
    is_short = unfinished and last_width < width
    if odd := [number for number, row in rows[: len(rows) - is_short] if len(row) not in widths]:
        where = f"line {odd[0]} ({lines[odd[0] - 1].strip()[:60]!r})"
        if len(odd) == len(rows) > 1:
            raise InputError(
                f"its layout is unknown: {where} and all below it differ from the provider's "
                f"{width} columns",
                "Supply a table with the columns date,value.",
            )
        raise InputError(f"{where} is cut short or has extra values", "Fetch the file again.")
    # A provider writes every value to the same number of decimals.
    if check_last_row(text, [(n, row[:last_width]) for n, row in rows] if is_short else rows):
        raise cut_short(rows[-1][0])
    cells = [(row + ("",) * width)[:width] for _, row in rows]
    return pd.DataFrame(cells, index=[number for number, _ in rows], dtype=object)


def _exactly(width: int) -> range:
    return range(width, width + 1)


def _single(cells: pd.Series) -> pd.DataFrame:
    return numbers(cells).to_frame("value")


def _weekly_nino(text: str) -> Index | None:
    """Each region has its SST and its anomaly or, in the relative indices, the anomaly alone."""
    header = re.search(r"Nino1\+2\s+Nino3\s+Nino3\.?4\s+Nino4\s+Week(\s+SSTA)?", text[:1000], re.I)
    if not header:
        return None
    per_region = 1 if header[1] else 2
    cells = _cells(text, r"\s*\d\d[a-z]{3}\d{4}", _exactly(1 + 4 * per_region))
    is_relative = "relative" in text[: header.start()].lower()
    name = "relative-nino34-weekly" if is_relative else "nino34-weekly"
    return Index(dates(cells[0]), _single(cells[3 * per_region]), name, "enso", "weekly")


def _seasonal_nino(text: str) -> Index | None:
    header = re.search(r"^\W*SEAS\W+YR\W+(TOTAL\W+)?ANOM\b", text[:1000], re.I | re.M)
    if not header:
        return None
    cells = _cells(text, rf"\s*({'|'.join(SEASONS)})\b", _exactly(4 if header[1] else 3))
    months = {season: f"{month:02}" for month, season in enumerate(SEASONS, start=1)}
    days = dates(cells[1] + "-" + cells[0].map(lambda season: months.get(season.upper(), season)))
    name = "oni" if header[1] else "roni"
    return Index(days, _single(cells.iloc[:, -1]), name, "enso", "seasonal")


def _singapore_wind(text: str) -> Index | None:
    header = re.search(r"^IIIII YYMM +70hPaN +50hPaN.*", text[:2000], re.M)
    if not header:
        return None
    lines = pd.Series(text.splitlines(), dtype=object)
    lines.index += 1
    lines = lines.iloc[len(text[: header.end()].splitlines()) :]
    lines = lines[lines.str.strip() != ""]
    aligned = lines.str.match(r"\d{5} \d{4} [ \d-]{4}\d [ \d][ \d-]{4}\d(?: |$)")
    if lines.empty or not aligned.all():
        where = f"line {aligned.idxmin()} is" if len(lines) else "it is"
        raise InputError(f"{where} cut short or out of its fixed columns", "Fetch the file again.")
    years = lines.str[6:8].map(lambda year: ("19" if year >= "53" else "20") + year)
    tenths = _single(lines.str[18:23].str.strip())
    days = dates(years + "-" + lines.str[8:10])
    return Index(days, tenths / 10, "qbo-singapore-50hpa", "qbo", "monthly")


def _year_rows(text: str) -> Index | None:
    """A row for each year: PSL's *.data files and CPC's monthly tables."""
    row = rf"{YEAR}(?:(?:[ \t,;]+-?|-)\d*\.\d+){{12}}"
    if not re.search(rf"^{row}\s*$", text[:3000], re.M):
        return None
    # Notes or, in CPC's QBO file, tables of anomalies follow the first table.
    first = rf"{YEAR}(?:[ \t,;]+-?|-)\d*\."
    cells = _cells(text, first, _exactly(13), until=r"(?!\s*[12]\d*\b)", unfinished=True)
    lines = text.splitlines()
    before, after = lines[: cells.index[0] - 1], lines[cells.index[-1] :]
    # Twelve values share a line, so they are parsed a month at a time.
    days = pd.concat(dates(cells[0] + f"-{month:02}") for month in range(1, 13))
    values = pd.concat(_single(cells[month]) for month in range(1, 13))
    notes = " ".join(before)
    if span := re.fullmatch(rf"({YEAR})\s({YEAR})\s*", notes):
        after = [line for line in after if line.strip()]
        if not after or int(cells[0].iloc[-1]) != int(span[2]):
            raise InputError(
                f"it is cut short: it should run to {span[2].strip()} and end with its missing "
                "code",
                "Fetch the file again.",
            )
        if re.fullmatch(r"\s*-?\d+\.?\d*\s*", after[0]):
            values = values.mask(np.isclose(values, float(after[0])))
        notes = " ".join(after)
    subject, name, cadence = subject_of(notes), "monthly", "monthly"
    if subject == "qbo" and (level := re.search(r"(\d+) ?(?:mb|hpa)", notes, re.I)):
        name = f"qbo-{level[1]}hpa"
        if not re.search("original", notes, re.I) and (
            kind := re.search("anomaly|standardized", notes, re.I)
        ):
            name += f"-{kind[0].lower()}"
    elif known := re.search(r"\b(r?oni|tna|amo|mei|soi)", notes, re.I):
        name = known[1].lower()
        cadence = "seasonal" if name in ("oni", "roni", "mei") else cadence
    return Index(days, values, name, subject, cadence)


def _month_rows(text: str) -> Index | None:
    """CPC's monthly files: year, month and value, with no row of column names to go by."""
    first = rf"{YEAR}[ \t]+\d\d?[ \t]+-?\d*\.\d+[ \t]*$"
    found = re.search(f"^{first}", text[:3000], re.M)
    if not found or re.search(r"^\W*(year|yr|yyyy)\s", text[: found.start()], re.I | re.M):
        return None
    cells = _cells(text, first, _exactly(3), until=r"(?!\s*[12]\d*\b)")
    days = dates(cells[0] + "-" + cells[1].str.zfill(2))
    return Index(days, _single(cells[2]), "monthly", subject_of(text[: found.start()]), "monthly")


def _day_rows(text: str) -> Index | None:
    """Year, month and day, then numbers, with no row of column names to go by."""
    first = rf"{YEAR}[ \t]+\d\d?[ \t]+\d\d?[ \t-]"
    top = [line for line in text[:3000].splitlines() if line.strip()]
    position = next((n for n, line in enumerate(top) if re.match(first, line)), None)
    if position is None or (position and re.match(r"\s*(year|yr|yyyy)\s", top[position - 1], re.I)):
        return None
    width = len(TOKEN.findall(top[position]))
    if width != 4 and width < 6:
        return None
    cells = _cells(text, first, range(7, 20) if width > 7 else _exactly(width))
    days = dates(cells[0] + "-" + cells[1] + "-" + cells[2])
    columns = [numbers(cells[column]) for column in cells.columns[3:]]
    if width == 4:
        return Index(days, columns[0].to_frame("value"), "cpc-daily", cadence="daily")
    has_hour = width == 7 and (columns[0] == 0).all()
    one, two = columns[1:3] if has_hour else columns[:2]
    if (mismatch := abs(np.hypot(one, two) - columns[-1]) > 0.02).any():
        line = mismatch.idxmax()
        raise InputError(
            f"it is laid out like an MJO index, but on line {line} the amplitude does not match "
            "the two components",
            "Fetch the file again, or add a header that names the columns.",
        )
    plane, name = rmm_plane(one, two), "omi"
    if has_hour:
        # PSL has published OMI in ROMI's layout.
        if days.dt.year.min() >= FIRST_ROMI_YEAR and not _is_band_passed(plane):
            name = "romi"
    elif width > 6 and _agreement(one, two, columns[2]) > 0.5:
        plane, name = pd.DataFrame({"x": one, "y": two}), "rmm"
    elif width > 6 and _agreement(plane["x"], plane["y"], columns[2]) <= 0.5:
        raise InputError(
            "its phases follow neither RMM's convention nor OMI's",
            "Add a header that names the columns RMM1 and RMM2, or PC1 and PC2.",
        )
    return Index(days, plane, name, "mjo", "daily")


def _agreement(x: pd.Series, y: pd.Series, phases: pd.Series) -> float:
    computed = 1 + (np.degrees(np.arctan2(y, x)) + 180) // 45 % 8
    return float((computed == phases)[x.notna()].mean())


def _is_band_passed(plane: pd.DataFrame) -> bool:
    values = plane.dropna().to_numpy()
    # A year is too little to judge by: ROMI is nearly as smooth in quiet spells.
    return len(values) > 366 and bool(abs(np.diff(values, 4, axis=0)).mean() < SMOOTHEST_ROMI)
