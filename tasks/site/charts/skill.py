"""The scorecard's charts of skill."""

from datetime import date

import numpy as np

from postproc.verification.intervals import Estimate
from tasks.site.charts.svg import Scale, band, line


class RunningSkill:
    """The first few bulletins swing widely, so the scale is set by the rest and they are cut."""

    def __init__(self, running: dict[date, Estimate]) -> None:
        self.days = list(running)
        values = np.array([estimate.value for estimate in running.values()])
        limits = np.array([e.interval or (np.nan, np.nan) for e in running.values()]).T
        settled = np.abs(np.vstack([values, limits])[:, len(values) // 5 :])
        self.limit = float(np.ceil(np.nanmax(settled, initial=0.1) * 10) / 10)
        ordinals = [day.toordinal() for day in self.days]
        x = Scale(ordinals[0] - 1, ordinals[-1] + 1, 44, 352)(ordinals)
        self.y = Scale(-self.limit, self.limit, 170, 10)
        self.line = line(x, self.y(values))
        self.band = band(x, self.y(limits[0]), self.y(limits[1]))
        self.end = x[-1], self.y(values[-1])
