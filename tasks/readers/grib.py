"""The wanted fields of a GRIB1 or GRIB2 stream."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, islice
from typing import IO, Any, NamedTuple

import eccodes
import numpy as np

from postproc.errors import InputError
from postproc.regimes.regrid import GridWindow
from tasks.readers.grib_messages import Message, messages
from tasks.readers.grib_packing import damaged, unpack
from tasks.readers.slabs import (
    ANALYSIS_TYPES,
    ENSEMBLE_STATISTICS,
    FORECAST_TYPES,
    LABELS,
    MAX_FIELDS,
    MAX_GRID_POINTS,
    SLAB_VALUES,
    NoSuchField,
    Slab,
    check_size,
)
from tasks.readers.variables import Variable

REMEMBERED = 50_000  # entries in each cache, so that memory stays flat


@dataclass(frozen=True)
class Header:
    """What eccodes says of all the messages with one key."""

    description: str
    units: str | None  # None for a field that is not wanted
    data_type: str
    lead_hours: int
    member: int
    set_date: datetime | None
    process: int
    preliminary: bool
    period_hours: int = 0


class Quantity(NamedTuple):
    """One thing that a file holds."""

    short_name: str
    hectopascals: int | None
    step_type: str
    units: str
    spellings: list[str]


@dataclass(frozen=True, eq=False)
class Grid:
    window: GridWindow
    points: np.ndarray  # (row, column): where the window's values lie in a message
    size: int


class Field(NamedTuple):
    grid: Grid
    units: str
    label: tuple[Any, ...]
    values: np.ndarray


def read_grib(stream: IO[bytes], wanted: Variable, *, forecast: bool) -> Iterator[Slab]:
    for (grid, units), run in groupby(_fields(stream, wanted, forecast), lambda field: field[:2]):
        while fields := list(islice(run, max(SLAB_VALUES // max(grid.points.size, 1000), 1))):
            labels = np.array([field.label for field in fields], dtype=LABELS)
            yield Slab(labels, np.stack([field.values for field in fields]), units, grid.window)


def list_quantities(stream: IO[bytes]) -> dict[str, Quantity]:
    """What a file holds, by names such as "2t", "t850" and "2t (avg)"."""
    quantities, seen = {}, set()
    for message in messages(stream):
        if message.key in seen:
            continue
        seen.add(message.key)
        with _handle(message) as handle:
            short_name, step_type = _get(handle, "shortName", ""), _get(handle, "stepType", "")
            level = _pascals(handle) // 100 or None
            name = f"{short_name}{level or ''}"
            # On a pressure level the long name is bare, and "Temperature" would pass for 2 m.
            keys = ("shortName", "cfVarName") if level else ("shortName", "cfVarName", "name")
            spellings = [name, *(_get(handle, key, "") for key in keys)]
            name += "" if step_type == "instant" else f" ({step_type})"
            units = _get(handle, "units", "")
            quantities[name] = Quantity(short_name, level, step_type, units, spellings)
    return quantities


class MessageReader:
    """Reads forecast messages that arrive one by one, from any thread."""

    def __init__(self, wanted: Variable) -> None:
        self._wanted, self._lock = wanted, threading.Lock()
        self._headers: dict[bytes, Header] = {}
        self._grids: dict[bytes, Grid] = {}

    def read(self, content: bytes) -> Slab:
        """The first field of these bytes, as a slab of one. It must be the wanted quantity."""
        if (message := next(messages(io.BytesIO(content)), None)) is None:
            raise damaged("it holds no message")
        with self._lock:
            if message.key not in self._headers:
                self._headers[message.key] = _header(message, self._wanted)
            if (header := self._headers[message.key]).units is None:
                raise NoSuchField(f"it holds {header.description}, not {self._wanted.description}.")
            if message.grid not in self._grids:
                self._grids[message.grid] = _grid(message, self._wanted)
        grid = self._grids[message.grid]
        labels = np.array([_label(message, header, forecast=True)], dtype=LABELS)
        return Slab(labels, _values(message, grid)[None], header.units, grid.window)


def _fields(stream: IO[bytes], wanted: Variable, forecast: bool) -> Iterator[Field]:
    headers: dict[bytes, Header] = {}
    geometry, grid = None, None
    others: dict[str, None] = {}
    first_units: dict[tuple[Any, ...], str] = {}
    count = 0
    for message in messages(stream):
        if (header := headers.get(message.key)) is None:
            if len(headers) >= REMEMBERED:
                headers.clear()
            header = headers[message.key] = _header(message, wanted)
        if header.units is None:
            others[header.description] = None
            continue
        if grid is None or message.grid != geometry:
            geometry, grid = message.grid, _grid(message, wanted)
        count += 1
        check_size(count, MAX_FIELDS, "fields in a file")
        label = _label(message, header, forecast)
        if len(first_units) >= REMEMBERED:
            first_units.clear()
        # ECMWF's open data give each field twice, as z and as gh.
        if first_units.setdefault(label, header.units) == header.units:
            yield Field(grid, header.units, label, _values(message, grid))
    if not count:
        raise NoSuchField(
            f"it holds no {wanted.description}, only "
            f"{', '.join(islice(others, 8))}{' and more' if len(others) > 8 else ''}",
            "Supply a file with that field.",
        )


def _label(message: Message, header: Header, forecast: bool) -> tuple[Any, ...]:
    lead_hours = header.lead_hours if message.lead_hours is None else message.lead_hours
    is_forecast = (
        lead_hours > 0
        or header.data_type in FORECAST_TYPES
        or (forecast and header.data_type not in ANALYSIS_TYPES)
    )
    return (
        _time(*message.start),
        lead_hours,
        header.member if message.member is None else message.member,
        is_forecast,
        header.set_date,
        header.process,
        header.preliminary,
        "",
        header.period_hours,
    )


def _time(year: int, month: int, day: int, hour: int = 0, minute: int = 0) -> datetime:
    try:
        if 1700 < year < 2250:  # datetime64[ns] wraps silently outside
            return datetime(year, month, day, hour, minute)
    except ValueError:
        pass
    raise damaged(f"a field is dated {year}-{month:02}-{day:02} {hour:02}:{minute:02}")


@contextmanager
def _handle(message: Message) -> Iterator[int]:
    try:
        handle = eccodes.codes_new_from_message(message.content)
        try:
            yield handle
        finally:
            eccodes.codes_release(handle)
    except eccodes.CodesInternalError as error:
        raise damaged(f"eccodes: {error}") from None


def _get(handle: int, key: str, default: Any) -> Any:
    if not eccodes.codes_is_defined(handle, key):
        return default
    return eccodes.codes_get(handle, key, type(default))


def _pascals(handle: int) -> int:
    """The level's pressure, or 0 if it has none."""
    surface, level = _get(handle, "typeOfLevel", ""), _get(handle, "level", 0)
    return int(level * {"isobaricInhPa": 100, "isobaricInPa": 1}.get(surface, 0))


def _header(message: Message, wanted: Variable) -> Header:
    with _handle(message) as handle:
        name, data_type = _get(handle, "shortName", "unknown"), _get(handle, "dataType", "")
        step_type, pascals = _get(handle, "stepType", "instant"), _pascals(handle)
        description = f"{name} at {pascals / 100:g} hPa" if pascals else name
        units = wanted.grib_units.get(name)
        # An ensemble mean would pass for the control, and a monthly mean for one day.
        if data_type in ENSEMBLE_STATISTICS or eccodes.codes_is_defined(handle, "derivedForecast"):
            description, units = f"{description} (an ensemble statistic)", None
        elif step_type != wanted.step_type and units is not None:
            description, units = f"{description} (over a period, not at an instant)", None
        if units is None or pascals != (wanted.hectopascals or 0) * 100:
            return Header(description, None, data_type, 0, 0, None, -1, False)
        eccodes.codes_set(handle, "stepUnits", "h")
        # GRIB1 reforecasts keep the model version date as their reference date.
        version = _get(handle, "modelVersionDate", 0) or _get(handle, "referenceDate", 0)
        is_dated = 19000101 < version < 22000101
        return Header(
            description,
            units,
            data_type,
            lead_hours=_get(handle, "endStep", 0),
            member=_get(handle, "number", 0),
            set_date=_time(version // 10000, version // 100 % 100, version % 100)
            if is_dated
            else None,
            process=_get(handle, "generatingProcessIdentifier", -1),
            preliminary=_get(handle, "expver", "").lstrip("0") == "5",
            period_hours=_get(handle, "endStep", 0) - _get(handle, "startStep", 0),
        )


def _grid(message: Message, wanted: Variable) -> Grid:
    with _handle(message) as handle:
        kind = _get(handle, "gridType", "unknown")
        if kind not in ("regular_ll", "regular_gg") or _get(handle, "alternativeRowScanning", 0):
            raise InputError(
                f"its grid ({kind}) is not a regular latitude-longitude grid scanned in one "
                "direction",
                "Ask the provider for one, for example with grid = 1.5/1.5.",
            )
        width, height = _get(handle, "Ni", 0), _get(handle, "Nj", 0)
        check_size(width * height, MAX_GRID_POINTS, "points in a grid")
        if width * height != _get(handle, "numberOfDataPoints", 0):
            raise damaged("the grid's size contradicts its number of points")
        order = np.arange(width * height, dtype=np.int32)
        by_column = _get(handle, "jPointsAreConsecutive", 0)
        order = order.reshape(width, height).T if by_column else order.reshape(height, width)
        latitudes = eccodes.codes_get_array(handle, "latitudes")[order[:, 0]]
        longitudes = eccodes.codes_get_array(handle, "longitudes")[order[0]]
    window = wanted.grid.window(latitudes, longitudes)
    points = order[np.ix_(window.rows.positions, window.columns.positions)].astype(np.int64)
    return Grid(window, points, order.size)


def _values(message: Message, grid: Grid) -> np.ndarray:
    """The window's values."""
    packing = message.packing
    values = unpack(message.content, packing, grid.size, grid.points) if packing else None
    return _values_by_eccodes(message, grid) if values is None else values


def _values_by_eccodes(message: Message, grid: Grid) -> np.ndarray:
    marker = 1e30  # eccodes' own, 9999, could be a geopotential
    with _handle(message) as handle:
        eccodes.codes_set(handle, "missingValue", marker)
        if eccodes.codes_get_size(handle, "values") != grid.size:
            raise damaged("a message's values do not match its grid")
        values = eccodes.codes_get_values(handle)[grid.points]
    return np.where(values == marker, np.nan, values)
