"""Fans: a forecast's quantiles over time, in its own unit."""

import numpy as np

from tasks.bulletin.impact_schema import QUANTILES, ImpactPeriod
from tasks.bulletin.view_schema import VortexDay
from tasks.site.charts.axes import DayAxis, ValueAxis
from tasks.site.charts.svg import band, line
from tasks.site.formatting import day, listed


class Fan:
    """The SVG paths of five quantiles, given from the lowest up as heights on the plot."""

    def __init__(self, x: np.ndarray, quantiles: np.ndarray) -> None:
        lowest, lower, median, upper, highest = quantiles
        self.outer, self.inner = band(x, lowest, highest), band(x, lower, upper)
        self.median = line(x, median)


class ImpactFan:
    """One series' calendar weeks, against the middle third of what is normal."""

    def __init__(self, weeks: list[ImpactPeriod], observed: dict[str, float]) -> None:
        """`observed` holds the means that are known, by period."""
        self.axis = DayAxis(weeks[0].first_day, weeks[-1].last_day)
        x = np.array([self.axis.middle(week.first_day, week.last_day) for week in weeks])
        quantiles = np.array([[week.quantiles[name] for week in weeks] for name in QUANTILES])
        normal = np.array([(week.lower_limit, week.upper_limit) for week in weeks]).T
        means = np.array([observed.get(week.period, np.nan) for week in weeks])
        self.values = ValueAxis(np.vstack([quantiles, normal, means]))
        y = self.values.scale
        self.fan = Fan(x, y(quantiles))
        self.normal = line(x, y(normal[0])) + line(x, y(normal[1]))
        self.observed = [point for point in zip(x, y(means), strict=True) if np.isfinite(point[1])]
        self.ticks = [
            (place, day(week.first_day, year=False))
            for place, week in zip(x.tolist(), weeks, strict=True)
        ]
        self.warning = _unproven_weeks(weeks)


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
