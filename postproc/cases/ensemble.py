"""The ensemble's part of the cases: corrected members and their summaries, along `run`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from postproc.arrays import known_mean, known_variance
from postproc.bayes.filter import RegimeFilter
from postproc.calendar import DAY, values_on
from postproc.cases.bias import Bias, ModelClimate
from postproc.cases.delays import EARLIER_RUN_AGES, Protocol, last_analysis_day
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run
from postproc.names import MAIN_WEEK, REGIMES, WEEKS, week_leads
from postproc.regimes.activity import (
    LAST_LEAD,
    WEEK_LEADS,
    member_activity,
    week_activity,
)
from postproc.regimes.index import PROJECTION
from postproc.regimes.lowpass import HALF_WIDTH
from postproc.regimes.warming import Warming

LEADS = np.arange(LAST_LEAD + 1)
# The raw leads without which a run says nothing of the main week.
NEEDED_LEADS = range(
    week_leads(MAIN_WEEK).start - HALF_WIDTH, week_leads(MAIN_WEEK).stop + HALF_WIDTH
)
RUNS_AT_A_TIME = 128
WEEKLY = ("run", "week", "regime")
MEMBERS = ("run", "member", "lead", "regime")


def best_runs(runs: Sequence[Run]) -> dict[np.datetime64, Run]:
    """One run for each start: the real-time one, else that of the newest reforecast set."""
    whole = (r for r in runs if np.isfinite(r.values[:, NEEDED_LEADS, 0]).all(axis=1).sum() >= 2)
    return {r.start: r for r in sorted(whole, key=lambda r: (not r.reforecast, str(r.set_date)))}


def ensemble_columns(
    inputs: Inputs,
    starts: np.ndarray,
    *,
    regime_filter: RegimeFilter,
    warming: Warming,
    cut_off: np.datetime64,
    protocol: Protocol,
    max_members: int | None,
) -> xr.Dataset:
    by_start = best_runs(inputs.runs)
    runs = [by_start[start] for start in starts if start in by_start]
    if not runs:
        return xr.Dataset(coords={"run": np.array([], dtype="datetime64[ns]")})
    climate = ModelClimate(inputs, cut_off=cut_off, protocol=protocol)
    members = max(len(run.values[:max_members]) for run in runs)
    parts = []
    for first in range(0, len(runs), RUNS_AT_A_TIME):
        some = runs[first : first + RUNS_AT_A_TIME]
        part = _current_columns(
            inputs, some, climate, regime_filter, warming, cut_off, protocol, members
        )
        parts.append(part.merge(_earlier_columns(inputs, some, by_start, climate, max_members)))
    return xr.concat(parts, "run").assign_coords(
        run=np.array([run.start for run in runs], dtype="datetime64[ns]"), lead=LEADS
    )


def _current_columns(
    inputs: Inputs,
    runs: Sequence[Run],
    climate: ModelClimate,
    regime_filter: RegimeFilter,
    warming: Warming,
    cut_off: np.datetime64,
    protocol: Protocol,
    members: int,
) -> xr.Dataset:
    biases = climate.biases(runs)
    values = np.stack([_corrected(r, b, members) for r, b in zip(runs, biases, strict=True)])
    starts = np.array([run.start for run in runs])
    days = starts[:, None, None] + np.arange(-HALF_WIDTH, RUN_LEADS)
    spliced = _splice(inputs, values[..., PROJECTION], starts, protocol)
    index = inputs.definition.index(spliced, days)[:, :, HALF_WIDTH + LEADS]
    valid = days[..., HALF_WIDTH + LEADS]
    shift = warming.index_shift(valid, since=cut_off)
    fields = inputs.definition.shifted(values[:, :, LEADS, :VORTEX], valid, -shift)
    distances = inputs.definition.distances(fields, valid)
    present = np.isfinite(index[:, :, WEEK_LEADS[WEEKS.index(MAIN_WEEK)], 0]).all(axis=-1)
    evidence = np.where(present[..., None, None], regime_filter.evidence(distances), np.nan)
    activity = week_activity(index[:, :, WEEK_LEADS])
    # The vortex leads the surface, so each week is paired with the wind of the week before.
    wind = known_mean(values[:, :, WEEK_LEADS - 7, VORTEX].mean(axis=-1), axis=1)
    return xr.Dataset(
        {f"ensemble_{name}": (WEEKLY, known_mean(v, axis=1)) for name, v in activity.items()}
        | {
            f"variance_{name}": (WEEKLY, known_variance(activity[name], axis=1))
            for name in ("share_active", "mean_index")
        }
        | {
            "member_index": (MEMBERS, index.astype(np.float32)),
            "member_evidence": (MEMBERS, evidence.astype(np.float32)),
            "ensemble_vortex": (("run", "week"), wind),
            "members": ("run", present.sum(axis=1)),
            "corrected": ("run", [_is_corrected(bias) for bias in biases]),
            "reforecast": ("run", [run.reforecast for run in runs]),
            "cycle": ("run", [run.cycle for run in runs]),
            "bias_cycle": ("run", [bias.cycle for bias in biases]),
            "bias_sets": ("run", [bias.sets for bias in biases]),
        }
    )


def _earlier_columns(
    inputs: Inputs,
    runs: Sequence[Run],
    by_start: dict[np.datetime64, Run],
    climate: ModelClimate,
    max_members: int | None,
) -> xr.Dataset:
    """What the newest earlier run said of the same valid days."""
    shape = (len(runs), len(WEEKS), len(REGIMES))
    columns = {name: np.full(shape, np.nan) for name in ("share_active", "mean_index")}
    sizes = np.zeros(len(runs), dtype=int)
    found = {}
    for row, run in enumerate(runs):
        earlier = (by_start.get(run.start - age * DAY) for age in EARLIER_RUN_AGES)
        if newest := next(filter(None, earlier), None):
            found[row] = newest
    for (row, run), bias in zip(found.items(), climate.biases(list(found.values())), strict=True):
        if not _is_corrected(bias):
            continue
        sizes[row] = len(run.values[:max_members])
        values = _corrected(run, bias, sizes[row])
        index = inputs.definition.index(values, run.start + np.arange(RUN_LEADS))
        activity = member_activity(index[None, :, (runs[row].start - run.start) // DAY :])
        for name, column in columns.items():
            column[row] = activity[name][0]
    return xr.Dataset(
        {f"earlier_{name}": (WEEKLY, column) for name, column in columns.items()}
        | {"earlier_members": ("run", sizes)}
    )


def _is_corrected(bias: Bias) -> bool:
    return bool(np.isfinite(bias.values[NEEDED_LEADS, 0]).all())


def _corrected(run: Run, bias: Bias, members: int) -> np.ndarray:
    """The run less its bias, padded with missing members. With no bias known it stays raw."""
    correction = bias.values.copy()
    if not _is_corrected(bias):
        correction[:, :VORTEX] = 0
    padded = np.full((members, *run.values.shape[1:]), np.nan)
    padded[: len(run.values)] = run.values[:members] - correction
    return padded


def _splice(
    inputs: Inputs, projection: np.ndarray, starts: np.ndarray, protocol: Protocol
) -> np.ndarray:
    """Put the ten days before the start in front of each member, for the low-pass to use.

    Known analyses serve as they are. The days between the last of them and the member's first
    field lie on a straight line; they weigh 0.2% in week 2, and nothing after it.
    """
    days = starts[:, None] + np.arange(-HALF_WIDTH, 0)
    past = values_on(inputs.analysis[:, PROJECTION], inputs.days[0], days)
    past[days > last_analysis_day(starts, protocol)[:, None]] = np.nan
    past = np.broadcast_to(past[:, None], (*projection.shape[:2], *past.shape[1:]))
    spliced = np.concatenate([past, projection], axis=2)

    # Some providers deliver no field at lead 0, so the member's first may be at lead 1.
    for day in range(HALF_WIDTH, -1, -1):
        before = np.isfinite(spliced[:, :, :day, 0])
        later = spliced[:, :, day + 1]
        bridge = later
        if day:
            gap = 1 + before[..., ::-1].argmax(axis=-1)
            anchor = np.take_along_axis(spliced, (day - gap)[..., None, None], axis=2)[:, :, 0]
            line = later + (anchor - later) / (gap + 1)[..., None]
            bridge = np.where(np.isfinite(line), line, later)
        spliced[:, :, day] = np.where(np.isfinite(spliced[:, :, day]), spliced[:, :, day], bridge)
    return spliced
