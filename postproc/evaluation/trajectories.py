"""The views of held-out trajectories, beside those of climatology and of what happened."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import xarray as xr

from postproc.calendar import as_date, as_days
from postproc.cases.table import select_cases
from postproc.names import HEADLINE
from postproc.trajectories.generation import PathModel
from postproc.trajectories.paths import Trajectories, observed_paths
from postproc.trajectories.periods import SPELLS
from postproc.trajectories.views import daily_probabilities
from regimecast.periods import SPELL_LEADS
from regimecast.views import spell

SOURCES = ["forecast", "climatology", "observed"]
SPELL_LENGTHS = [5, 10]
RANK_LEADS = [15, 30, 60]
# Starts closer than this share most of their weather, and would only add time.
DAYS_APART = 10


def held_out_views(
    model: PathModel, cases: xr.Dataset, table: xr.Dataset, index: xr.DataArray
) -> xr.Dataset:
    """Each view's mean by `source` and `start`, for starts at least `DAYS_APART`.

    Args:
        table: The forecast of the cases.
        index: The observed index, by day and regime.

    Returns:
        `active`, `leading` and `four` by lead; `spell` by its name and days; the outcome's `rank`
        among the members, from 0 to 1; and the `headline`'s `share_active`.
    """
    starts = as_days(cases["start"])
    rows = _spaced(starts, table["trusted"].values)
    outcomes = observed_paths(index, starts).drop_vars("start")
    parts = [
        _views(
            model.trajectories(select_cases(cases, np.array([row])), table.isel(start=[row])),
            outcomes.isel(start=[row]).rename(start="member"),
        )
        for row in rows
    ]
    headline = table["forecast"].sel({"method": HEADLINE, "quantity": "share_active"}, drop=True)
    return xr.concat(parts, "start").assign(headline=headline.isel(start=rows))


def monthly_trajectories(
    model: PathModel, cases: xr.Dataset, table: xr.Dataset
) -> Iterator[tuple[date, Trajectories]]:
    """The first start of each month, with its paths."""
    starts = as_days(cases["start"])
    for row in np.unique(starts.astype("datetime64[M]"), return_index=True)[1]:
        case = select_cases(cases, np.array([row]))
        yield as_date(starts[row]), model.trajectories(case, table.isel(start=[row]))


def _spaced(starts: np.ndarray, has_ensemble: np.ndarray) -> list[int]:
    """The rows of starts at least `DAYS_APART`. Within a week of an ensemble, they have one."""
    days = starts.astype(int)
    near_ensemble = (np.abs(days[:, None] - days[has_ensemble]) < 7).any(axis=1)
    rows: list[int] = []
    for row in np.flatnonzero(has_ensemble | ~near_ensemble).tolist():
        if not rows or days[row] - days[rows[-1]] >= DAYS_APART:
            rows.append(row)
    return rows


def _views(trajectories: Trajectories, observed: xr.DataArray) -> xr.Dataset:
    sources = (trajectories.forecast, trajectories.climatology, observed)
    variables = {}
    by_source = [daily_probabilities(paths, trajectories.classifier) for paths in sources]
    for name, first in by_source[0].items():
        coords = {
            "source": SOURCES,
            "lead": first["lead"].values,
            f"{name}_regime": first["regime"].values,
        }
        variables[name] = xr.DataArray([view[name].values for view in by_source], coords)
    spells = [
        [
            [spell(paths, regimes, days, SPELL_LEADS).values.mean() for days in SPELL_LENGTHS]
            for regimes in SPELLS.values()
        ]
        for paths in sources
    ]
    coords = {"source": SOURCES, "spell_name": list(SPELLS), "spell_days": SPELL_LENGTHS}
    variables["spell"] = xr.DataArray(spells, coords)
    members, outcome = trajectories.forecast.values[:, RANK_LEADS], observed.values[0, RANK_LEADS]
    rank = np.where(np.isnan(outcome), np.nan, (members < outcome).mean(axis=0))
    variables["rank"] = xr.DataArray(
        rank, {"rank_lead": RANK_LEADS, "regime": observed["regime"].values}
    )
    return xr.Dataset(variables)
