"""Real-time runs that cannot be from the day that they are dated."""

from functools import cache

import numpy as np

from postproc.calendar import DAY
from postproc.cases.delays import MAX_ANALYSIS_AGE, Delays
from postproc.cases.inputs import VORTEX, Inputs, Run

# A true run may still begin a little beyond the largest change on record.
MARGIN = 1.1
SHORTEST_RECORD = 1000  # days


def misdated_runs(inputs: Inputs, delays: Delays) -> list[Run]:
    """The real-time runs that begin further from the analysis than the flow has ever moved.

    Each run is judged by the analyses known at its issue time. Its first field is compared with
    the nearest of them. The limit is their largest change over as many days, plus the error that
    the model's reforecasts reach on their own first day. With analyses four days old, this catches
    most runs from the opposite season, and hardly any from another week.
    """

    @cache
    def changes(days: int) -> np.ndarray:
        fields = inputs.analysis
        return inputs.definition.separation(fields[days:], fields[:-days], inputs.days[days:])

    misdated = []
    for run in (run for run in inputs.runs if not run.reforecast):
        start = run.start - delays.run_offsets.get(run.model, 0) * DAY
        known_until = start - delays.analysis * DAY
        if not (found := _distance(inputs, run, known_until)):
            continue
        distance, days = found[0], max(found[1], 1)
        known = changes(days)[inputs.days[days:] <= known_until]
        if np.isfinite(known).sum() < SHORTEST_RECORD:
            continue
        excess = distance - MARGIN * np.nanmax(known)
        if excess > 0 and excess > _initial_error(inputs, run.model, known_until):
            misdated.append(run)
    return misdated


def _initial_error(inputs: Inputs, model: str, known_until: np.datetime64) -> float:
    reforecasts = (run for run in inputs.runs_of(model) if run.reforecast)
    found = filter(None, (_distance(inputs, run, known_until) for run in reforecasts))
    same_day = [distance for distance, days in found if days == 0]
    return float(np.quantile(same_day, 0.9)) if same_day else 0.0


def _distance(inputs: Inputs, run: Run, known_until: np.datetime64) -> tuple[float, int] | None:
    """How far a run's first field is from the nearest known analysis, and how many days on."""
    fields = run.values[..., :VORTEX]
    if not len(leads := np.flatnonzero(np.isfinite(fields).all(-1).any(0))):
        return None
    day = run.start + leads[0] * DAY
    near = (inputs.days <= min(day, known_until)) & (inputs.days >= day - MAX_ANALYSIS_AGE * DAY)
    rows = np.flatnonzero(near)
    if not len(rows := rows[np.isfinite(inputs.analysis[rows]).all(-1)]):
        return None
    distances = inputs.definition.separation(
        fields[:, leads[0]], inputs.analysis[rows[-1]], np.array([day])
    )
    return float(np.nanmedian(distances)), int((day - inputs.days[rows[-1]]) / DAY)
