"""Work out the start, lead and member of every field in a netCDF variable.

- cfgrib: `time`, `step`, `number`.
- climpred: `init`, `lead`, `member`.
- IRI Data Library: `S`, `L`, `M`.
- CF: Standard names `forecast_reference_time`, `forecast_period`, `realization`.
- Earth2Studio: `time`, `lead_time`, `ensemble`.
- GraphCast, GenCast: `time` is the lead, `datetime` the valid time, `sample` the member.
- wgrib2: `time` is valid time, and its attribute `reference_time` the start.
- ECMWF's former web API: `time` is valid time, and a reforecast's years follow one another along
  it.

Any other file with only valid times looks like an analysis. It is read as a forecast if it is
listed as one, or if it has several members and no member 0. A converted GRIB counts its times from
the run's start, so an origin up to 24 hours before the first time is taken as the start. An origin
2 to 46 days before it is ambiguous, and the file is refused. Otherwise the first time is the start,
and each run must include step 0.
"""

import re
from collections.abc import Container, Hashable

import numpy as np
import xarray as xr

from postproc.errors import InputError
from tasks.readers.members import FIRST_NAMED, member_labels
from tasks.readers.slabs import ANALYSIS_TYPES, FORECAST_TYPES, Names
from tasks.readers.time_axis import HOUR, bounds_of, decode_times, meant_times, not_daily, origin_of

# Lower case, without underscores. Each list opens with the CF standard name.
STARTS = "forecastreferencetime init inittime initialtime initdate start startdate starttime s"
STARTS += " reftime referencetime forecasttime"
LEADS = "forecastperiod step lead leadtime l predictiontimedelta leadday leaddays leadhours fhour"
MEMBERS = "realization number member members m ens ensemble ensemblemember memberid sample"
VALID_TIMES = "validtime validdate valid"
TIMES = "time date day t datetime"
SET_DATES = "modelversiondate setdate"
HOURS_BY_UNIT = {
    **dict.fromkeys(("d", "day"), 24.0),
    **dict.fromkeys(("h", "hr", "hour"), 1.0),
    "minute": 1 / 60,
    "second": 1 / 3600,
    "millisecond": 1 / 3.6e6,
    "microsecond": 1 / 3.6e9,
    "nanosecond": 1 / 3.6e12,
}
WGRIB2_FORECAST = 3  # its `reference_time_type` for the steps of one run
GAP_BETWEEN_RUNS = np.timedelta64(14, "D")
LONGEST_FIRST_LEAD = np.timedelta64(46, "D")
LONGEST_RUN_HOURS = 24 * 220  # a seasonal forecast


def field_labels(
    dataset: xr.Dataset,
    field: xr.DataArray,
    names: Names,
    *,
    forecast: bool,
    named_start: np.datetime64 | None = None,
) -> dict[str, xr.Variable]:
    """Each of the labels in `slabs.LABELS`, along the dimensions on which it varies.

    The start is NaT for the mean of an unfinished day.

    Args:
        named_start: The date in the file's name or attributes, for a run of valid times only.
    """
    # A control in a file of its own has no member coordinate, whatever the others call theirs.
    has_member = names.member in (*field.dims, *field.coords)
    member, member_name = _members(
        field, _find(field, MEMBERS, names.member if has_member else None)
    )
    data_type = field.attrs.get("GRIB_dataType")
    # Ensembles of analyses count from 0; only perturbed forecasts come without a member 0.
    perturbed = member.size > 1 and 0 < member.values.min() < FIRST_NAMED
    forecast = (forecast or perturbed) and data_type not in ANALYSIS_TYPES
    start, lead_hours = _start_and_lead(dataset, field, names, forecast, named_start)
    is_forecast = forecast or data_type in FORECAST_TYPES or bool(lead_hours.values.any())
    set_date, version = _find(field, SET_DATES), _find(field, "expver")
    preliminary = xr.Variable((), False)
    if version is not None:
        versions = field[version].variable
        preliminary = versions.copy(data=np.isin(versions.values.astype(str), ("5", "5.0", "0005")))
    return {
        "start": start,
        "lead_hours": lead_hours,
        "member": member,
        "is_forecast": xr.Variable((), is_forecast),
        "set_date": decode_times(field[set_date])
        if set_date
        else xr.Variable((), np.datetime64("NaT", "ns")),
        "process": xr.Variable((), -1),
        "preliminary": preliminary,
        "member_name": member_name,
        "period_hours": xr.Variable((), 0),
    }


def _find(
    field: xr.DataArray, common_names: str, given: str | None = None, taken: Container = ()
) -> Hashable | None:
    present = [name for name in dict.fromkeys([*field.dims, *field.coords]) if name not in taken]
    if given is not None:
        if given not in present:
            raise InputError(
                f"{field.name!r} has no coordinate {given!r}, only {present}",
                "Correct the name in the settings.",
            )
        return given
    for wanted in common_names.split():
        for name in present:
            spellings = (name, field[name].attrs.get("standard_name"))
            if wanted in (str(each).lower().replace("_", "") for each in spellings):
                return name
    return None


def _start_and_lead(
    dataset: xr.Dataset,
    field: xr.DataArray,
    names: Names,
    forecast: bool,
    named_start: np.datetime64 | None,
) -> tuple[xr.Variable, xr.Variable]:
    start, lead = _find(field, STARTS, names.start), _find(field, LEADS, names.lead)
    valid = _find(field, VALID_TIMES)
    time = _find(field, TIMES, taken=(start, lead, valid))
    if lead is None and time is not None and hours_per_unit(field[time].attrs.get("units")):
        # GraphCast and GenCast call the lead `time`, and the valid time `datetime`.
        lead, time = time, _find(field, TIMES, taken=(start, time, valid))
    if valid is not None and (lead not in field.coords or not _lead_unit(field[lead])):
        lead = None
    # cfgrib and WeatherBench call the start `time`; a time that runs with the lead is not it.
    if start is None and time in field.coords and (lead or valid):
        with_lead = lead is not None and set(field[time].dims) & set(field[lead].dims)
        start = None if with_lead else time
    valid = valid or (None if time == start else time)
    if lead is not None:
        hours = _hours(field[lead])
        if start is not None:
            return decode_times(field[start]), _meant_leads(dataset, field[lead], hours)
        if valid is not None:
            starts = decode_times(field[valid]) - hours * HOUR
            return starts, _meant_leads(dataset, field[lead], hours)
    elif start is not None and valid is not None:
        starts, times = decode_times(field[start]), meant_times(dataset, field, field[valid])
        if set(starts.dims).isdisjoint(times.dims) and starts.size > 1:
            # The runs share one axis of valid times, which is empty before each one's start.
            times = times.where(times >= starts)
        hours = _whole_hours(((times - starts) / HOUR).fillna(0), valid)
        return starts.where(times.notnull()), hours
    elif start is not None:
        return meant_times(dataset, field, field[start]), xr.Variable((), 0)
    elif valid is not None:
        times = meant_times(dataset, field, field[valid])
        if forecast or field[valid].attrs.get("reference_time_type") == WGRIB2_FORECAST:
            return _runs(times, field[valid], named_start)
        return times, xr.Variable((), 0)
    lacking = f"leads ({lead!r}) and no start" if lead else "no recognised time coordinate"
    raise InputError(
        f"{field.name!r} has {lacking} among {list(field.coords)}",
        f"Add one called {'init' if lead else 'time'!r}, or name it as `start` in the settings.",
    )


def _runs(
    times: xr.Variable, coordinate: xr.DataArray, named_start: np.datetime64 | None
) -> tuple[xr.Variable, xr.Variable]:
    """The starts and leads of forecasts that have valid times only, one unbroken run each."""
    name, unfinished = coordinate.name, np.isnat(times.values)
    times = times.where(~unfinished, decode_times(coordinate).values.astype("datetime64[D]"))
    flat = times.values.ravel()
    order = np.argsort(flat) if np.unique(flat).size == flat.size else np.arange(flat.size)
    steps = np.diff(flat[order])
    begins = np.r_[True, (steps <= np.timedelta64(0, "h")) | (steps > GAP_BETWEEN_RUNS)]
    starts = np.empty_like(flat)
    first_lead = _first_lead(flat.min(), coordinate, named_start)
    starts[order] = flat[order][begins][np.cumsum(begins) - 1] - first_lead
    start = times.copy(data=starts.reshape(times.shape))
    hours = _whole_hours((times - start) / HOUR, name)
    lengths = np.unique(np.maximum.reduceat(hours.values.ravel()[order], np.flatnonzero(begins)))
    if lengths.size > 1 or not 0 < lengths[-1] <= LONGEST_RUN_HOURS:
        raise InputError(
            f"it has only valid times ({name!r}), and they do not form forecasts of one length "
            f"(the longest run is {lengths[-1] / 24:g} days)",
            "Add start and lead coordinates.",
        )
    return start.where(~unfinished), hours


def _first_lead(
    first: np.datetime64, coordinate: xr.DataArray, named_start: np.datetime64 | None
) -> np.timedelta64:
    """A converted GRIB counts its times from the run's start, though it may lack step 0.

    wgrib2 counts from 1970, and gives the start as an attribute, in seconds.
    """
    if isinstance(seconds := coordinate.attrs.get("reference_time"), float | int | np.number):
        return first - np.datetime64(int(seconds), "s")
    if named_start is not None and named_start <= first <= named_start + GAP_BETWEEN_RUNS:
        return first - named_start
    origin = origin_of(coordinate)
    if origin is None or not origin <= first <= origin + LONGEST_FIRST_LEAD:
        return 0 * HOUR
    if first - origin > 24 * HOUR:
        raise InputError(
            f"it has only valid times ({coordinate.name!r}), so it is unclear whether the run "
            f"starts at the first of them, {first.astype('datetime64[h]')}, or at their origin, "
            f"{origin.astype('datetime64[h]')}",
            "Add start and lead coordinates.",
        )
    return first - origin


def _meant_leads(dataset: xr.Dataset, lead: xr.DataArray, hours: xr.Variable) -> xr.Variable:
    """A mean over a period has the lead at which the period begins."""
    if (bounds := bounds_of(dataset, lead)) is None:
        return hours
    edges = _hours(bounds.rename(lead.name)).values
    if (longest := np.ptp(edges, axis=-1).max()) > 24:
        raise not_daily(f"its leads are periods of {longest / 24:g} days")
    return hours.copy(data=edges.min(axis=-1))


def _lead_unit(lead: xr.DataArray) -> str:
    in_name = re.search("day|hour", str(lead.name).lower())
    return str(lead.attrs.get("units", in_name[0] if in_name else "")).strip().lower()


def _hours(lead: xr.DataArray) -> xr.Variable:
    unit = _lead_unit(lead)
    factor = hours_per_unit(unit)
    if factor is None or lead.dtype.kind not in "iuf":
        raise InputError(
            f"the lead {lead.name!r} has {f'units {unit!r}' if unit else 'no units'}",
            "Set its units attribute to 'hours' or 'days'.",
        )
    return _whole_hours(xr.Variable(lead.dims, lead.values.astype(float) * factor), lead.name)


def hours_per_unit(units: object) -> float | None:
    """None for units that are no duration."""
    unit = str(units).strip().lower()
    return HOURS_BY_UNIT.get("second" if unit == "s" else unit.removesuffix("s"))


def _whole_hours(hours: xr.Variable, name: Hashable) -> xr.Variable:
    whole = hours.values.round()
    if not ((abs(hours.values - whole) < 0.01) & (whole >= 0) & (whole < 10**6)).all():
        raise InputError(
            f"{name!r} gives leads that are negative, missing or not whole hours",
            "Check its units.",
        )
    return xr.Variable(hours.dims, whole.astype(int))


def _members(field: xr.DataArray, name: Hashable | None) -> tuple[xr.Variable, xr.Variable]:
    if name is None:
        # CDO keeps a lone member's number as an attribute.
        number = field.attrs.get("realization")
        return member_labels(xr.DataArray(number if isinstance(number, int | np.integer) else 0))
    if name not in field.coords:
        # A bare dimension may have its members' names in a variable beside it.
        along = [each for each in field.coords.values() if each.dims == (name,)]
        name = next((each.name for each in along if each.dtype.kind in "OSUT"), name)
    return member_labels(field[name])
