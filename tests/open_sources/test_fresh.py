"""GEFS's step 0 in place of the days that ERA5 lacks."""

from datetime import date

import numpy as np
import pytest

from postproc.errors import ServiceError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.analyses import last_archived_day
from tasks.archive.fresh import read_fresh
from tasks.sources import topped_up_for_preview
from tasks.sources.gefs.fresh import FreshAnalysis
from tasks.sources.open_era5.source import OpenEra5
from tests.open_sources.conftest import OPEN, START
from tests.standins import gefs
from tests.worlds import snapshot

LACKING = [date(2023, 2, day) for day in range(2, 8)]


@pytest.fixture
def service(small, live, monkeypatch):
    """With ERA5 up to 1 February, all as the final data will be."""
    monkeypatch.setattr("tasks.sources.gefs.fresh.MAX_FILLED_DAYS", 20)
    monkeypatch.setattr("tasks.sources.gefs.fresh.OVERLAP_DAYS", 12)
    live.arco.excess = lambda day: 0.0
    settings, store = small(f'{OPEN}[drivers]\nspv = "default"')
    OpenEra5(settings, store).fill(quick=False)
    return settings, store


def test_the_days_up_to_the_issue_day_are_filled_less_the_mean_difference(service, live):
    assert FreshAnalysis(*service).top_up([START]) == []
    fresh, globe = read_fresh(service[1], START), live.arco.weather
    assert fresh["height"]["day"].tolist() == fresh["wind"]["day"].tolist() == LACKING
    expected = [globe.globe(day, LATITUDES, LONGITUDES) for day in LACKING]
    np.testing.assert_allclose(fresh["height"]["values"], expected, atol=0.1)
    rows = [(day - globe.first_day).days for day in LACKING]
    np.testing.assert_allclose(fresh["wind"]["values"], globe.world.wind()[rows], atol=0.1)
    assert last_archived_day(service[1]) == np.datetime64("2023-02-01")


def test_a_late_step_0_is_added_while_the_run_is_live_and_never_after(service, live, time):
    live.gefs.remove("gefs.2023020[67]")
    (fault,) = FreshAnalysis(*service).top_up([START])
    assert "step 0 of 2023-02-07" in fault

    def filled():
        return np.isfinite(read_fresh(service[1], START)["height"]["values"][:, 0, 0]).sum()

    assert filled() == 4
    live.gefs.recover()
    live.gefs.remove("gefs.20230207")
    FreshAnalysis(*service).top_up([START])
    assert filled() == 5
    live.gefs.recover()
    time.skip(days=1)
    assert FreshAnalysis(*service).top_up([START]) == [] and filled() == 5


def test_a_preview_while_gefs_is_away_freezes_no_gap(service, live, time, tmp_path):
    before = snapshot(tmp_path / "store")
    time.moment = service[0].schedule.deadline(START)
    live.gefs.remove(r"gefs.2023020[67]|reforecast")
    with topped_up_for_preview(*service, [START]) as view:
        assert np.isfinite(read_fresh(view, START)["height"]["values"][:, 0, 0]).sum() == 4
    assert snapshot(tmp_path / "store") == before
    live.gefs.recover()
    time.skip(days=1)
    assert FreshAnalysis(*service).top_up([START]) == []
    assert np.isfinite(read_fresh(service[1], START)["height"]["values"][:, 0, 0]).sum() == 6


def test_a_missed_start_gets_only_the_era5_of_its_issue_time(service, live, time):
    time.skip(days=10)
    OpenEra5(*service).top_up(())
    live.gefs.fail(503)
    with pytest.raises(ServiceError, match="Past starts wait"):
        FreshAnalysis(*service).top_up([START])
    assert read_fresh(service[1], START) is None
    live.gefs.recover()
    assert FreshAnalysis(*service).top_up([START, date(2019, 1, 7)]) == []
    assert read_fresh(service[1], START)["height"]["day"].tolist() == LACKING
    assert read_fresh(service[1], date(2019, 1, 7)) is None


def test_a_step_0_that_is_unlike_era5_is_not_used(service, monkeypatch):
    monkeypatch.setitem(gefs.STEP_0_EXCESS, "HGT", 40.0)
    (fault,) = FreshAnalysis(*service).top_up([START])
    assert "differs from ERA5's by 40" in fault
    assert np.isnan(read_fresh(service[1], START)["height"]["values"]).all()


def test_too_short_an_overlap_is_not_trusted(service, live):
    live.gefs.remove("gefs.2023012")
    (fault,) = FreshAnalysis(*service).top_up([START])
    assert "shares only 3 recent days" in fault


def test_a_start_that_was_tried_before_era5_arrived_is_still_filled(small, live):
    settings, store = small()
    FreshAnalysis(settings, store).top_up([START])
    OpenEra5(settings, store).fill(quick=True)
    assert FreshAnalysis(settings, store).top_up([START]) == []
    assert np.isfinite(read_fresh(store, START)["height"]["values"][-len(LACKING) :]).all()
