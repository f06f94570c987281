"""Inputs less what quality control flags. Their `screening` then says what is left out, and why."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr

from postproc.calendar import DAY, Days, as_days, calendar_day, calendar_offset, values_on
from postproc.cases.delays import BIAS_WINDOW, Delays
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run
from postproc.quality.analyses import anomaly_flags
from postproc.quality.drivers import driver_flags
from postproc.quality.flags import Flag, is_flagged
from postproc.quality.run_dates import DateTest
from postproc.quality.runs import member_flags


def without_spoiled_analyses(inputs: Inputs) -> Inputs:
    """The inputs with each analysis missing whose level or size is unlike the record's."""
    if inputs.mean_height is None:
        return inputs
    mean = values_on(inputs.mean_height.values, as_days(inputs.mean_height["day"])[0], inputs.days)
    rms = inputs.definition.rms_anomaly(inputs.analysis)
    flags = anomaly_flags(inputs.days, np.where(np.isnan(rms), np.nan, mean), rms)
    return replace(
        inputs,
        analysis=np.where(is_flagged(inputs.days, flags)[:, None], np.nan, inputs.analysis),
        screening=replace(inputs.screening, analysis=(*inputs.screening.analysis, *flags)),
    )


def without_spoiled_drivers(
    inputs: Inputs, earlier: Mapping[str, xr.DataArray] | None = None
) -> Inputs:
    """The inputs less each driver's flagged values.

    Args:
        earlier: Judge only these drivers, each with these values from before its first day.
    """
    drivers, found = dict(inputs.drivers), dict(inputs.screening.drivers)
    for name in inputs.drivers if earlier is None else earlier:
        series = record = drivers[name]
        if earlier:
            record = xr.concat([earlier[name], series], "day").assign_attrs(series.attrs)
        if flags := driver_flags(name, record):
            drivers[name] = series[~is_flagged(as_days(series["day"]), flags)]
            found[name] = (*found.get(name, ()), *flags)
    return replace(inputs, drivers=drivers, screening=replace(inputs.screening, drivers=found))


def without_repeated_members(inputs: Inputs) -> Inputs:
    """The inputs less the members that copy another or stand still, and runs with no other."""
    runs, found = [], []
    for run in inputs.runs:
        days = run.start + np.arange(RUN_LEADS) * DAY
        heights = inputs.definition.pattern_heights(run.values[..., :VORTEX], days)
        kept, flags = member_flags(run.start, heights)
        found += [(run.model, flag) for flag in flags]
        if kept.any():
            runs.append(replace(run, values=run.values[kept]) if flags else run)
    return _with_runs(inputs, runs, found)


def without_misdated_runs(inputs: Inputs, delays: Delays, starts: Days | None = None) -> Inputs:
    """The inputs less the real-time runs that do not fit the analyses known at their issue time.

    Args:
        starts: Judge only the runs that these starts could use.
    """
    judged = [run for run in inputs.runs if not run.reforecast]
    if starts is not None:
        oldest = (delays.max_run_age + max(delays.earlier_run_ages)) * DAY
        first, last = as_days(starts).min() - oldest, as_days(starts).max()
        judged = [run for run in judged if first <= _first_start(run, delays) <= last]
    if not judged:
        return inputs
    test = DateTest(inputs.definition, inputs.days, inputs.analysis)
    reforecasts = [run for run in inputs.runs if run.reforecast]
    days = as_days([run.start for run in reforecasts])
    models = np.array([run.model for run in reforecasts], dtype=str)

    @cache
    def distance(run: Run) -> tuple[float, int] | None:
        return test.distance(run.start, run.values[..., :VORTEX], run.start)

    def initial_error(run: Run, known_until: np.datetime64) -> float:
        """How far the model's reforecasts may be from the analysis of their own first day."""
        # Those of its bias, which every job that uses the run has loaded.
        offset = calendar_offset(calendar_day(days), calendar_day(run.start))
        in_window = (offset >= BIAS_WINDOW[0]) & (offset <= BIAS_WINDOW[1])
        errors = {}
        for row in np.flatnonzero(in_window & (models == run.model) & (days <= known_until)):
            if (found := distance(reforecasts[row])) and found[1] == 0:
                errors[days[row]] = found[0]
        return float(np.quantile(list(errors.values()), 0.9)) if errors else 0.0

    misdated, found = set(), []
    for run in judged:
        known_until = delays.last_analysis_day(np.array([_first_start(run, delays)]))[0]
        error = initial_error(run, known_until)
        for flag in test.flags(run.start, run.values[..., :VORTEX], known_until, error):
            misdated.add(run)
            found.append((run.model, flag))
    return _with_runs(inputs, [run for run in inputs.runs if run not in misdated], found)


def _first_start(run: Run, delays: Delays) -> np.datetime64:
    """The first start that a run can serve."""
    return run.start - delays.run_offsets.get(run.model, 0) * DAY


def _with_runs(inputs: Inputs, runs: list[Run], flags: list[tuple[str, Flag]]) -> Inputs:
    screening = replace(inputs.screening, runs=(*inputs.screening.runs, *flags))
    return replace(inputs, runs=tuple(runs), screening=screening)
