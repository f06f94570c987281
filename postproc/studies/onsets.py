"""Composites around regime onsets. They hide false alarms, so they are no measure of skill.

References:
    Section 3.2 of https://arxiv.org/abs/2505.02680
"""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import known_mean
from postproc.calendar import DAY, as_days, values_on, winter_year
from postproc.names import MAIN_WEEK, week_leads
from postproc.regimes.activity import THRESHOLD
from postproc.verification.bootstrap import year_interval

HALF_WEEK = 3
LEAD = week_leads(MAIN_WEEK)[HALF_WEEK]
LAGS = np.arange(-LEAD, LEAD + 1)
# No day is further than this from a Monday or a Thursday.
NEAR = 2 * DAY
MIN_ONSETS = 5
POOLED = "all"


def onset_positions(active: np.ndarray) -> np.ndarray:
    """Where a daily series turns from 0 to 1. A gap before a 1 is no onset."""
    return np.flatnonzero((active[:-1] == 0) & (active[1:] == 1)) + 1


def find_onsets(index: xr.DataArray) -> dict[str, np.ndarray]:
    """By regime, the days on which the centred 7-day mean of the daily index rises above 1."""
    mean = _centred(index, "day")
    active = (mean > THRESHOLD).where(mean.notnull())
    days = as_days(index["day"])
    return {
        r: days[onset_positions(active.sel(regime=r).values)]
        for r in index["regime"].values.tolist()
    }


def running_share(index: xr.DataArray, along: str) -> xr.DataArray:
    """The share of active days in the week centred on each day."""
    return _centred((index > THRESHOLD).where(index.notnull()), along)


def by_centre(weekly: xr.DataArray) -> xr.DataArray:
    """A weekly forecast, labelled by the `lead` in the middle of each week."""
    centres = [week_leads(week)[HALF_WEEK] for week in weekly["week"].values]
    return weekly.assign_coords(week=centres).rename(week="lead")


def member_share(member_index: xr.DataArray) -> xr.DataArray:
    """An ensemble's running share at every lead, from (start, member, lead, regime)."""
    shares = running_share(member_index, "lead").transpose("member", ...)
    return shares.isel(member=0, drop=True).copy(data=known_mean(shares.values, axis=0))


def onset_composites(
    onsets: dict[str, np.ndarray], forecast: xr.DataArray, index: xr.DataArray
) -> pd.DataFrame:
    """Forecast and observed `share_active` by days from onset, for each regime and all together.

    `single-run` follows the run started nearest to 18 days before the onset. `fixed-lead` takes
    each day's own 18-day forecast. The observed value is for the same onsets and weeks.

    Args:
        forecast: Out-of-sample shares by sorted start, lead (the week's middle day) and regime.
        index: The observed daily index.
    """
    forecast = forecast.dropna("start", how="all").transpose("start", "lead", "regime")
    if not forecast.sizes["start"]:
        return pd.DataFrame()
    starts, leads = as_days(forecast["start"]), forecast["lead"].values
    observed, first_day = running_share(index, "day"), as_days(index["day"])[0]
    parts = []
    for composite, lags, columns, shifts in (
        ("single-run", leads - LEAD, np.arange(len(leads)), np.zeros_like(leads)),
        ("fixed-lead", LAGS, np.full(len(LAGS), list(leads).index(LEAD)), LAGS),
    ):
        pairs = {}
        for regime, days in onsets.items():
            wanted = days[:, None] + shifts - LEAD
            rows = _nearest(starts, wanted)
            predicted = forecast.sel(regime=regime).values[rows, columns]
            outcome = values_on(
                observed.sel(regime=regime).values, first_day, starts[rows] + leads[columns]
            )
            usable = (np.abs(starts[rows] - wanted) <= NEAR) & np.isfinite(predicted + outcome)
            pairs[regime] = np.where(
                usable[..., None], np.stack([predicted, outcome, usable], -1), 0
            )
        pairs[POOLED] = np.concatenate(list(pairs.values()))
        all_days = onsets | {POOLED: np.concatenate(list(onsets.values()))}
        for regime, regime_pairs in pairs.items():
            labels = {"composite": composite, "regime": regime, "day": lags}
            parts.append(pd.DataFrame(labels | _means(regime_pairs, winter_year(all_days[regime]))))
    table = pd.concat(parts, ignore_index=True)
    return table[table["onsets"] >= MIN_ONSETS]


def _centred(values: xr.DataArray, along: str) -> xr.DataArray:
    return values.rolling({along: 2 * HALF_WEEK + 1}, center=True).mean()


def _nearest(starts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    halfway = starts[:-1].astype(float) + np.diff(starts).astype(float) / 2
    return np.searchsorted(halfway, wanted.astype(float))


def _means(pairs: np.ndarray, years: np.ndarray) -> dict[str, np.ndarray]:
    """Means by lag, from `pairs` by onset, lag and term: forecast, observed and count."""
    used = pairs[..., 2].any(axis=1)
    low, high = year_interval(pairs[used], years[used], lambda sums: sums[..., 0] / sums[..., 2])
    forecast, observed, count = pairs.sum(axis=0).T
    return {
        "onsets": count.astype(int),
        "forecast": forecast / np.maximum(count, 1),
        "forecast_low": low,
        "forecast_high": high,
        "observed": observed / np.maximum(count, 1),
    }
