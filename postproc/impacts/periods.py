"""The periods that impacts are forecast for, and what the regime forecast says of each."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import xarray as xr

from postproc.names import HEADLINE, WEEKS, week_leads
from postproc.trajectories.paths import Trajectories
from postproc.trajectories.periods import calendar_periods
from postproc.trajectories.views import active


@dataclass(frozen=True, eq=False)
class RegimeOutlook:
    """What the regime forecast says of one period."""

    name: str  # such as week3, 2010-W03 or 2010-02
    kind: Literal["forecast_week", "week", "month"]
    leads: range
    departure: xr.DataArray  # by regime: the forecast `share_active` less climatology's


def regime_outlooks(
    start: date, forecast: xr.DataArray, trajectories: Trajectories | None
) -> list[RegimeOutlook]:
    """Weeks 2 to 4, then each calendar week and whole month that the trajectories reach.

    The trajectories are adjusted to the headline in weeks 2 to 4, so those take its own figures.

    Args:
        forecast: One start's, by method, quantity, week and regime.
    """
    shares = forecast.sel(quantity="share_active")
    weekly = shares.sel({"method": HEADLINE}) - shares.sel({"method": "climatology"})
    outlooks = [
        RegimeOutlook(f"week{week}", "forecast_week", week_leads(week), weekly.sel(week=week))
        for week in WEEKS
    ]
    if trajectories is None:
        return outlooks
    daily = active(trajectories.forecast).mean("member")
    daily -= active(trajectories.climatology).mean("member")
    for period in calendar_periods(start):
        if period.kind != "rest_of_month":
            leads = period.leads(start)
            departure = daily.sel(lead=list(leads)).mean("lead")
            outlooks.append(RegimeOutlook(period.name, period.kind, leads, departure))
    return outlooks
