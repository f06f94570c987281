"""Real GRIB messages, written with eccodes and labelled as the providers label theirs.

Each function returns one message as bytes; join them to make a file. `values` is a number or an
array of (latitude, longitude) in the parameter's own units, with NaN for missing points. Further
keyword arguments are eccodes keys.
"""

from functools import cache

import eccodes
import numpy as np
import pandas as pd

# (latitudes, longitudes), in the order in which they are stored
BOX = (np.arange(90, 29, -1.5), np.arange(-81, 41, 1.5))
COARSE_BOX = (np.arange(90, 29, -3.0), np.arange(-81, 43, 3.0))
GLOBE = (np.arange(90, -91, -1.5), np.arange(0, 360, 1.5))
CIRCLE = (np.array([60.0]), np.arange(0, 360, 1.5))


def era5(values, time, *, grid=BOX, name="z", level=500, expver="0001", **keys):
    """An analysis in GRIB1. Preliminary data have expver "0005"."""
    fixed = {
        "setLocalDefinition": 1,
        "localDefinitionNumber": 1,
        "marsClass": "ea",
        "marsType": "an",
        "marsStream": "oper",
        "experimentVersionNumber": expver,
        "generatingProcessIdentifier": 145,
    }
    return message(1, values, grid, fixed | field(name, level), dated(time) | keys)


def forecast(
    values, start, lead_hours, member=0, *, grid=BOX, name="gh", level=500, process=161, **keys
):
    """One member and step of an S2S forecast in GRIB2. Member 0 is the control."""
    fixed = s2s(1, "enfo", member, 101, process) | field(name, level)
    return message(2, values, grid, fixed, stepped(start, lead_hours, member) | keys)


def reforecast(
    values,
    start,
    lead_hours,
    member=0,
    *,
    set_date,
    grid=BOX,
    name="gh",
    level=500,
    process=161,
    **keys,
):
    """As `forecast`, in template 60: `start` is the hindcast date, `set_date` the model version."""
    version = pd.Timestamp(set_date)
    fixed = s2s(60, "enfh", member, 11, process) | field(name, level)
    for part in ("Year", "Month", "Day", "Hour", "Minute", "Second"):
        fixed[f"{part}OfModelVersion"] = getattr(version, part.lower())
    return message(2, values, grid, fixed, stepped(start, lead_hours, member) | keys)


def s2s(template, stream, member, size, process):
    return {
        "tablesVersion": 14,
        "setLocalDefinition": 1,
        "grib2LocalSectionNumber": 1,
        "marsClass": "s2",
        "marsStream": stream,
        "marsType": "pf" if member else "cf",
        "experimentVersionNumber": "prod",
        "productDefinitionTemplateNumber": template,
        "typeOfProcessedData": "pf" if member else "cf",
        "numberOfForecastsInEnsemble": size,
        "generatingProcessIdentifier": process,
    }


def field(name, level):
    return {"typeOfLevel": "isobaricInhPa", "level": level, "shortName": name}


def dated(time):
    time = pd.Timestamp(time)
    return {"dataDate": int(f"{time:%Y%m%d}"), "dataTime": int(f"{time:%H%M}")}


def stepped(start, lead_hours, member):
    return dated(start) | {"forecastTime": int(lead_hours), "perturbationNumber": int(member)}


def geometry(latitudes, longitudes):
    step = abs(longitudes[1] - longitudes[0])
    return {
        "Ni": len(longitudes),
        "Nj": len(latitudes),
        "iScansNegatively": int(longitudes[1] < longitudes[0]),
        "jScansPositively": int(latitudes[-1] > latitudes[0]),
        "latitudeOfFirstGridPointInDegrees": float(latitudes[0]),
        "latitudeOfLastGridPointInDegrees": float(latitudes[-1]),
        "longitudeOfFirstGridPointInDegrees": float(longitudes[0]),
        "longitudeOfLastGridPointInDegrees": float(longitudes[-1]),
        "iDirectionIncrementInDegrees": float(step),
        "jDirectionIncrementInDegrees": float(
            abs(latitudes[1] - latitudes[0]) if len(latitudes) > 1 else step
        ),
    }


@cache
def prototype(edition, keys):
    """A handle to copy from, since setting a template or a parameter is slow."""
    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_pl_grib{edition}")
    for key, value in keys:
        eccodes.codes_set(handle, key, value)
    return handle


def message(edition, values, grid, fixed, keys):
    values = np.broadcast_to(np.asarray(values, dtype=float), tuple(map(len, grid)))
    values = values.ravel("F" if keys.get("jPointsAreConsecutive") else "C")
    handle = eccodes.codes_clone(prototype(edition, tuple((fixed | geometry(*grid)).items())))
    try:
        keys = {"bitsPerValue": 16} | keys
        packing = keys.pop("packingType", None)
        if np.isnan(values).any():
            keys |= {"missingValue": 1e20, "bitmapPresent": 1}
        for key, value in keys.items():
            eccodes.codes_set(handle, key, value)
        eccodes.codes_set_values(handle, np.nan_to_num(values, nan=1e20))
        if packing:
            eccodes.codes_set(handle, "packingType", packing)
        return eccodes.codes_get_message(handle)
    finally:
        eccodes.codes_release(handle)
