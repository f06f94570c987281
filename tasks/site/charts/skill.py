"""The scorecard's charts of skill."""

from datetime import date

import numpy as np

from postproc.verification.intervals import Estimate
from tasks.site.charts.axes import Tick, ValueAxis
from tasks.site.charts.svg import Scale, band, line
from tasks.site.formatting import day


class SkillCurve:
    """Skill in per cent with its interval, along places on the plot."""

    def __init__(
        self, x: np.ndarray, skills: list[Estimate], ticks: list[Tick], skip: int = 0
    ) -> None:
        """The first `skip` estimates do not set the scale."""
        values = 100 * np.array([(s.value, *(s.interval or (np.nan, np.nan))) for s in skills]).T
        self.values = ValueAxis(np.r_[values[:, skip:].ravel(), -5, 5], sign=True, unit="%")
        middle, low, high = self.values.scale(values)
        self.line, self.band = line(x, middle), band(x, low, high)
        self.end, self.ticks = (x[-1], middle[-1]), ticks


def running_curve(running: dict[date, Estimate]) -> SkillCurve:
    """The first few bulletins swing widely, so the scale is set by the rest."""
    days = list(running)
    ordinals = [value.toordinal() for value in days]
    x = Scale(ordinals[0] - 1, ordinals[-1] + 1, 0, 100)(ordinals)
    ticks = [(float(x[n]), day(days[n])) for n in sorted({0, len(days) - 1})]
    return SkillCurve(x, list(running.values()), ticks, skip=len(days) // 5)


def lead_curve(by_lead: dict[int, Estimate]) -> SkillCurve:
    x = Scale(0, max(by_lead) + 1, 0, 100)
    ticks = [
        (float(x(lead)), f"day {lead}" if lead == 1 else str(lead))
        for lead in (1, *range(7, max(by_lead) + 1, 7))
    ]
    return SkillCurve(x(list(by_lead)), list(by_lead.values()), ticks)
