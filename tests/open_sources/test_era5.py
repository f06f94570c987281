"""ERA5 from WeatherBench 2 and ARCO."""

import json
from datetime import date, timedelta

import numpy as np
import pytest

from postproc.errors import ServiceError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.analyses import archived_years
from tasks.sources.buckets.client import Client
from tasks.sources.open_era5 import plans
from tasks.sources.open_era5.copies import Era5Copy
from tasks.sources.open_era5.source import OpenEra5
from tests.open_sources.conftest import OPEN
from tests.standins.era5_copies import PRELIMINARY_EXCESS, Arco, WeatherBench

WITH_VORTEX = f'{OPEN}[drivers]\nspv = "default"'


def archived(store, variable="height"):
    (year,) = archived_years(store, variable, 2023)
    return year


def truth(live, days):
    return np.array([live.arco.weather.globe(day, LATITUDES, LONGITUDES) for day in days.tolist()])


def arco_chunk(day):
    return f"geopotential/{24 * (day - date(1900, 1, 1)).days}\\."


def test_the_record_is_joined_and_ends_where_arco_says(small, live):
    settings, store = small(WITH_VORTEX)
    source = OpenEra5(settings, store)
    assert source.fill(quick=True) == []
    assert source.is_filled(quick=True) and not source.is_filled(quick=False)
    assert source.top_up(()) == [] and not store.keys("archive/wind/")

    year = archived(store)
    assert year["day"].tolist() == [date(2023, 1, 1) + timedelta(n) for n in range(32)]
    from_arco = (year["day"] > np.datetime64("2023-01-10"))[:, None, None]
    expected = truth(live, year["day"]) + PRELIMINARY_EXCESS * from_arco
    np.testing.assert_allclose(year["values"], expected, atol=0.06)

    assert source.fill(quick=False) == [] and source.plan(quick=False) == []
    rows = (year["day"] - live.weather.world.days[0]).astype(int)
    np.testing.assert_allclose(
        archived(store, "wind")["values"], live.weather.world.wind()[rows], atol=1e-3
    )


def test_preliminary_days_are_read_again_once_final(small, live, time):
    settings, store = small()
    OpenEra5(settings, store).fill(quick=True)
    assert archived(store)["preliminary"][10:].all()
    time.skip(days=90)
    assert OpenEra5(settings, store).top_up(()) == []
    year = archived(store)
    final = year["day"] <= np.datetime64("2023-01-31")
    np.testing.assert_array_equal(year["preliminary"], ~final)
    np.testing.assert_allclose(year["values"][final], truth(live, year["day"][final]), atol=0.06)

    before = live.arco.requests[:]
    OpenEra5(settings, store).top_up(())
    assert not [key for key, _ in live.arco.requests[len(before) :] if "geopotential" in key]


def test_copies_that_disagree_are_not_joined(small, live):
    live.weatherbench.excess = lambda day: 10.0
    settings, store = small()
    (fault,) = OpenEra5(settings, store).fill(quick=True)
    assert "WeatherBench 2 and ARCO differ by" in fault and not store.keys("archive/height/")


def test_single_missing_days_are_no_fault_and_are_asked_for_again(small, live):
    for hole in (date(2023, 1, 15), date(2023, 2, 1)):
        live.arco.remove(arco_chunk(hole))
    settings, store = small()
    source = OpenEra5(settings, store)
    assert "lacks the days after 2023-01-31" in source.checks(timedelta())["ERA5 from ARCO"]()
    assert source.fill(quick=True) == [] and source.top_up(()) == []
    assert len(archived(store)["day"]) == 30 and source.is_filled(quick=True)
    live.arco.recover()
    assert source.top_up(()) == [] and len(archived(store)["day"]) == 32


def test_a_hole_on_the_last_day_that_a_bootstrap_owes_leaves_it_complete(small, live, time):
    live.arco.remove(arco_chunk(time.now().date() - timedelta(14)))
    source = OpenEra5(*small())
    assert source.fill(quick=True) == [] and source.is_filled(quick=True)


def test_doctor_fails_a_copy_that_has_none_of_its_newest_days(small, live):
    live.arco.remove("geopotential/")
    with pytest.raises(ServiceError, match="cannot be used"):
        OpenEra5(*small()).checks(timedelta())["ERA5 from ARCO"]()


def test_final_data_that_lag_six_months_are_not_missed(small, live, time, monkeypatch):
    monkeypatch.setattr(Arco, "last_final_day", date(2022, 12, 31))
    time.skip(days=145)
    source = OpenEra5(*small())
    assert source.fill(quick=True) == [] and source.plan(quick=True) == []
    monkeypatch.setattr(Arco, "last_final_day", date(2023, 1, 31))
    assert source.top_up(()) == [] and archived(source.store)["preliminary"].argmax() == 31


def test_a_longer_hole_is_reported_and_holds_nothing_up(small, live):
    for number in (15, 16, 17):
        live.arco.remove(arco_chunk(date(2023, 1, number)))
    settings, store = small()
    source = OpenEra5(settings, store)
    (fault,) = source.fill(quick=True)
    assert "3 day(s) inside the copies' stated span" in fault and "2023-01-15" in fault
    assert len(archived(store)["day"]) == 29 and source.is_filled(quick=True)
    live.arco.recover()
    assert source.fill(quick=True) == [] and len(archived(store)["day"]) == 32


def test_a_long_hole_stops_one_bootstrap_but_not_the_next(small, live):
    for number in range(11, 23):
        live.arco.remove(arco_chunk(date(2023, 1, number)))
    settings, store = small()
    assert "10 days in a row" in OpenEra5(settings, store).fill(quick=True)[0]
    assert "12 day(s)" in OpenEra5(settings, store).fill(quick=True)[0]
    assert archived(store)["day"][-1] == np.datetime64("2023-02-01")


@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        (".zattrs", {"valid_time_stop": None}, "valid_time_stop"),
        ("geopotential/.zarray", {"order": "F"}, "unexpected `order`"),
        ("geopotential/.zarray", {"compressor": {"id": "zstd"}}, "unexpected `compressor`"),
        ("geopotential/.zarray", {"dtype": "<f8"}, "contradicts"),
        ("geopotential/.zattrs", {"scale_factor": 2}, "unexpected `scale_factor`"),
        ("geopotential/.zattrs", {"units": "m"}, "not a plausible 500 hPa height"),
        ("time/.zattrs", {"units": "hours"}, "time axis"),
        ("time/.zattrs", {"units": "hours since 1900-01-02"}, "differ by"),
    ],
)
def test_a_wrong_assumption_is_a_refusal_and_never_a_number(small, live, key, change, words):
    def edit(content):
        listed = json.loads(content)
        merged = listed["metadata"][key] | change
        listed["metadata"][key] = {k: v for k, v in merged.items() if v is not None}
        return json.dumps(listed).encode()

    live.arco.edits[r"\.zmetadata"] = edit
    settings, store = small()
    (fault,) = OpenEra5(settings, store).fill(quick=True)
    assert words in fault and not store.keys("archive/height/")


def test_an_outage_loses_little_and_the_next_bootstrap_resumes(small, live):
    live.arco.fail(503, arco_chunk(date(2023, 1, 25)))
    settings, store = small(connections=1)
    (fault,) = OpenEra5(settings, store).fill(quick=True)
    assert "HTTP 503" in fault and len(archived(store)["day"]) == 24
    live.arco.recover()
    live.arco.requests.clear()
    assert OpenEra5(settings, store).fill(quick=True) == []
    assert len({key for key, _ in live.arco.requests if "geopotential" in key}) == 8


def test_reading_whole_chunks_stops_at_twice_the_plan(small, live, monkeypatch):
    monkeypatch.setattr("tasks.sources.open_era5.fetching.SPARE_BYTES", 0)
    monkeypatch.setattr(plans, "WEATHERBENCH_BYTES", 0)
    monkeypatch.setitem(plans.ARCO_BYTES, "height", 20_000)
    live.arco.serves_ranges = False
    settings, store = small()
    assert "whole chunks" in OpenEra5(settings, store).fill(quick=True)[0]


def test_a_copy_that_has_stopped_is_reported_and_counts_as_read(small, live):
    live.arco.delay = timedelta(20)
    settings, store = small()
    assert "is late: it ends on 2023-01-18" in OpenEra5(settings, store).top_up(())[0]
    assert OpenEra5(settings, store).is_filled(quick=True)


def test_full_size_days_cost_what_the_plan_assumes_and_are_cell_means(live):
    globe, day = live.arco.weather, date(2020, 3, 1)
    costs, heights = {}, {}
    for kind in (WeatherBench, Arco):
        with kind(globe, full_size=True) as bucket, Client() as client:
            copy = Era5Copy(client, bucket.store_url)
            for variable in ("height", "wind")[: 1 + (kind is Arco)]:
                before = bucket.total_bytes
                heights[kind, variable] = copy.field(variable, day)
                costs[kind, variable] = bucket.total_bytes - before
            grid = bucket.axes["latitude"], bucket.axes["longitude"]
    assert costs[WeatherBench, "height"] == pytest.approx(plans.WEATHERBENCH_BYTES, rel=0.2)
    for variable, size in plans.ARCO_BYTES.items():
        assert costs[Arco, variable] == pytest.approx(size, rel=0.2)

    # The cell of 30N 0E spans seven points each way, of which the outer ones count half.
    cell = np.roll(globe.globe(day, *grid), 3, axis=1)[237:244, :7]
    weights = np.array([0.5, 1, 1, 1, 1, 1, 0.5])
    areas = np.outer(weights * np.cos(np.deg2rad(grid[0][237:244])), weights)
    assert heights[Arco, "height"][0, 26] == pytest.approx(
        np.average(cell, weights=areas), abs=0.01
    )
