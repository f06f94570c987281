"""One bulletin, and the questions that its trajectories answer."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property
from numbers import Integral
from typing import Any

import pandas as pd
import xarray as xr

from regimecast import views
from regimecast.conditions import Condition
from regimecast.days import Days, as_day, as_days
from regimecast.errors import NotPublished, NoTrajectories, RegimecastError
from regimecast.files import Files, with_dates
from regimecast.names import REGIMES
from regimecast.periods import leads_between

IMPACT_COLUMNS = (
    *("series", "period", "kind", "first_day", "last_day", "unit", "lower_limit", "upper_limit"),
    *("below", "normal", "above", "q05", "q25", "q50", "q75", "q95", "skill", "verdict"),
)


class Bulletin:
    """Get one from `Site.latest` or `Site.bulletin`.

    In a range of days, both ends count. A period's name, such as `2010-W03`, stands for its days.

    Attributes:
        start: The day on whose 00 UTC the forecast was initialised.
        data: All of `bulletin.json`.
        withdrawn: The operator's reason, or None.
    """

    def __init__(self, files: Files, data: dict[str, Any], withdrawn: str | None) -> None:
        self._files = files
        self.start: date = date.fromisoformat(data["start"])
        self.data = data
        self.withdrawn = withdrawn

    def __repr__(self) -> str:
        flaws = ["degraded"] * bool(self.data["degraded"]) + ["withdrawn"] * bool(self.withdrawn)
        return f"<regimecast.Bulletin of {self.start}: {', '.join([self.data['kind'], *flaws])}>"

    @cached_property
    def trajectories(self) -> xr.DataArray:
        """Equally likely paths of the low-passed index, by `member`, `lead` and `regime`.

        `lead` counts days from the start, and has the dates beside it as `day`.

        Raises:
            NoTrajectories: If the bulletin was published without them.
            RegimecastError: If the file beside the bulletin is not the one it was published with.
        """
        described = self._from_trajectories("trajectories")
        leads = leads_between(self.start, self.start, as_day(described["last_day"]))
        members = range(described["members"])
        return self._paths(described["file"], "index", member=members, lead=leads, regime=REGIMES)

    @cached_property
    def series(self) -> xr.DataArray:
        """Each member's daily value of the impact series, by `member`, `lead` and `series`.

        The members are those of `trajectories`. Each series has its `unit` beside it, and is NaN
        on the weekdays that it never has.

        Raises:
            NoTrajectories: If the bulletin was published without such paths.
            RegimecastError: If the file beside the bulletin is not the one it was published with.
        """
        if not (name := self.data.get("series_file")):
            made_by = self.data["provenance"]["software_version"]
            raise NoTrajectories(
                f"The bulletin of {self.start}, from regimecast {made_by}, has no paths of impact "
                "series. Any forecasts of their periods are in `impacts()`."
            )
        names = [series["name"] for series in self.data["impact_series"] if series["known_until"]]
        return self._paths(name, "value", series=names)

    def impacts(self) -> pd.DataFrame:
        """A row for each impact series and period: its thirds, quantiles, skill and `verdict`."""
        # Version 0.1 had week 3 alone.
        periods = self.data.get("impact_periods") or [
            impact | {"series": impact["name"], "period": "week3", "kind": "forecast_week"}
            for impact in self.data["impacts"]
        ]
        rows = [p | p["probability"] | p.get("quantiles", {}) | p["skill"] for p in periods]
        return with_dates(pd.DataFrame(rows, columns=IMPACT_COLUMNS))

    def share_active(self, first_day: Days, last_day: Days | None = None) -> pd.Series:
        """By regime, the expected share of these days on which its index is above 1.

        Raises:
            ValueError: If any of the days lies outside the trajectories.
        """
        shares = views.share_active(self.trajectories, self._leads(first_day, last_day))
        return shares.mean("member").to_series().rename("share_active")

    def spell(
        self, regimes: str | Iterable[str], days: int, first_day: Days, last_day: Days | None = None
    ) -> float:
        """The chance of so many days running in the range, each with one of the regimes active.

        Raises:
            ValueError: If a regime is unknown, a day lies outside the trajectories, or the spell
                cannot fit in the range.
        """
        names = [regimes] if isinstance(regimes, str) else list(regimes)
        known = self.trajectories["regime"].values.tolist()
        if not names or not set(names) <= set(known):
            raise ValueError(f"Name one or more of the regimes {', '.join(known)}, not {names}.")
        if not isinstance(days, Integral):
            raise ValueError(f"A spell lasts a whole number of days, not {days!r}.")
        leads = self._leads(first_day, last_day)
        return float(views.spell(self.trajectories, names, days, leads).mean("member"))

    def chance(
        self,
        *,
        below: Mapping[str, float] | None = None,
        above: Mapping[str, float] | None = None,
        days: int = 1,
        first_day: Days,
        last_day: Days | None = None,
    ) -> float:
        """The chance of so many days running in the range, each with every threshold passed.

        Args:
            below: Thresholds by the name of a series, in its unit, or of a regime, in its index.
            above: The same. A value on its threshold is neither below nor above.

        Raises:
            ValueError: If a name is unknown, a series is left out of this bulletin, a threshold
                makes no sense, or the days lie outside the paths or cannot fit in the range.
        """
        condition = Condition({} if below is None else below, {} if above is None else above, days)
        weekdays = condition.weekdays_in(self.data.get("impact_series", []))
        leads = self._leads(first_day, last_day)
        series = {name: self.series.sel(series=name).values for name in condition.series}
        happens = views.event(condition, self.trajectories, series, self.start, leads, weekdays)
        return float(happens.mean())

    def days(self, view: str = "leading") -> pd.DataFrame:
        """Daily probabilities, with a row for each day and a column for each regime.

        Args:
            view: `leading`, the highest index if that is above 1, else `none`; `active`, an index
                above 1; or `four`, the classic regimes, which has days from November to March.
        """
        if view not in ("leading", "active", "four"):
            raise ValueError(f"The view is 'leading', 'active' or 'four', not {view!r}.")
        days = [day for day in self._from_trajectories("days") if day.get(view)]
        index = pd.DatetimeIndex([day["day"] for day in days], name="day")
        return pd.DataFrame([day[view] for day in days], index)

    def periods(self) -> pd.DataFrame:
        """A row for each calendar period and regime: `share_active` beside its `climatology`."""
        rows = (
            period
            | {
                "regime": regime,
                "share_active": share,
                "climatology": period["climatology"][regime],
            }
            for period in self._from_trajectories("periods")
            for regime, share in period["share_active"].items()
        )
        return with_dates(pd.DataFrame(rows)).set_index(["period", "regime"])

    def verification(self) -> dict[str, Any] | None:
        """All of `verification.json` as it is now, or None until the first week is verified."""
        try:
            return self._files.json_of(self.start, "verification.json")
        except NotPublished:
            return None

    def _paths(self, name: str, variable: str, **labels: Iterable[object]) -> xr.DataArray:
        file = self._files.dataset(f"bulletins/{self.start}/{name}")
        is_ours = (
            file.attrs.get("start") == str(self.start)
            and file.attrs.get("release") == self.data["provenance"]["release"]
            and variable in file
            and all(list(file.indexes.get(dim, ())) == list(labels[dim]) for dim in labels)
        )
        if not is_ours:
            raise RegimecastError(
                f"{name} does not belong to the bulletin of {self.start} at {self._files}: its "
                "start, release, members, leads, regimes or series differ."
            )
        return file[variable]

    def _from_trajectories(self, key: str) -> Any:
        if not self.data.get("trajectories"):
            made_by = self.data["provenance"]["software_version"]
            raise NoTrajectories(
                f"The bulletin of {self.start}, from regimecast {made_by}, has no trajectories. "
                "Its weeks 2 to 4 are in `data['weeks']`."
            )
        return self.data[key]

    def _leads(self, first_day: Days, last_day: Days | None) -> range:
        first, last = as_days(first_day, self.start)
        if last_day is not None:
            _, last = as_days(last_day, self.start)
        end = as_day(self._from_trajectories("trajectories")["last_day"])
        if last < first:
            raise ValueError(f"The last day, {last}, is before the first, {first}.")
        if first < self.start or last > end:
            raise ValueError(
                f"{first} to {last} reaches outside the trajectories, which run from {self.start} "
                f"to {end}."
            )
        return leads_between(self.start, first, last)
