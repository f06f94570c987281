"""Each regime's index: the observed past, the spread ahead, and what happened."""

from dataclasses import dataclass
from datetime import timedelta
from operator import itemgetter

import numpy as np

from postproc.names import REGIMES, WEEKS, week_leads
from postproc.regimes.activity import LAST_LEAD, week_activity
from tasks.site.charts.svg import Scale, band, line
from tasks.site.issues import Issue

LEADS = np.arange(-21, LAST_LEAD + 1)
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Plume:
    """SVG paths."""

    past: str
    join: str
    outer: str
    inner: str
    median: str
    happened: str


class Plumes:
    def __init__(self, issue: Issue) -> None:
        start = issue.bulletin.start
        past, happened = np.full((2, len(LEADS), len(REGIMES)), np.nan)
        for observed in issue.bulletin.observed:
            past[(observed.day - start).days == LEADS] = itemgetter(*REGIMES)(observed.index)
        for number, week in issue.verified.items():
            daily = np.array(itemgetter(*REGIMES)(week.index)).T
            happened[np.isin(LEADS, week_leads(number))] = daily
        self.observed = {
            start + timedelta(lead): index
            for lead, index in zip(LEADS.tolist(), np.fmax(past, happened).tolist(), strict=True)
            if np.isfinite(index).all()
        }
        spread = np.full((len(QUANTILES), *past.shape), np.nan)
        # By week: each quantile of the members' weekly mean index, by regime.
        self.weekly: dict[int, np.ndarray] = {}
        if issue.members is not None:
            index = issue.members["index"][:, : LAST_LEAD + 1].astype(float)
            spread[:, LEADS >= 0] = _quantiles(index)
            means = [week_activity(index[:, week_leads(week)])["mean_index"] for week in WEEKS]
            by_week = zip(WEEKS, _quantiles(np.stack(means, axis=1)).swapaxes(0, 1), strict=True)
            self.weekly = {week: own for week, own in by_week if np.isfinite(own).all()}

        self.limit = int(np.ceil(np.nanmax(np.abs([past, happened, *spread]), initial=3) - 0.2))
        self.x = Scale(LEADS[0], LEADS[-1] + 0.5, 26, 336)
        self.y = Scale(-self.limit - 0.2, self.limit + 0.2, 158, 16)
        self.ticks = {lead: start + timedelta(lead) for lead in (-14, 0, 15)}
        x = self.x(LEADS)
        self.by_regime = {
            regime: _plume(x, self.y(past[:, n]), self.y(spread[..., n]), self.y(happened[:, n]))
            for n, regime in enumerate(REGIMES)
        }


def _quantiles(index: np.ndarray) -> np.ndarray:
    """Over the members, on the days that at least half of them reach."""
    reached = np.isfinite(index).all(axis=-1).mean(axis=0) >= 0.5
    found = np.full((len(QUANTILES), *index.shape[1:]), np.nan)
    if reached.any():
        quantile = np.quantile if np.isfinite(index[:, reached]).all() else np.nanquantile
        found[:, reached] = quantile(index[:, reached], QUANTILES, axis=0)
    return found


def _plume(x: np.ndarray, past: np.ndarray, spread: np.ndarray, happened: np.ndarray) -> Plume:
    lowest, lower, median, upper, highest = spread
    last, first = np.flatnonzero(np.isfinite(past))[-1:], np.flatnonzero(np.isfinite(median))[:1]
    return Plume(
        past=line(x, past),
        join=line(np.r_[x[last], x[first]], np.r_[past[last], median[first]]),
        outer=band(x, lowest, highest),
        inner=band(x, lower, upper),
        median=line(x, median),
        happened=line(x, happened),
    )
