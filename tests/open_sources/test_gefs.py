"""GEFS's runs and reforecasts, and the faults of NOAA's buckets."""

import json
from datetime import date, timedelta

import numpy as np
import pytest

from postproc.errors import ServiceError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.catalogue import read_catalogue
from tasks.archive.decoding import batches
from tasks.base.settings.providers import ProviderSettings
from tasks.sources.buckets.client import Client, Unreachable
from tasks.sources.gefs.fields import FieldFetcher, Missing
from tasks.sources.gefs.layout import FIELD_BYTES, FieldId, reforecast_starts
from tasks.sources.gefs.source import Gefs
from tests.open_sources.conftest import START
from tests.standins.gefs import GefsForecasts, relabelled

DAY_20 = FieldId("forecast", "height", START, 1, 20)
FILE = r"gep01.*f480$"


def truth(live, wanted):
    run = wanted.start, wanted.member, wanted.lead
    return live.gefs.weather.globe_run(*run, LATITUDES, LONGITUDES)


@pytest.fixture
def fetch(live):
    def fetch(wanted, *buckets):
        urls = [bucket.url for bucket in buckets or [live.gefs]]
        providers = ProviderSettings(gefs_urls=urls, gefs_reforecast_urls=live.gefs_reforecasts.url)
        with Client() as client:
            return FieldFetcher(client, providers).fetch(wanted)

    return fetch


@pytest.fixture
def mirror(live):
    with GefsForecasts(live.gefs.weather) as bucket:
        yield bucket


def held(store, kind):
    """The archived heights, by start, member and lead."""
    fields = {}
    for delivery in read_catalogue(store).deliveries:
        if delivery.kind == kind:
            with store.as_file(delivery.key) as path:
                for batch in batches(path, delivery, "height"):
                    labels = zip(batch["day"].tolist(), batch["member"], batch["lead"], strict=True)
                    fields |= dict(zip(labels, batch["values"], strict=True))
    return fields


def members(store, kind="forecast"):
    return sorted({member for _, member, _ in held(store, kind)})


@pytest.mark.parametrize(
    "wanted",
    [
        DAY_20,
        FieldId("forecast", "height", START, 0, 35),
        FieldId("reforecast", "height", date(2019, 7, 3), 10, 10),
        FieldId("reforecast", "height", date(2019, 7, 3), 0, 11),
    ],
    ids=str,
)
def test_a_field_is_the_one_asked_for(live, fetch, wanted):
    np.testing.assert_allclose(fetch(wanted).values, truth(live, wanted), atol=0.02)


def test_the_wind_is_the_zonal_mean_at_10_hpa(live, fetch):
    wind = live.gefs.weather.globe_run(START, 1, 20, *live.gefs.grid, is_wind=True)
    found = fetch(FieldId("forecast", "wind", START, 1, 20)).values
    assert found == pytest.approx(wind[10].mean(), abs=0.05)


def shift_offsets(index, by):
    rows = [line.split(":") for line in index.decode().splitlines()]
    return "".join(":".join([r[0], str(int(r[1]) + by), *r[2:]]) + "\n" for r in rows).encode()


STALE_INDEXES = {
    "shifted": lambda index: shift_offsets(index, 100),
    "past the end": lambda index: shift_offsets(index, 10**6),
    "another level": lambda index: index.replace(b"HGT:500", b"HGT:5").replace(
        b"HGT:250", b"HGT:500"
    ),
    "empty": lambda index: b"",
    "absent": lambda index: None,
}


@pytest.mark.parametrize("edit", STALE_INDEXES.values(), ids=STALE_INDEXES)
def test_a_stale_index_is_got_round_by_walking_the_file(live, fetch, edit):
    live.gefs.edits[r"\.idx"] = edit
    np.testing.assert_allclose(fetch(DAY_20).values, truth(live, DAY_20), atol=0.02)


@pytest.mark.parametrize("fault", ["missing", "empty", "down", "refusing"])
def test_a_mirror_stands_in(live, fetch, mirror, fault):
    match fault:
        case "missing":
            live.gefs.remove("")
        case "empty":
            live.gefs.edits[FILE] = lambda file: b""
        case _:
            live.gefs.fail(503 if fault == "down" else 403)
    np.testing.assert_allclose(fetch(DAY_20, live.gefs, mirror).values, truth(live, DAY_20), 1e-5)


def test_only_the_first_address_can_say_that_a_field_is_missing(live, fetch, mirror):
    live.gefs.fail(503)
    mirror.remove("")
    with pytest.raises(Unreachable):
        fetch(DAY_20, live.gefs, mirror)
    assert isinstance(fetch(DAY_20, mirror, live.gefs), Missing)


@pytest.mark.parametrize(
    "label", [(START - timedelta(1), 480, 1), (START, 456, 1), (START, 480, 2)], ids=str
)
def test_a_message_of_another_start_step_or_member_is_refused(live, fetch, label):
    def edit(file):
        first, stop = file.offsets[4:6]
        return file[:first] + relabelled(file[first:stop], "HGT", "500 mb", *label) + file[stop:]

    live.gefs.edits[FILE] = edit
    assert "its message is of" in fetch(DAY_20).reason


def test_a_field_that_is_no_weather_is_refused(live, fetch):
    live.gefs.drift = 100
    assert "not a plausible 500 hPa height" in fetch(DAY_20).reason


def test_a_full_size_field_costs_what_the_plan_assumes(live, fetch):
    with GefsForecasts(live.gefs.weather, full_size=True) as bucket:
        bucket.weather = FlatRuns(live.gefs.weather)
        assert fetch(DAY_20, bucket).values.shape == (21, 40)
    assert bucket.total_bytes == pytest.approx(FIELD_BYTES, rel=0.2)


class FlatRuns:
    """Runs that stay at their analysis, which spares simulating 31 full-size members."""

    def __init__(self, globe):
        self.first_day, self._globe = globe.first_day, globe

    def globe_run(self, start, member, lead, *grid, is_wind):
        return self._globe.globe(start, *grid, is_wind=is_wind)


def test_the_reforecast_calendar():
    starts = reforecast_starts(20, 1)
    assert (len(starts), starts[0], starts[-1]) == (1043, date(2000, 1, 5), date(2019, 12, 25))
    assert {start.weekday() for start in starts} == {2} and len(reforecast_starts(20, 2)) == 522


def test_a_run_is_kept_on_the_grid_and_fetched_once(small, live):
    live.gefs.fail(503, times=6, after=20)
    settings, store = small(gefs_members=2)
    assert Gefs(settings, store).top_up([START]) == []
    fields = held(store, "forecast")
    assert set(fields) == {(START, member, lead) for member in (0, 1) for lead in range(36)}
    np.testing.assert_allclose(fields[START, 1, 20], truth(live, DAY_20), atol=0.07)

    (delivery,) = read_catalogue(store).deliveries
    assert delivery.cycles == ["GEFSv12"]
    # All 1,043 reforecasts with 11 members stay under 2 GB.
    assert len(store.read(delivery.key)) / len(fields) * 1043 * 11 * 35 < 1e9
    before = len(live.gefs.requests)
    assert Gefs(settings, store).top_up([START]) == [] and len(live.gefs.requests) == before


def test_a_new_model_version_is_a_new_cycle(small, live):
    live.gefs.process = 108
    settings, store = small(gefs_members=2)
    Gefs(settings, store).top_up([START])
    assert read_catalogue(store).deliveries[0].cycles == ["process 108"]


def test_missing_steps_and_members_cost_no_more_than_those_members(small, live):
    live.gefs.remove(r"gep01.*f480")
    live.gefs.remove(r"gep02.*f[45]")
    live.gefs.remove(r"gep03")
    settings, store = small(gefs_members=4)
    assert Gefs(settings, store).top_up([START]) == []
    assert members(store) == [0, 1] and len(held(store, "forecast")) == 71


def test_a_late_batch_is_waited_for_until_the_deadline(small, live, time):
    live.gefs.lateness = timedelta(days=2)
    live.gefs.remove(r"gep(0[3-9]|1\d|2[0-4]).*f[4-8]")
    settings, store = small(gefs_members=31)
    (fault,) = Gefs(settings, store).top_up([START])
    assert "is late" in fault and not held(store, "forecast")
    assert all(key.endswith("f840.idx") for key, _ in live.gefs.requests)
    time.skip(hours=12)
    assert Gefs(settings, store).top_up([START]) == [] and members(store) == [1, 2]


def test_an_outage_is_a_fault_for_a_live_start_and_stops_a_replay(small, live):
    live.gefs.fail(503)
    settings, store = small()
    assert "HTTP 503" in Gefs(settings, store).top_up([START])[0]
    with pytest.raises(ServiceError, match="Past starts wait"):
        Gefs(settings, store).top_up([START - timedelta(7)])


@pytest.fixture
def few_reforecasts(monkeypatch):
    starts = [date(2019, 1, 23), date(2019, 2, 6), date(2019, 7, 10)]
    monkeypatch.setattr("tasks.sources.gefs.plans.reforecast_starts", lambda *_: starts)
    monkeypatch.setattr(Gefs, "_fetch_forecasts", lambda *_: [])
    return starts


def test_misfiled_and_absent_reforecasts_are_gaps(small, live, few_reforecasts):
    bucket = live.gefs_reforecasts
    bucket.misfiled[date(2019, 7, 10)] = date(2017, 7, 12)
    bucket.remove(r"2019020600/p01/Days:1-10.*grib2$")
    settings, store = small(first_year=2019)
    source = Gefs(settings, store)
    assert source.fill(quick=False) == [] and source.is_filled(quick=False)
    runs = {(start, member) for start, member, _ in held(store, "reforecast")}
    assert runs == {(date(2019, 1, 23), 0), (date(2019, 1, 23), 1), (date(2019, 2, 6), 0)}
    assert len(json.loads(store.read("archive/gaps.json"))["last_tried"]) == 3


def test_a_wrong_file_name_is_a_fault_and_no_gap(small, live, few_reforecasts):
    live.gefs_reforecasts.remove("Days:10-35")
    settings, store = small(first_year=2019)
    (fault,) = Gefs(settings, store).fill(quick=False)
    assert "Days:10-35" in fault and not Gefs(settings, store).is_filled(quick=False)


def test_the_rest_adds_to_the_quick_archive_and_fetches_nothing_twice(small, live, few_reforecasts):
    bucket = live.gefs_reforecasts
    settings, store = small(first_year=2019)
    Gefs(settings, store).fill(quick=True)
    assert {start for start, _, _ in held(store, "reforecast")} == set(few_reforecasts[:2])
    settings, store = small(first_year=2019, gefs_reforecast_members=3)
    line = Gefs(settings, store).plan(quick=False)[-1]
    before = len(bucket.requests)
    assert Gefs(settings, store).fill(quick=False) == []
    assert len(bucket.requests) - before == line.requests
    assert len(held(store, "reforecast")) == 3 * 3 * 35
    assert len(bucket.requests) == 3 * 3 * 37
