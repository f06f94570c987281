"""What the archive lacks, as orders, the most useful first."""

from collections.abc import Sequence
from datetime import date, timedelta

from postproc.cases.bias import MIN_SETS
from postproc.cases.delays import BIAS_WINDOW
from tasks.archive.deliveries import held_deliveries
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.calendars import has_forecast, reforecast_sets
from tasks.sources.ecmwf.order_book import OrderBook
from tasks.sources.ecmwf.orders import (
    Order,
    analysis_orders,
    forecast_order,
    reforecast_order,
)
from tasks.sources.era5 import lacking_days, wanted_variables

RUN_VARIABLES = ("height", "wind")
# ERA5 adds the day five days back at about 12 UTC, and makes a month final two or three months on.
ANALYSIS_LAG = timedelta(days=5, hours=12)
FINAL_AFTER = timedelta(60)
YEAR = timedelta(365)
# Prefer sets this far apart: their weather differs, so they give a better estimate of the bias.
SET_SPACING = timedelta(6)
# About two sets appear between one start and the next.
SETS_A_CYCLE = 3


class OrderPlanner:
    """Works out orders from the archive as it was when the planner was made."""

    def __init__(self, settings: Settings, store: Objects) -> None:
        self._store, self._settings = store, settings
        self._providers = settings.providers
        self._archived = {d.name for d in held_deliveries(store) if d.source in ("ecds", "mars")}
        self._live_ensemble = settings.ensemble_from("ecds", "mars") is not None
        self.book = OrderBook(settings, store)
        self.newest_start = settings.schedule.newest_start(clock.now())
        self.newest_analysis = (clock.now() - ANALYSIS_LAG).date()

    def analyses(self, since: date = date.min) -> tuple[list[Order], list[Order]]:
        """Orders for the missing days, and for preliminary months that may be final by now."""
        if self._settings.analysis.source != "era5":
            return [], []
        first = max(since, date(self._providers.first_year, 1, 1))
        settled = (clock.now().date() - FINAL_AFTER).replace(day=1)
        missing, replacements = [], []
        for variable in wanted_variables(self._settings):
            lacking, preliminary = lacking_days(self._store, variable, first, self.newest_analysis)
            missing += analysis_orders(variable, lacking)
            replacements += analysis_orders(variable, (d for d in preliminary if d < settled))
        return missing, [order for order in replacements if not self.book.is_deferred(order)]

    def forecasts(self, starts: Sequence[date]) -> list[Order]:
        """Orders for those of these starts' runs that the archive lacks."""
        starts = list(filter(has_forecast, starts)) if self._live_ensemble else []
        orders = (
            forecast_order(self._providers, v, start) for start in starts for v in RUN_VARIABLES
        )
        return [order for order in orders if order.name not in self._archived]

    def minimum_reforecast_sets(self, starts: Sequence[date]) -> list[Order]:
        """The heights of just enough published sets to correct each of these starts."""
        chosen: dict[date, Order] = {}
        for start in filter(has_forecast, starts):
            window = {day: self._set(day)[0] for day in self._window(start)}
            have = [d for d, order in window.items() if order.name in self._archived or d in chosen]
            options = [d for d, order in window.items() if d not in have and not order.is_young]
            while options and len(have) < MIN_SETS:
                ranks = {
                    day: (
                        self.book.is_deferred(window[day]),
                        not self.book.has_begun(window[day]),
                        any(abs(day - other) < SET_SPACING for other in have),
                        abs(day - start),
                    )
                    for day in options
                }
                best = min(options, key=ranks.__getitem__)
                options.remove(best)
                have.append(best)
                chosen[best] = window[best]
        return list(chosen.values())

    def next_sets(self, start: date) -> list[Order]:
        """A few more of a start's window: the nearest published ones, and the newest."""
        nearest = sorted(self._window(start), key=lambda day: abs(day - start))
        lacking = [
            orders
            for day in nearest
            if (orders := [o for o in self._lacking([day]) if not self.book.is_deferred(o)])
        ]
        lacking.sort(key=lambda orders: not any(map(self.book.has_begun, orders)))
        published = [orders for orders in lacking if not orders[0].is_young][:SETS_A_CYCLE]
        young = [orders for orders in lacking if orders[0].is_young][:SETS_A_CYCLE]
        return [order for orders in published + young for order in orders]

    def year_of_sets(self) -> list[Order]:
        """Today's window, then last year's sets from this season onwards."""
        start = self.newest_start
        window = sorted(self._window(start), key=lambda day: abs(day - start))
        first, last = (start + timedelta(days) for days in BIAS_WINDOW)
        earlier = self._sets(last - YEAR + timedelta(1), first - timedelta(1))
        return sorted(self._lacking(window + earlier), key=self.book.is_deferred)

    def _window(self, start: date) -> list[date]:
        first, last = (start + timedelta(days) for days in BIAS_WINDOW)
        return self._sets(first, last)

    def _sets(self, first: date, last: date) -> list[date]:
        stride = self._providers.reforecast_stride
        return reforecast_sets(first, last, stride) if self._live_ensemble else []

    def _set(self, day: date) -> list[Order]:
        return [reforecast_order(self._providers, variable, day) for variable in RUN_VARIABLES]

    def _lacking(self, sets: Sequence[date]) -> list[Order]:
        return [
            order for day in sets for order in self._set(day) if order.name not in self._archived
        ]
