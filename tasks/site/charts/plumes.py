"""Each regime's index: what was observed, and the spread ahead."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from postproc.names import REGIMES, WEEKS, week_leads
from postproc.regimes.activity import LAST_LEAD
from postproc.trajectories.periods import DAILY_LEADS
from tasks.bulletin.wording import signed
from tasks.site.charts.axes import DayAxis, Tick
from tasks.site.charts.fans import Fan, spread_texts
from tasks.site.charts.svg import Scale, line
from tasks.site.editions import PAST_DAYS, Edition
from tasks.site.formatting import amount

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Plume:
    observed: str  # an SVG path
    fan: Fan
    readings: list[str]


class Plumes:
    """From the calibrated trajectories, or from the raw members of a bulletin that has none."""

    def __init__(self, edition: Edition) -> None:
        start = edition.bulletin.start
        paths = np.empty((0, LAST_LEAD + 1, len(REGIMES)))
        if edition.trajectories is not None:
            paths = edition.trajectories[:, : DAILY_LEADS[-1] + 1]
        elif edition.members is not None:
            paths = edition.members["index"][:, : LAST_LEAD + 1]
        self.members = len(paths)
        self.axis = DayAxis(start - timedelta(PAST_DAYS), start + timedelta(paths.shape[1] - 1))
        days = self.axis.days
        self.observed = {
            day: edition.observed_index[day] for day in days if day in edition.observed_index
        }
        observed = np.array([self.observed.get(day, [np.nan] * len(REGIMES)) for day in days])
        spread = _quantiles(paths)
        # By week: each quantile of the members' weekly mean index, by regime.
        self.weekly = {
            week: quantiles
            for week in WEEKS
            for quantiles in _quantiles(paths[:, week_leads(week)].mean(1, keepdims=True)).swapaxes(
                0, 1
            )
            if np.isfinite(quantiles).all()
        }

        largest = np.nanmax(np.abs(np.r_[observed.ravel(), spread.ravel()]), initial=3)
        limit = int(np.ceil(largest - 0.2))
        self.y = Scale(-limit - 0.2, limit + 0.2, 100, 0)
        self.levels: list[Tick] = [(float(self.y(n)), signed(n)) for n in range(-limit, limit + 1)]
        x = np.array([self.axis.middle(day) for day in days])
        self.by_regime = {
            regime: Plume(
                line(x, self.y(observed[:, n])),
                Fan(x[PAST_DAYS:], self.y(spread[..., n])),
                self._readings(n, spread[..., n]),
            )
            for n, regime in enumerate(REGIMES)
        }

    def _readings(self, column: int, spread: np.ndarray) -> list[str]:
        texts = spread_texts(self.axis.days[PAST_DAYS:], spread, decimals=1)
        for day, index in self.observed.items():
            seen = f"observed {amount(index[column], 1)}"
            texts[day] = f"{texts[day]}; {seen}" if day in texts else seen
        return self.axis.readings(texts)


def _quantiles(paths: np.ndarray) -> np.ndarray:
    """By quantile, lead and regime, on the leads that over half of the members reach."""
    reached = np.isfinite(paths).all(axis=-1).sum(axis=0) > len(paths) / 2
    found = np.full((len(QUANTILES), *paths.shape[1:]), np.nan)
    if reached.any():
        quantile = np.quantile if np.isfinite(paths[:, reached]).all() else np.nanquantile
        found[:, reached] = quantile(paths[:, reached], QUANTILES, axis=0)
    return found
