"""How the outlook moved: a row for each run, a column for each valid day, and what happened."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Any

from postproc.names import REGIMES, WEEKS, week_leads
from tasks.bulletin.parts import Probabilities
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.wording import departures, percent
from tasks.site.charts.axes import DayAxis, Tick
from tasks.site.charts.svg import box
from tasks.site.colours import DIVERGING
from tasks.site.editions import Edition, Neighbours
from tasks.site.formatting import day

DAYS_BACK = timedelta(13)
# Between the shades, in points of probability above or below climatology.
LEVELS = (-20, -15, -10, -6, -3, 3, 6, 12, 25, 50)
ACTIVE, INACTIVE = "#16212e", "#ffffff"


@dataclass(frozen=True)
class ChartedRun:
    start: date
    withdrawn: bool
    # By valid day, the chance that each regime is active, and climatology's.
    days: dict[date, tuple[Probabilities, Probabilities]]


class Runs:
    def __init__(
        self, edition: Edition, neighbours: Neighbours, earlier: dict[date, Bulletin]
    ) -> None:
        bulletin, start = edition.bulletin, edition.bulletin.start
        self.axis = DayAxis(start - DAYS_BACK, start + timedelta(week_leads(WEEKS[-1])[-1]))
        bulletins = earlier | {start: bulletin}
        # Oldest first. Under another definition a run forecast a slightly different thing.
        self.runs = [
            ChartedRun(run.start, bool(run.withdrawn), _daily_chances(bulletins[run.start]))
            for run in (*reversed(neighbours.earlier_runs), edition.listing)
            if run.start in bulletins and run.index_definition == edition.listing.index_definition
        ]
        self.observed = edition.observed_index
        self._height = 100 / (len(self.runs) + 1)
        labels = [day(run.start, year=False) + "*" * run.withdrawn for run in self.runs]
        self.rows: list[Tick] = [
            (round((row + 0.5) * self._height, 1), label)
            for row, label in enumerate([*labels, "Observed"])
        ]
        departure = departures(bulletin.week())
        ranked = sorted(departure, key=lambda regime: -abs(departure[regime]))
        self.first_shown = [*bulletin.outlook.named, *ranked][0]

    def cells(self, regime: Any) -> dict[str, str]:
        """One regime's chart, as an SVG path for each colour."""
        rows = [
            {
                valid: DIVERGING[bisect(LEVELS, 100 * (forecast[regime] - climatology[regime]))]
                for valid, (forecast, climatology) in run.days.items()
            }
            for run in self.runs
        ]
        column = REGIMES.index(regime)
        rows.append(
            {d: ACTIVE if index[column] > 1 else INACTIVE for d, index in self.observed.items()}
        )
        paths: dict[str, str] = defaultdict(str)
        for row, colours in enumerate(rows):
            for colour, same in groupby(self.axis.days, colours.get):
                days = list(same)
                if colour:
                    top, width = (row + 0.06) * self._height, len(days) * self.axis.width
                    paths[colour] += box(self.axis.left(days[0]), top, width, 0.88 * self._height)
        return paths

    def readings(self, regime: Any) -> list[str]:
        """Each day's chance in every run that reaches it, oldest first."""
        texts = {}
        for valid in self.axis.days:
            if pairs := [run.days[valid] for run in self.runs if valid in run.days]:
                chances = " then ".join(percent(forecast[regime]) for forecast, _ in pairs)
                texts[valid] = f"{chances}; usually {percent(pairs[-1][1][regime])}"
        return self.axis.readings(texts)


def _daily_chances(bulletin: Bulletin) -> dict[date, tuple[Probabilities, Probabilities]]:
    """A bulletin without trajectories gives each of its weeks' days that week's share."""
    if bulletin.days:
        return {each.day: (each.active, each.climatology.active) for each in bulletin.days}
    return {
        valid: (
            week.methods[bulletin.headline].share_active,
            week.methods["climatology"].share_active,
        )
        for week in bulletin.weeks
        for valid in DayAxis(week.first_day, week.last_day).days
    }
