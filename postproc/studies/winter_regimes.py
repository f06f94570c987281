"""The Bayesian paper's six winter regimes, and hard against sequential assignment to them.

References:
    Falkena et al. 2023, doi:10.1175/JCLI-D-22-0419.1
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import linear_sum_assignment

from postproc.bayes.filter import RegimeFilter, hard_labels
from postproc.calendar import as_days, month, winter_year
from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import AREA
from postproc.regimes.patterns import bump, cluster_fields, pattern_correlation
from postproc.verification.bootstrap import year_interval

NAMES = ("NAO+", "NAO-", "AR+", "SB+", "AR-", "SB-")
MONTHS = (12, 1, 2, 3)
MODES = 30
MIN_WINTERS, MIN_DAYS = 7, 110
POOLED = "all"


@dataclass(frozen=True, eq=False)
class WinterRegimes:
    """Six clusters of winter heights, in the order of NAMES."""

    mean: np.ndarray  # latitude, longitude; one fixed winter mean, in metres
    centroids: np.ndarray  # regime, latitude, longitude; anomalies
    name_correlation: np.ndarray  # regime; with an idealised pattern of that name

    @classmethod
    def fit(cls, fields: np.ndarray) -> "WinterRegimes":
        """k-means on unfiltered daily heights, (day, latitude, longitude)."""
        mean = fields.mean(axis=0, dtype=float)
        found = cluster_fields(fields - mean, clusters=len(NAMES), modes=MODES, seed=0)
        azores, iceland, ridge, block = (
            bump(north, east, LATITUDES, LONGITUDES)
            for north, east in ((42, -15), (64, -40), (52, -28), (62, 10))
        )
        nao = azores / 2 - iceland
        correlation = pattern_correlation(
            np.array([nao, -nao, ridge, block, -ridge, -block]), found
        )
        names, order = linear_sum_assignment(correlation, maximize=True)
        return cls(mean, found[order], correlation[names, order])

    def reduce(self, fields: np.ndarray) -> np.ndarray:
        """Each field's place in the span of the centroids, then its distance from that span."""
        anomaly = (fields - self.mean).reshape(len(fields), AREA.size) * np.sqrt(AREA)
        inside = anomaly @ np.linalg.qr(self._weighted.T)[0]
        outside = np.sqrt(np.maximum((anomaly**2).sum(axis=1) - (inside**2).sum(axis=1), 0))
        return np.column_stack([inside, outside])

    def distances(self, reduced: np.ndarray) -> np.ndarray:
        """The area-weighted RMS distance from reduced fields to each centroid."""
        centres = self.reduce(self.mean + self.centroids)
        return np.stack([np.linalg.norm(reduced - centre, axis=-1) for centre in centres], -1)

    @property
    def _weighted(self) -> np.ndarray:
        return self.centroids.reshape(len(NAMES), -1) * np.sqrt(AREA)


def whole_winters(heights: xr.DataArray) -> xr.DataArray:
    """December to March of the winters with few gaps, from heights on consecutive days."""
    days = as_days(heights["day"])
    inside, years = np.isin(month(days), MONTHS), winter_year(days)
    winters, counts = np.unique(
        years[inside & np.isfinite(heights.values[:, 0, 0])], return_counts=True
    )
    winters = winters[counts >= MIN_DAYS]
    if len(winters) < MIN_WINTERS:
        raise InputError(
            f"Too few cases: the analysis has {len(winters)} whole winters, and {MIN_WINTERS} are "
            "needed",
            "Supply a longer record.",
        )
    return heights.isel(day=inside & np.isin(years, winters))


def fit_filter(sequences: list[np.ndarray]) -> RegimeFilter:
    """One filter for runs of consecutive days' distances. No transition joins two runs."""
    gap = np.full((1, len(NAMES)), np.nan)
    return RegimeFilter.fit(
        np.concatenate([part for sequence in sequences for part in (sequence, gap)])
    )


def assign(distances: np.ndarray, days: np.ndarray) -> xr.DataArray:
    """Each day's probabilities under `hard` and `sequential` assignment; NaN on a missing day."""
    years = winter_year(days)
    winters = [distances[years == year] for year in np.unique(years)]
    regime_filter = fit_filter(winters)
    sequential = np.concatenate([regime_filter.run(winter) for winter in winters])
    both = np.stack([np.eye(len(NAMES))[hard_labels(distances)], sequential])
    coords = {"assignment": ["hard", "sequential"], "day": days.astype("datetime64[ns]")}
    return xr.DataArray(
        np.where(np.isfinite(distances), both, np.nan), coords | {"regime": list(NAMES)}
    )


def compare_assignments(probability: xr.DataArray) -> pd.DataFrame:
    """Frequency and persistence by assignment and regime, with 90% intervals from whole winters.

    `persistence` is the chance that a day's likeliest regime is the next day's too.
    `persistence_change` is from hard assignment, with the same winters drawn for both.
    """
    days = as_days(probability["day"])
    follows = np.append(np.diff(days).astype(int) == 1, False)
    parts, counts = [], {}
    for name, daily in zip(probability["assignment"].values, probability.values, strict=True):
        known = np.isfinite(daily[:, :1])
        today = (
            (daily == daily.max(axis=1, keepdims=True)) & follows[:, None] & np.roll(known, -1, 0)
        )
        stays = today & (np.roll(daily.argmax(axis=1), -1)[:, None] == np.arange(len(NAMES)))
        terms = np.stack([np.nan_to_num(daily), np.zeros_like(daily), stays, today], axis=1)
        terms = np.concatenate([terms, terms.sum(axis=2, keepdims=True)], axis=2)
        terms[:, 1] = known
        counts[name] = terms
        pair = np.stack([counts["hard"], terms], axis=1)
        value = _ratios(pair.sum(axis=0)[None])[0]
        low, high = year_interval(pair, winter_year(days), _ratios)
        columns = {
            quantity + end: values[number]
            for number, quantity in enumerate(("frequency", "persistence", "persistence_change"))
            for end, values in (("", value), ("_low", low), ("_high", high))
        }
        labels = {"assignment": name, "regime": [*NAMES, POOLED], "days": int(known.sum())}
        parts.append(pd.DataFrame(labels | columns | {"spell_days": 1 / (1 - value[1])}))
    return pd.concat(parts, ignore_index=True)


def _ratios(sums: np.ndarray) -> np.ndarray:
    """From sums by draw, assignment (hard, then the one judged), term and regime."""
    hard, judged = (sums[:, :, [0, 2]] / sums[:, :, [1, 3]]).swapaxes(0, 1)
    return np.concatenate([judged, (judged - hard)[:, 1:]], axis=1)
