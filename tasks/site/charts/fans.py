"""Fans: a forecast's quantiles over time, in its own unit."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import cycle

import numpy as np

from tasks.bulletin.impact_schema import QUANTILES, Impact, ImpactPeriod
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import VortexDay
from tasks.bulletin.wording import listed
from tasks.site.charts.axes import DayAxis, ValueAxis
from tasks.site.charts.svg import band, line
from tasks.site.colours import MEDIAN_COLOURS
from tasks.site.editions import Edition
from tasks.site.formatting import amount, day, series_decimals


class Fan:
    """The SVG paths of five quantiles, given from the lowest up as heights on the plot."""

    def __init__(self, x: np.ndarray, quantiles: np.ndarray) -> None:
        lowest, lower, median, upper, highest = quantiles
        self.outer, self.inner = band(x, lowest, highest), band(x, lower, upper)
        self.median = line(x, median)


def spread_texts(
    days: Sequence[date], quantiles: np.ndarray, *, decimals: int, unit: str | None = None
) -> dict[date, str]:
    """By day, a fan's median and its outer band in words."""
    suffix = f" {unit}" if unit else ""
    return {
        day: f"median {amount(median, decimals)}{suffix} "
        f"({amount(lowest, decimals)} to {amount(highest, decimals)})"
        for day, (lowest, _, median, _, highest) in zip(days, quantiles.T.tolist(), strict=True)
        if np.isfinite(median)
    }


class ImpactFan:
    """One series by day, with each model's median, against what is normal for its weeks.

    A bulletin without the series' paths has a fan of its calendar weeks instead.
    """

    def __init__(self, edition: Edition, impact: Impact, weeks: list[ImpactPeriod]) -> None:
        name = impact.name
        start, paths = edition.bulletin.start, edition.series_paths(name)
        self.is_daily = paths is not None
        if paths is None:
            self.axis = DayAxis(weeks[0].first_day, weeks[-1].last_day)
            x, medians = self._middles(weeks), {}
            quantiles = np.array([[week.quantiles[q] for week in weeks] for q in QUANTILES])
            days = [week.first_day + timedelta(n) for week in weeks for n in range(7)]
            by_day = quantiles.repeat(7, axis=1)
        else:
            self.axis = DayAxis(start + timedelta(1), start + timedelta(paths.shape[1] - 1))
            # The fan passes over the weekdays that a series never has.
            leads = 1 + np.flatnonzero(np.isfinite(paths[0, 1:]))
            days = [start + timedelta(lead) for lead in leads.tolist()]
            x = np.array([self.axis.middle(day) for day in days])
            quantiles = np.quantile(paths[:, leads], [int(q[1:]) / 100 for q in QUANTILES], axis=0)
            by_day, medians = quantiles, _model_medians(edition.bulletin, name, leads)
        texts = spread_texts(days, by_day, decimals=series_decimals(impact), unit=impact.unit)
        self.readings = self.axis.readings(
            texts if self.is_daily else {day: f"its week's {text}" for day, text in texts.items()}
        )
        observed = {period: seen.mean for period, seen in edition.period_outcomes(name).items()}
        middles = self._middles(weeks)
        normal = np.array([(week.lower_limit, week.upper_limit) for week in weeks]).T
        means = np.array([observed.get(week.period, np.nan) for week in weeks])
        self.values = ValueAxis(np.concatenate([*quantiles, *normal, means, *medians.values()]))
        y = self.values.scale
        self.fan = Fan(x, y(quantiles))
        self.models = [
            (model, colour, line(x, y(median)))
            for (model, median), colour in zip(medians.items(), cycle(MEDIAN_COLOURS))
        ]
        self.normal = line(middles, y(normal[0])) + line(middles, y(normal[1]))
        self.observed = [dot for dot in zip(middles, y(means), strict=True) if np.isfinite(dot[1])]
        self.ticks = self.axis.mondays(every=2)
        self.warning = _unproven_weeks(weeks)

    def _middles(self, weeks: list[ImpactPeriod]) -> np.ndarray:
        return np.array([self.axis.middle(week.first_day, week.last_day) for week in weeks])


def _model_medians(bulletin: Bulletin, name: str, leads: np.ndarray) -> dict[str, np.ndarray]:
    """By the name of each of a series' models that has a run; NaN beyond its reach."""
    models = (model for s in bulletin.impact_series if s.name == name for model in s.models)
    medians = {m.name: np.array(m.median, float)[leads] for m in models if m.median}
    return {model: median for model, median in medians.items() if np.isfinite(median).any()}


def _unproven_weeks(weeks: list[ImpactPeriod]) -> str:
    """A sentence that names the weeks without proven skill; empty if there are none."""
    unproven = [week for week in weeks if week.skill.verdict != "some"]
    mondays = [day(week.first_day, year=False) for week in unproven]
    if not unproven:
        return ""
    if unproven == weeks[-len(unproven) :]:
        return f"No proven skill from {mondays[0]} on."
    return f"No proven skill for the week{'s' * (len(mondays) > 1)} from {listed(mondays)}."


class VortexFan:
    """One model's stratospheric wind anomaly."""

    def __init__(self, days: list[VortexDay]) -> None:
        self.axis = DayAxis(days[0].day, days[-1].day)
        quantiles = np.array([[each.quantiles[name] for each in days] for name in QUANTILES])
        self.values = ValueAxis(np.r_[quantiles.ravel(), -10, 10], sign=True)
        x = np.array([self.axis.middle(each.day) for each in days])
        self.fan = Fan(x, self.values.scale(quantiles))
        texts = spread_texts([each.day for each in days], quantiles, decimals=1, unit="m/s")
        self.readings = self.axis.readings(texts)
