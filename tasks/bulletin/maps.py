"""A bulletin's maps of the expected height anomaly."""

from datetime import date, timedelta

from postproc.arrays import Arrays
from postproc.calendar import season
from postproc.names import WEEKS, week_leads
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import Definition
from postproc.trajectories.maps import height_anomaly
from postproc.trajectories.paths import Trajectories
from tasks.bulletin.view_schema import HeightMaps, WeekMap


def height_maps(
    start: date, trajectories: Trajectories, regression: Arrays, definition: Definition
) -> HeightMaps:
    """Weeks 1 to 4, each from the trajectories' mean departure from today's climatology."""
    departure = trajectories.forecast.mean("member") - trajectories.climatology.mean("member")
    weeks = []
    for week in (1, *WEEKS):
        leads = week_leads(week)
        first_day, middle_day, last_day = (start + timedelta(lead) for lead in leads[::3])
        weekly = departure.sel(lead=list(leads)).mean("lead")
        metres = height_anomaly(regression, definition, weekly, middle_day)
        weeks.append(
            WeekMap(
                week=week,
                first_day=first_day,
                last_day=last_day,
                metres=metres.values.astype(float).round(1).tolist(),
            )
        )
    return HeightMaps(
        latitudes=LATITUDES.tolist(),
        longitudes=LONGITUDES.tolist(),
        explained_variance=round(float(regression["explained"][season(start)]), 3),
        weeks=weeks,
    )
