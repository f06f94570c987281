"""The ensembles' part of the cases: corrected members and their summaries, along `run`.

Each row is one model's run for one start, aligned with that start by valid day.
    run, run_model, run_start   the start, the model, and the day on which the run itself began
    member_index                the low-passed index of each member, to the end of week 4
    member_path                 the same as far as the model goes, which is to `last_lead`
    member_evidence             each day's evidence for the Bayesian filter
    member_vortex               each member's stratospheric wind less the model's usual wind
    ensemble_*, variance_*      the members' weekly mean and variance
    earlier_*                   the weekly mean of the same model's run from 3 or 4 days before
    corrected, bias_*           whether the model's bias was known, and where it came from
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import known_mean, known_variance
from postproc.calendar import DAY, as_date, calendar_day, values_on
from postproc.cases.basis import CaseBasis
from postproc.cases.bias import Bias, ModelClimate
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run
from postproc.cases.member_paths import PATH_LEADS, WHOLE_PATHS, on_path_leads, splice
from postproc.cases.runs import best_runs, earlier_run, newest_run, within_reach
from postproc.names import MAIN_WEEK, REGIMES, week_leads
from postproc.regimes.activity import LAST_LEAD, WEEK_LEADS, member_activity, week_activity
from postproc.regimes.index import PROJECTION
from postproc.regimes.lowpass import HALF_WIDTH

LEADS = np.arange(LAST_LEAD + 1)
MIN_WIND_DAYS = 5
RUNS_AT_A_TIME = 128
WEEKLY = ("run", "week", "regime")
MEMBERS = ("run", "member", "lead", "regime")
EARLIER = ("share_active", "mean_index")


@dataclass(frozen=True, eq=False)
class _Members:
    """One run's corrected members, by lead from the start that they serve."""

    fields: np.ndarray  # member, LEADS, as Run.values
    index: np.ndarray  # member, lead 0 to 46, regime; NaN in a week that the model does not reach
    last_lead: int


@dataclass(frozen=True, eq=False)
class _Row:
    start: np.datetime64
    run: Run
    bias: Bias
    members: _Members
    earlier: _Members | None


def ensemble_columns(
    inputs: Inputs, starts: np.ndarray, basis: CaseBasis, max_members: int | None
) -> xr.Dataset:
    """Each model's newest due run for each of these starts, sorted by model and then by start."""
    offsets = basis.run_offsets(inputs)
    parts = []
    for model, offset in offsets.items():
        runs = best_runs(within_reach(inputs.runs_of(model), starts + offset * DAY, basis.delays))
        newest = ((start, newest_run(runs, start + offset * DAY, basis.delays)) for start in starts)
        if not (chosen := [(start, run) for start, run in newest if run]):
            continue
        climate = ModelClimate(inputs, model, cut_off=basis.cut_off, protocol=basis.protocol)
        for first in range(0, len(chosen), RUNS_AT_A_TIME):
            some = chosen[first : first + RUNS_AT_A_TIME]
            if rows := _rows(inputs, basis, some, runs, climate, max_members):
                parts.append(_columns(inputs, basis, rows))
    if not parts:
        empty = {"run": "datetime64[ns]", "run_model": "str", "corrected": "bool"}
        parts = [xr.Dataset({name: ("run", np.array([], kind)) for name, kind in empty.items()})]
    # The outer join pads the smaller ensembles with missing members.
    columns = xr.concat(parts, "run", join="outer").drop_vars("member", errors="ignore")
    return columns.assign_coords(model=np.array(list(offsets), dtype=str))


def _rows(
    inputs: Inputs,
    basis: CaseBasis,
    chosen: Sequence[tuple[np.datetime64, Run]],
    runs: dict[np.datetime64, Run],
    climate: ModelClimate,
    max_members: int | None,
) -> list[_Row]:
    earlier = [earlier_run(runs, run, basis.delays) for _, run in chosen]
    used = list(dict.fromkeys([*(run for _, run in chosen), *filter(None, earlier)]))
    biases = dict(zip(used, climate.biases(used), strict=True))
    rows = []
    for (start, run), before in zip(chosen, earlier, strict=True):
        members = _members(inputs, basis, start, run, biases[run], max_members)
        if _in_main_week(members.index).sum() < 2:
            continue
        compared = None
        if before and _is_corrected(biases[before]):
            compared = _members(inputs, basis, start, before, biases[before], max_members)
        rows.append(_Row(start, run, biases[run], members, compared))
    return rows


def _members(
    inputs: Inputs,
    basis: CaseBasis,
    start: np.datetime64,
    run: Run,
    bias: Bias,
    max_members: int | None,
) -> _Members:
    """The run less its bias, as whole paths. With no bias known its heights stay raw."""
    correction = bias.values.copy()
    if not _is_corrected(bias):
        correction[:, :VORTEX] = 0
    values = run.values[:max_members] - correction
    ends = WHOLE_PATHS.last_leads(values)
    values[(np.arange(RUN_LEADS) > ends[:, None]) | (ends == 0)[:, None]] = np.nan
    age, days = int((start - run.start) / DAY), start + PATH_LEADS
    fields = on_path_leads(values, age)

    observed = values_on(inputs.analysis[:, PROJECTION], inputs.days[0], days)
    observed[days > basis.delays.last_analysis_day(start)] = np.nan
    paths = splice(observed, fields[..., PROJECTION])
    definition, shift = inputs.definition, basis.shift_since_cut_off(days)
    unfiltered = definition.unfiltered_index(paths, days) - shift
    extended = basis.continuation.extend(unfiltered, seed=as_date(run.start).toordinal()) + shift
    norm = definition.norm[calendar_day(days)][:, None]
    paths = (extended * definition.std + definition.mean) * norm
    index = definition.index(paths, days)[:, HALF_WIDTH:-HALF_WIDTH]

    last_lead = min(int(np.median(ends[ends > 0])) - age, RUN_LEADS - 1) if ends.any() else 0
    # A week that the model enters is served whole. Its last days come from the continuation.
    index[:, -(-last_lead // 7) * 7 + 1 :] = np.nan
    return _Members(fields[:, HALF_WIDTH + LEADS], index, last_lead)


def _columns(inputs: Inputs, basis: CaseBasis, rows: Sequence[_Row]) -> xr.Dataset:
    starts = np.array([row.start for row in rows])
    last_leads = np.array([row.members.last_lead for row in rows])
    fields = _stacked([row.members.fields for row in rows])
    index = _stacked([row.members.index for row in rows])
    modelled = np.arange(RUN_LEADS)[:, None] <= last_leads[:, None, None, None]
    present = _in_main_week(index)
    days = starts[:, None, None] + LEADS
    heights = inputs.definition.shifted(
        fields[..., :VORTEX], days, -basis.shift_since_cut_off(days)
    )
    evidence = basis.regime_filter.evidence(inputs.definition.distances(heights, days))
    evidence = np.where(present[..., None, None], evidence, np.nan)
    activity = week_activity(index[:, :, WEEK_LEADS])
    # The vortex leads the surface, so each week is paired with the wind of the week before.
    wind = known_mean(fields[:, :, WEEK_LEADS - 7, VORTEX], axis=-1, least=MIN_WIND_DAYS)
    return xr.Dataset(
        {f"ensemble_{name}": (WEEKLY, known_mean(v, axis=1)) for name, v in activity.items()}
        | {
            f"variance_{name}": (WEEKLY, known_variance(activity[name], axis=1))
            for name in ("share_active", "mean_index")
        }
        | {
            "member_index": (MEMBERS, index[:, :, LEADS].astype(np.float32)),
            "member_path": (
                ("run", "member", "path_lead", "regime"),
                np.where(modelled, index, np.nan).astype(np.float32),
            ),
            "member_evidence": (MEMBERS, evidence.astype(np.float32)),
            "member_vortex": (MEMBERS[:-1], fields[..., VORTEX].astype(np.float32)),
            "ensemble_vortex": (("run", "week"), known_mean(wind, axis=1)),
            "members": ("run", present.sum(axis=1)),
            "last_lead": ("run", last_leads),
            "run_model": ("run", [row.run.model for row in rows]),
            "run_start": ("run", np.array([row.run.start for row in rows], "datetime64[ns]")),
            "corrected": ("run", [_is_corrected(row.bias) for row in rows]),
            "reforecast": ("run", [row.run.reforecast for row in rows]),
            "cycle": ("run", [row.run.cycle for row in rows]),
            "bias_cycle": ("run", [row.bias.cycle for row in rows]),
            "bias_sets": ("run", [row.bias.sets for row in rows]),
            "bias_set_dates": ("run", [" ".join(row.bias.set_dates) for row in rows]),
        },
        coords={
            "run": starts.astype("datetime64[ns]"),
            "member": np.arange(index.shape[1]),
            "lead": LEADS,
            "path_lead": np.arange(RUN_LEADS),
        },
    ).assign(_earlier_columns(rows))


def _earlier_columns(rows: Sequence[_Row]) -> dict[str, xr.Variable]:
    """What each row's earlier run forecast for the same valid days."""
    absent = np.full((1, RUN_LEADS, len(REGIMES)), np.nan)
    index = _stacked([row.earlier.index if row.earlier else absent for row in rows])
    activity = member_activity(index)
    sizes = xr.Variable("run", _in_main_week(index).sum(axis=1))
    weekly = {f"earlier_{name}": xr.Variable(WEEKLY, activity[name]) for name in EARLIER}
    return weekly | {"earlier_members": sizes}


def _stacked(ensembles: Sequence[np.ndarray]) -> np.ndarray:
    """(run, member, ...), with the smaller ensembles padded by missing members."""
    stacked = np.full((len(ensembles), max(map(len, ensembles)), *ensembles[0].shape[1:]), np.nan)
    for row, members in zip(stacked, ensembles, strict=True):
        row[: len(members)] = members
    return stacked


def _in_main_week(index: np.ndarray) -> np.ndarray:
    """Which members of (..., member, lead, regime) forecast the main week."""
    return np.asarray(np.isfinite(index[..., week_leads(MAIN_WEEK), 0]).all(axis=-1))


def _is_corrected(bias: Bias) -> bool:
    return bool(WHOLE_PATHS.last_leads(bias.values[None])[0])
