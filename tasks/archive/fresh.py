"""For each start, the days that ERA5 lacked at its issue time, and what stood in for them.

They are kept apart from the analyses, so training and verification never see them, and they are
kept for good, so a replay knows what the live run knew.

A missed start that is issued later gets the days that ERA5 would have lacked. A start that has no
kept days, such as any before November 2020, is forecast from ERA5 up to its issue day, as in
training.
"""

from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import DAY, as_days, values_on
from postproc.cases.inputs import Inputs
from postproc.cases.screening import without_spoiled_analyses
from postproc.quality.flags import limited_to
from tasks.archive.catalogue import VariableName
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import FRESH_DAYS
from tasks.base.store.objects import Objects

FILLED = ("height", "wind")
# By variable: `day`, and `values` with NaN where nothing stood in.
FreshDays = dict[VariableName, Arrays]


def read_fresh(store: Objects, start: date) -> FreshDays | None:
    """A start's stand-in days, or None if none were kept for it."""
    if (arrays := read_arrays(store, FRESH_DAYS.key(start=start))) is None:
        return None
    return {variable: days for variable in FILLED if (days := unnest(variable, arrays))}


def write_fresh(store: Objects, start: date, fresh: FreshDays) -> None:
    """Keep a start's stand-in days, in place of any kept before."""
    arrays = {k: v for variable, days in fresh.items() for k, v in nest(variable, days).items()}
    store.write(FRESH_DAYS.key(start=start), encode_arrays(arrays))


def starts_with_fresh_days(store: Objects) -> set[date]:
    return {date.fromisoformat(PurePosixPath(key).stem) for key in store.keys(FRESH_DAYS.folder())}


def as_known_at_issue(inputs: Inputs, fresh: FreshDays | None) -> Inputs:
    """The inputs with a start's fresh days in place of ERA5's, which may have arrived since."""
    if fresh and "height" in fresh:
        inputs = _with_heights(inputs, fresh["height"]["day"], fresh["height"]["values"])
    vortex = inputs.drivers.get("spv")
    if (
        fresh
        and "wind" in fresh
        and vortex is not None
        and vortex.attrs["index"] == "analysed-wind"
    ):
        days = fresh["wind"]["day"].astype("datetime64[ns]")
        filled = xr.DataArray(fresh["wind"]["values"].astype(float), {"day": days}).dropna("day")
        vortex = xr.concat([vortex[~np.isin(vortex["day"], days)], filled], "day").sortby("day")
        inputs = replace(inputs, drivers=inputs.drivers | {"spv": vortex})
    return inputs


def first_filled_day(fresh: FreshDays | None, last_day: date) -> date | None:
    """The first day up to `last_day` whose heights are GEFS's step 0, if any."""
    if not fresh or "height" not in fresh:
        return None
    heights = fresh["height"]
    days = heights["day"][np.isfinite(heights["values"]).all(axis=(1, 2))].tolist()
    return min((day for day in days if day <= last_day), default=None)


def _with_heights(inputs: Inputs, fresh_days: np.ndarray, heights: np.ndarray) -> Inputs:
    first_day = inputs.days[0]
    days = np.arange(first_day, max(inputs.days[-1], fresh_days[-1]) + DAY)
    analysis = values_on(inputs.analysis, first_day, days).astype(np.float32)
    preliminary = np.pad(inputs.preliminary, (0, len(days) - len(inputs.days)))
    rows, is_fresh = np.isin(days, fresh_days), fresh_days >= first_day
    analysis[rows] = inputs.definition.reduce(heights[is_fresh], fresh_days[is_fresh])
    mean_height = inputs.mean_height
    if mean_height is not None:
        means = values_on(mean_height.values, as_days(mean_height["day"])[0], days)
        means[rows] = inputs.definition.mean_height(heights[is_fresh], fresh_days[is_fresh])
        mean_height = xr.DataArray(means, {"day": days.astype("datetime64[ns]")})
    # What is wrong with the ERA5 of these days was not known at the issue time.
    flags = limited_to(inputs.screening.analysis, lambda flagged: ~np.isin(flagged, fresh_days))
    filled = replace(
        inputs,
        days=days,
        analysis=analysis,
        preliminary=preliminary | rows,
        mean_height=mean_height,
        screening=replace(inputs.screening, analysis=tuple(flags)),
    )
    return without_spoiled_analyses(filled)
