from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.base.settings.providers import ProviderSettings
from tasks.readers.variables import HEIGHT
from tasks.sources.ecmwf.calendars import (
    days_between,
    has_forecast,
    hindcast_dates,
    reforecast_sets,
)
from tasks.sources.ecmwf.datastore import datastore_request
from tasks.sources.ecmwf.orders import analysis_orders, forecast_order, reforecast_order
from tests import gribs
from tests.standins.datastore import dates

PROVIDERS = ProviderSettings()


def test_sets_follow_the_calendar_of_their_cycle():
    assert len(reforecast_sets(date(2026, 1, 1), date(2026, 12, 31))) == 186
    changeover = reforecast_sets(date(2024, 11, 1), date(2024, 11, 17))
    assert [day.day for day in changeover] == [4, 7, 11, 13, 15, 17]
    assert [day.day for day in reforecast_sets(date(2026, 1, 29), date(2026, 2, 2))] == [29, 31, 1]


def test_29_february():
    assert [d.day for d in reforecast_sets(date(2028, 2, 27), date(2028, 3, 1))] == [27, 1]
    leap_day = date(2024, 2, 29)
    assert reforecast_sets(leap_day, leap_day) == [leap_day]
    assert hindcast_dates(leap_day, 20) == tuple(date(y, 2, 28) for y in range(2004, 2024))
    request = datastore_request(reforecast_order(PROVIDERS, "height", leap_day).with_sets([]))
    assert (request["day"], request["hday"], request["hmonth"]) == (["29"], ["28"], ["02"])


def test_forecasts_were_twice_weekly_and_smaller_before_48r1():
    assert [has_forecast(date(2023, 6, day)) for day in (26, 27, 28)] == [True, False, True]
    sizes = [len(forecast_order(PROVIDERS, "height", date(2023, 6, d)).members) for d in (26, 28)]
    assert sizes == [51, 101]


SPAN = st.tuples(st.dates(date(1993, 1, 1), date(1997, 1, 1)), st.integers(0, 1200))


@settings(max_examples=40)
@given(st.lists(SPAN, min_size=1, max_size=3))
def test_requests_and_their_halves_name_exactly_the_missing_days(spans):
    days = sorted({d for first, n in spans for d in days_between(first, first + timedelta(n))})
    orders = analysis_orders("height", days)
    for _ in range(4):
        assert sorted(day for o in orders for day in dates(datastore_request((o,)))) == days
        assert len({order.name for order in orders}) == len(orders)
        orders = [half for order in orders for half in order.halves() or [order]]


def test_the_size_is_that_of_real_grib():
    assert HEIGHT.grid.area == (*(axis[0] for axis in gribs.BOX), *(axis[-1] for axis in gribs.BOX))
    field = gribs.forecast(5500 + gribs.BOX[1], "2026-01-12", 0)
    order = forecast_order(PROVIDERS, "height", date(2026, 1, 12))
    assert abs(order.size / (101 * 47 * len(field)) - 1) < 0.01
