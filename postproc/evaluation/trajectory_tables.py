"""Scores of held-out days, calendar periods and spells. Intervals resample whole years."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import SEASONS, as_days, season
from postproc.names import WEEKS, week_leads
from postproc.trajectories.paths import LAST_LEAD
from postproc.trajectories.periods import calendar_periods
from postproc.verification.bootstrap import skill_with_interval, year_interval
from postproc.verification.scores import reliability_table, squared_error

ALL = "all"
DAILY_VIEWS = ("active", "leading", "four")
RANK_BINS = 10
# A range that no week of the headline covers, and the days that each week shares with it.
BETWEEN_WEEKS, SHARED_DAYS = range(18, 25), {3: 4, 4: 3}

Row = dict[str, object]


def trajectory_tables(views: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The tables by name, from what `held_out_views` gave."""
    makers = {
        "day_scores": _days,
        "day_reliability": _day_reliability,
        "period_scores": _periods,
        "spell_scores": _spells,
        "spell_reliability": _spell_reliability,
        "ranks": _ranks,
        "agreement": _agreement,
    }
    tables = {
        name: pd.DataFrame(
            {"season": label} | row for label, part in _seasons(views) for row in make(part)
        )
        for name, make in makers.items()
    }
    return tables | {"skill_horizon": skill_horizons(tables["day_scores"])}


def skill_horizons(day_scores: pd.DataFrame) -> pd.DataFrame:
    """By season and view, the last lead up to which every day's interval lies above zero."""
    rows = []
    for labels, days in day_scores.groupby(["season", "view"], sort=False):
        low = days.set_index("lead")["skill_low"].reindex(range(1, LAST_LEAD + 1))
        if pd.notna(low[1]):
            rows.append((*labels, int((low > 0).cumprod().sum())))
    return pd.DataFrame(rows, columns=["season", "view", "skill_horizon"])


def _seasons(views: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    for number, name in enumerate(SEASONS):
        if (rows := views["season"].values == number).any():
            yield name, views.isel(start=rows)
    yield ALL, views


def _scores(values: np.ndarray, years: np.ndarray) -> Row:
    """The mean squared error and its skill, from (source, case, regime). Empty with no case."""
    known = np.isfinite(values).all(axis=(0, 2))
    if not known.any():
        return {}
    errors, reference = squared_error(values[:2, known], values[2, known])
    skill = skill_with_interval(errors, reference, years[known])
    return {
        "cases": known.sum(),
        "years": len(np.unique(years[known])),
        "mse": errors.mean(),
    } | dict(zip(("skill", "skill_low", "skill_high"), skill, strict=True))


def _mean(name: str, values: np.ndarray, years: np.ndarray) -> Row:
    """The mean of the cases' known values, with its interval."""
    sums = np.column_stack([np.nan_to_num(values), np.isfinite(values)])
    low, high = year_interval(sums, years, lambda total: total[:, 0] / total[:, 1])
    return {name: np.nanmean(values), f"{name}_low": low, f"{name}_high": high}


def _daily(views: xr.Dataset, view: str) -> np.ndarray:
    """(source, start, lead, regime). The classic regimes count only on days that publish them."""
    values = views[view].transpose("source", "start", "lead", ...).values
    if view != "four":
        return values
    in_winter = season(as_days(views["start"])[:, None] + views["lead"].values) == 0
    return np.where(in_winter[..., None], values, np.nan)


def _days(views: xr.Dataset) -> Iterator[Row]:
    for view in DAILY_VIEWS:
        values = _daily(views, view)
        for lead in range(1, LAST_LEAD + 1):
            if scores := _scores(values[:, :, lead], views["year"].values):
                yield {"view": view, "lead": lead} | scores


def _bins(forecast: np.ndarray, observed: np.ndarray) -> Iterator[Row]:
    if (known := np.isfinite(forecast + observed)).any():
        table = reliability_table(forecast[known], observed[known])
        table["forecasts"] = table.pop("cases")
        yield from (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def _day_reliability(views: xr.Dataset) -> Iterator[Row]:
    for view in DAILY_VIEWS:
        values = _daily(views, view)
        for week in range(1, LAST_LEAD // 7 + 1):
            forecast, _, observed = values[:, :, week_leads(week)]
            yield from ({"view": view, "week": week} | row for row in _bins(forecast, observed))


def _periods(views: xr.Dataset) -> Iterator[Row]:
    """Periods are grouped by the forecast week in which they begin."""
    active = _daily(views, "active")
    groups: dict[tuple[str, int], dict[int, np.ndarray]] = {}
    for row, start in enumerate(as_days(views["start"]).tolist()):
        for period in calendar_periods(start):
            leads = period.leads(start)
            group = groups.setdefault((period.kind, (leads[0] + 6) // 7), {})
            group[row] = active[:, row, leads].mean(axis=1)
    for (kind, week), shares in sorted(groups.items()):
        values = np.stack(list(shares.values()), axis=1)
        if scores := _scores(values, views["year"].values[list(shares)]):
            yield {"kind": kind, "begins_in_week": week} | scores


def _each_spell(views: xr.Dataset) -> Iterator[tuple[Row, np.ndarray]]:
    """Labels, and (source, start) values."""
    for name, days in product(views["spell_name"].values, views["spell_days"].values):
        spell = views["spell"].sel(spell_name=name, spell_days=days).transpose("source", "start")
        yield {"spell": name, "days": days}, spell.values


def _spells(views: xr.Dataset) -> Iterator[Row]:
    years = views["year"].values
    for labels, values in _each_spell(views):
        if scores := _scores(values[..., None], years):
            forecast, _, observed = np.where(np.isnan(values[2]), np.nan, values)
            rates = {"forecast": np.nanmean(forecast), "observed": np.nanmean(observed)}
            yield labels | scores | rates | _mean("excess", forecast - observed, years)


def _spell_reliability(views: xr.Dataset) -> Iterator[Row]:
    for labels, (forecast, _, observed) in _each_spell(views):
        yield from (labels | row for row in _bins(forecast, observed))


def _ranks(views: xr.Dataset) -> Iterator[Row]:
    for lead, place in product(views["rank_lead"].values, range(RANK_BINS)):
        ranks = views["rank"].sel(rank_lead=lead).values
        inside = np.minimum(ranks * RANK_BINS // 1, RANK_BINS - 1) == place
        share = np.where(np.isnan(ranks[:, 0]), np.nan, inside.mean(axis=1))
        yield {"lead": lead, "bin": place} | _mean("share", share, views["year"].values)


def _agreement(views: xr.Dataset) -> Iterator[Row]:
    """How far the trajectories are from the headline, and their skill against it."""
    active, years = _daily(views, "active"), views["year"].values
    headlines = {week_leads(week): views["headline"].sel(week=week).values for week in WEEKS}
    overlapping = [headlines[week_leads(week)] for week in SHARED_DAYS]
    headlines[BETWEEN_WEEKS] = np.average(overlapping, axis=0, weights=list(SHARED_DAYS.values()))
    for leads, headline in headlines.items():
        forecast, _, observed = active[:, :, leads].mean(axis=2)
        difference = np.abs(forecast - headline)
        yield {
            "first_lead": leads[0],
            "last_lead": leads[-1],
            "mean_difference": difference.mean(),
            "largest_difference": difference.max(),
        } | _scores(np.array([forecast, headline, observed]), years)
