"""A series' runs in a table: a row for each value, or a column for each member."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError
from tasks.readers.dates import stamps
from tasks.readers.layout import find_column, key
from tasks.readers.members import member_labels
from tasks.readers.netcdf_labels import MEMBERS, STARTS
from tasks.readers.numbers import decimal_mark, has_numbers, written_numbers
from tasks.readers.run_steps import RunFile, steps_of
from tasks.readers.tables import read_cells
from tasks.readers.text import refuse_first
from tasks.readers.variables import TEMPERATURE

START_NAMES = (*STARTS.split(), "issue", "issued", "issuedate", "issuetime", "run", "rundate")
VALID_NAMES = ("valid", "validtime", "validdate", "target", "targetdate", "date", "time", "day")
HOURS_IN_LEAD = {"lead": 24, "leadday": 24, "leaddays": 24, "leadhours": 1}
# Columns of numbers that stand beside the members, by `layout.key`.
NO_MEMBER = re.compile(
    r"|unnamed\d*|index|lead\w*|step|horizon|lat(itude)?|lon(gitude)?|obs\w*|actual|clim\w*|normal"
    r"|\w*(mean|average|avg|median|spread|spr|std|stdev|sd)|min(imum)?|max(imum)?|q\d+"
)
# Two such columns are two variables, and not two members.
QUANTITY = re.compile(
    r"te?mp|t2m|2t|tas|tm[ai]|wind|[uv]10|ws|si10|tp|prec|rain|solar|ssrd|load|demand"
)
LAYOUT = "Give it the columns start, valid, member and value; or start, valid and one a member."
HOUR = pd.Timedelta(hours=1)


def read_run_table(text: str, variable: str | None) -> RunFile:
    """The steps in a table. `variable` names the column of values, if it is not `value`."""
    cells, continental = read_cells(text)
    names = list(cells)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"it has two columns called {twice[0]!r}", "Give each its own name.")
    start, valid = find_column(names, *START_NAMES), find_column(names, *VALID_NAMES)
    lead, member = find_column(names, *HOURS_IN_LEAD), find_column(names, *MEMBERS.split())
    if start is None or not (valid or lead):
        lacking = "start" if start is None else "valid"
        raise InputError(f"it has no column {lacking!r}, only {names[:8]}", LAYOUT)
    if valid:
        starts, hours = _starts_and_hours(cells[start], cells[valid])
    else:
        starts = _times(cells[[start]])[start]
        hours = _lead_hours(cells[lead])
    others = [
        str(name)
        for name, column in cells.items()
        if name not in (start, valid, member)
        and not NO_MEMBER.fullmatch(key(str(name)))
        and has_numbers(column)
    ]
    value = _value_column(names, others, variable, has_members=bool(member))
    columns = [value] if value else others
    members = cells[member] if member else pd.Series(["0"] if value else columns)
    numbers, member_names = _members(members, each_once=not member)
    steps = steps_of(
        start=np.tile(starts, len(columns)),
        hours=np.tile(hours, len(columns)),
        member=numbers if member else np.repeat(numbers, len(starts)),
        value=_values(cells[columns], continental),
    )
    units = re.search(r"[(\[](.+)[)\]]", columns[0])
    return RunFile(steps, units[1] if units else "", member_names)


def _value_column(
    names: list[str], numeric: list[str], variable: str | None, *, has_members: bool
) -> str | None:
    """The one column that holds the values, or None if each of the numeric ones is a member."""
    if found := find_column(names, *filter(None, (variable, "value"))):
        return found
    quantities = {re.sub(r"\d", "", key(name)) for name in numeric if QUANTITY.match(key(name))}
    if not has_members and len(numeric) > 1 and len(quantities) < 2:
        return None
    if variable and re.fullmatch(TEMPERATURE.netcdf_names, variable, re.I):
        numeric = [name for name in numeric if re.fullmatch(TEMPERATURE.netcdf_names, key(name))]
    elif variable:
        raise InputError(f"it has no column {variable!r}", f"Choose from {names[:8]}.")
    if len(numeric) != 1:
        raise InputError(
            f"it is unclear which column of {names[:8]} holds the values",
            "Call it value, or name it as `variable`.",
        )
    return numeric[0]


def _starts_and_hours(starts: pd.Series, valid: pd.Series) -> tuple[pd.Series, pd.Series]:
    times = _times(pd.DataFrame({"start": starts, "valid": valid}))
    cause = "is before its start. Correct it, or the names of the two columns."
    refuse_first(valid, times["valid"] < times["start"].dt.normalize(), cause)
    return times["start"], (times["valid"] - times["start"]) // HOUR


def _times(columns: pd.DataFrame) -> pd.DataFrame:
    """In UTC. The columns are read as one, since monthly starts alone do not show their order."""
    spellings = pd.concat([column for _, column in columns.items()]).drop_duplicates()
    try:
        found = stamps(spellings.reset_index(drop=True))
    except InputError as error:
        raise _with_line(error, spellings) from None
    times = found["time"]
    # A zone's midnights stand for its days.
    if (times != times.dt.normalize()).any():
        times = times - found["offset"].fillna(pd.Timedelta(0))
    times = times.dt.floor("h").set_axis(spellings)
    return pd.DataFrame({name: column.map(times) for name, column in columns.items()})


def _lead_hours(leads: pd.Series) -> pd.Series:
    name = str(leads.name)
    hours_in_one = 1 if re.search(r"hour|\bh\b", name, re.I) else HOURS_IN_LEAD[key(name)]
    hours = written_numbers(leads, ".") * hours_in_one
    refuse_first(leads, ~(hours >= 0), "is no lead. Correct it.")
    return hours


def _members(written: pd.Series, *, each_once: bool) -> tuple[np.ndarray, dict[int, str]]:
    """The number of each, and the names that are no numbers. Spreadsheets write 1 as 1.0."""
    if not each_once:
        refuse_first(written, written == "", "names no member. Fill it in.")
    positions, spellings = pd.factorize(written)
    plain = np.array([re.sub(r"[.,]0+$", "", str(each)) for each in spellings])
    numbers, names = (each.values for each in member_labels(xr.DataArray(plain)))
    if each_once and len(set(numbers)) < len(written):
        raise InputError("two of its members have the same name or number", "Give each its own.")
    named = {int(number): str(name) for number, name in zip(numbers, names, strict=True) if name}
    return numbers[positions], named


def _values(columns: pd.DataFrame, continental: bool) -> np.ndarray:
    """The columns end to end. They share one decimal mark."""
    cells = pd.concat([column for _, column in columns.items()])
    try:
        spellings = cells.reset_index(drop=True)
        mark = decimal_mark(spellings, (), continental=continental, thousands=True)
    except InputError as error:
        raise _with_line(error, cells) from None
    return np.concatenate([written_numbers(column, mark) for _, column in columns.items()])


def _with_line(error: InputError, cells: pd.Series) -> InputError:
    """A refusal that counted these cells, which come from several columns, with its true line."""
    cause = re.sub(r"^line (\d+)", lambda place: f"line {cells.index[int(place[1])]}", error.cause)
    cause = cause.replace("Set `decimal` to '.' or ',' for this series, or write", "Write")
    return InputError(cause, error.remedy)
