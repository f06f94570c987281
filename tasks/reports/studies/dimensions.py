"""Find the variables and dimensions of a user's netCDF, and give them our names."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.grid import GRID
from tasks.readers.netcdf_file import AXES, grid_dimensions
from tasks.readers.netcdf_labels import LEADS, MEMBERS, STARTS, TIMES, VALID_TIMES, hours_per_unit
from tasks.reports.studies.choices import UserFiles

USUAL = {
    "member": MEMBERS,
    "lead": f"{LEADS} leadmonth forecastmonth leadweek week",
    "start": f"{STARTS} sdate {TIMES} year winter season case",
    "time": f"{TIMES} {VALID_TIMES}",
}
# Cases without dates are put a year apart, which is how independent cases are treated.
FIRST_UNDATED_YEAR = 3000


def forecast_field(file: xr.Dataset, names: UserFiles) -> xr.DataArray:
    """Lazily, by `start`, `member`, `lead` if there is one, and the places."""
    fields = _fields(file)
    with_members = [f for f in fields if _find(f, "member", names.member_dim)]
    field = _choose(file, names.variable, with_members or fields, "--variable")
    given = {"member": names.member_dim, "lead": names.lead_dim, "start": names.start_dim}
    found: dict[Hashable, str] = {}
    for role, name in given.items():
        dimension = _find(field, role, name, taken=[*found, *given.values()])
        if dimension is not None:
            found[dimension] = role
        elif name or role != "lead":
            single = " A single member is not enough." if role == "member" else ""
            raise InputError(
                f"the {role} dimension of {field.name!r} cannot be identified among "
                f"{list(field.dims)}",
                f"Name it with --{role}-dim.{single}",
            )
    field = _standard(field, found, names.stride)
    return field.assign_coords(member=field["member"].values)


def observed_field(file: xr.Dataset, names: UserFiles, forecast: Hashable) -> xr.DataArray:
    """Lazily, either by `start` and `lead` as the forecast is, or by `time`."""
    plain = [
        f for f in _fields(file) if not _find(f, "member", names.member_dim) or names.observations
    ]
    if not names.observations:
        plain = [f for f in plain if f.name != forecast]
    if not plain and not names.observed_variable:
        raise InputError("it has no observations", "Name a file of them with --observations.")
    namesakes = [f for f in plain if str(f.name).lower() == str(forecast).lower()]
    field = _choose(file, names.observed_variable, namesakes or plain, "--observed-variable")
    lead = _find(field, "lead", names.lead_dim)
    time = None if lead else _find(field, "time", names.time_dim)
    along = time or _find(field, "start", names.start_dim, taken=[lead])
    if along is None or (names.time_dim and time is None):
        raise InputError(
            f"the time dimension of {field.name!r} cannot be identified among {list(field.dims)}",
            "Name it with --time-dim.",
        )
    roles = {along: "start", lead: "lead"} if lead else {along: "time"}
    return _standard(field, roles, 1)


def lead_days(lead: xr.DataArray) -> np.ndarray | None:
    """The leads in days, or None if they are not stated in days or a shorter unit."""
    if (hours := hours_per_unit(lead.attrs.get("units"))) and lead.dtype.kind in "iuf":
        return np.round(lead.values.astype(float) * hours / 24, 6)
    return None


def _fields(file: xr.Dataset) -> list[xr.DataArray]:
    return [
        field
        for name, field in file.data_vars.items()
        if field.dims and field.dtype.kind in "iuf" and not str(name).endswith(("bnds", "bounds"))
        if " since " not in str(field.attrs.get("units"))
    ]


def _choose(
    file: xr.Dataset, name: str | None, candidates: list[xr.DataArray], option: str
) -> xr.DataArray:
    fields = {field.name: field for field in _fields(file)}
    if name in fields:
        return fields[name]
    if name is None and len(candidates) == 1:
        return candidates[0]
    cause = f"it has no variable {name!r}" if name else "the variable to use cannot be identified"
    raise InputError(f"{cause} among {list(fields)}", f"Name one with {option}.")


def _find(
    field: xr.DataArray, role: str, given: str | None, taken: list | None = None
) -> Hashable | None:
    if given is not None:
        return given if given in field.dims else None
    free = [name for name in field.dims if name not in (taken or [])]
    spellings = {
        str(spelling).lower().replace("_", ""): name
        for name in free
        for spelling in (field[name].attrs.get("standard_name"), name)
    }
    return next((spellings[usual] for usual in USUAL[role].split() if usual in spellings), None)


def _standard(field: xr.DataArray, roles: dict[Hashable, str], stride: int) -> xr.DataArray:
    others = [name for name in field.dims if name not in roles]
    field = field.squeeze([name for name in others if field.sizes[name] == 1], drop=True)
    for name, role in roles.items():
        if role == "lead" and name in field.coords and "units" not in field[name].attrs:
            unit = next((unit for unit in ("day", "hour") if unit in str(name).lower()), "")
            field = field.assign_coords({name: field[name].assign_attrs(units=unit)})
    others = [name for name in others if name in field.dims]
    on_grid = len(others) > 1 and any(
        str(name).lower() in AXES["latitude"][0]
        or field[name].attrs.get("standard_name") == "latitude"
        for name in field.coords
    )
    places: dict[Hashable, str] = dict.fromkeys(others[:1], "series")
    if on_grid:
        field, *axes = grid_dimensions(field)
        places = dict(zip(axes, GRID, strict=True))
    if unknown := [name for name in field.dims if name not in roles | places]:
        raise InputError(
            f"the dimensions {unknown if on_grid else others} of {field.name!r} cannot be "
            "identified",
            "Name the lead with --lead-dim, or keep one entry along each of the others.",
        )
    field = field.reset_coords(drop=True).rename(roles | places)
    if on_grid:
        longitude = (field["longitude"].values.astype(float) + 180) % 360 - 180
        field = field.assign_coords(
            latitude=field["latitude"].values.astype(float).round(3), longitude=longitude.round(3)
        )
        field = field.drop_duplicates("longitude").sortby(list(GRID))
        field = field.thin(latitude=stride, longitude=stride)
    elif places:
        field = field.assign_coords(series=field["series"].values.astype(str))
    along = "start" if "start" in field.dims else "time"
    dates = _dates(field[along])
    rows = np.flatnonzero(~np.isnat(dates))
    if len(np.unique(dates[rows])) < len(rows):
        raise InputError(f"{field.name!r} has the same {along} twice", "Keep one of each.")
    return field.assign_coords({along: dates}).isel({along: rows[np.argsort(dates[rows])]})


def _dates(axis: xr.DataArray) -> np.ndarray:
    values = axis.values
    try:
        if " since " in str(axis.attrs.get("units")):
            return _decoded(axis)
        if values.dtype.kind not in "iuf":
            return np.array(values.astype(str), dtype="datetime64[s]")
        if values.size and values.min() > 1e7:
            days = [f"{n // 10000}-{n // 100 % 100:02}-{n % 100:02}" for n in values.astype(int)]
            return np.array(days, dtype="datetime64[s]")
    except (ValueError, OverflowError):
        raise InputError(
            f"its {axis.name} axis does not hold real dates",
            "Give it units such as 'days since 1970-01-01' on the standard calendar, or whole "
            "years.",
        ) from None
    if not (values == np.round(values)).all():
        raise InputError(f"its {axis.name} axis holds neither dates nor whole years", "Add units.")
    years = values if ((values > 1700) & (values < 2300)).all() else values + FIRST_UNDATED_YEAR
    return (years.astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[s]")


def _decoded(axis: xr.DataArray) -> np.ndarray:
    unit, _, origin = str(axis.attrs["units"]).partition(" since ")
    if unit.strip().lower() == "months":
        # As the IRI Data Library writes them; a month has no fixed length to decode by.
        year, month = map(int, origin.strip().split("-")[:2])
        months = np.floor(axis.values).astype(int) + (year - 1970) * 12 + month - 1
        return months.astype("datetime64[M]").astype("datetime64[s]")
    decoded = xr.decode_cf(xr.Dataset({"t": ("n", axis.values, axis.attrs)}))["t"].values
    if decoded.dtype.kind == "M":
        return decoded.astype("datetime64[s]")
    return np.array([time.isoformat() for time in decoded], dtype="datetime64[s]")
