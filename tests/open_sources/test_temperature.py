"""GEFS's 2 m temperature for an impact series."""

from datetime import date

import numpy as np
import pytest

from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.sources.filling import describe_plan
from tasks.sources.gefs.temperature import GefsTemperature
from tests.open_sources.conftest import START
from tests.standins.gefs import TEMPERATURE
from tests.worlds import deploy

SETTINGS = """
[[impacts]]
name = "Heat"
file = "heat.csv"
[[impacts.ensemble]]
source = "gefs"
variable = "temperature"
at = {}
"""
RUN = date(2023, 2, 7)  # due 29 hours later, just before the issue 54 hours after START


@pytest.fixture
def source(live, small, time):
    live.gefs.wanted = live.gefs_reforecasts.wanted = TEMPERATURE
    time.moment = time.moment.replace(day=8, hour=6)

    def opened(at="[[54, 0]]"):
        return GefsTemperature(*small(SETTINGS.format(at), first_year=2019, gefs_members=2))

    return opened


def known(source):
    ensembles = SeriesEnsembles(source.settings, source.store)
    return ensembles.known_at(source.settings.impacts[0], START)[0]


def test_the_plan_for_twenty_years_is_under_12_gb_and_contacts_nobody(tmp_path, time):
    service = deploy(tmp_path, SETTINGS.format("[[54, 0]]"))
    plan = describe_plan(GefsTemperature(service.settings, service.store).plan(quick=False))
    assert "261 run(s)" in plan and plan.endswith("Total: 10.5 GB")


def test_it_resumes_and_a_new_point_needs_no_download(live, source, monkeypatch):
    monkeypatch.setattr("tasks.sources.gefs.temperature.REFORECAST_STRIDE", 26)
    live.gefs_reforecasts.fail(503, "/201901|/201902|/201903|/201904|/201905|/201906")
    assert len(source().fill(quick=False)) == 1 and not source().is_filled(quick=False)
    live.gefs_reforecasts.recover()
    live.gefs_reforecasts.requests.clear()
    assert source().fill(quick=False) == [] and source().plan(quick=False) == []
    assert len({key.split("/")[3] for key, _ in live.gefs_reforecasts.requests}) == 1

    asked = len(live.gefs.requests)
    moved = source("[[51, -3, 3], [60, 9, 1]]")
    assert moved.top_up([START]) == [] and len(live.gefs.requests) == asked
    runs = known(moved).values
    assert runs["is_reforecast"].values.tolist() == [True, True, False]
    assert str(runs["due"].values[-1]).startswith("2023-02-08T05:00")
    for row, lead in ((0, 10), (0, 11), (2, 35)):
        start = runs["start"].values[row].astype("datetime64[D]").item()
        field = live.gefs.temperature(start, 1, lead, np.array([51, 60]), np.array([357, 9]))
        assert runs[row, 1, lead] == pytest.approx(0.75 * field[0, 0] + 0.25 * field[1, 1], abs=0.1)


def test_a_stale_index_is_got_round_and_an_absent_run_is_only_a_note(live, source):
    live.gefs.remove("gefs.20230207")
    assert "could not be had" in source().top_up([START])[0]
    assert "no run that is due" in known(source()).note
    live.gefs.recover()
    live.gefs.remove(r"gep01.*f240\.idx")
    assert source().top_up([START]) == []
    assert known(source()).values.sel(start=str(RUN)).notnull().all()
