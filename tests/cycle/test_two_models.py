"""Two simulated models through the whole service: one of 42 days, and a weekly one of 35."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from flows.service import Service
from postproc.cases.inputs import Run
from tasks.archive.catalogue import KEY, Catalogue
from tasks.base.store.formats import edit_record
from tasks.bulletin.drafting import Forecaster
from tasks.reports.studies.runs import wanted_deliveries
from tasks.sources import read_local_sources
from tasks.verification.start_scores import StartScores
from tests.worlds import built_once, deploy, fill_and_train

WORLD = """
analysis.source = "simulated"
training.methods = ["regression", "ensemble", "calibrated_ensemble", "regression_all"]
[simulation]
first_day = 2016-07-01
last_day = 2025-01-20
first_forecast = 2024-12-01
reforecast_years = 7
members = 9
"""
FIRST = '[[ensemble]]\nsource = "simulated"\n'
WEEKLY = """[[ensemble]]
name = "weekly"
source = "simulated"
length_days = 35
weekdays = ["wednesday"]
reforecast_weekdays = ["wednesday"]
"""
MONDAY, THURSDAY = date(2025, 1, 13), date(2025, 1, 16)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    def build(folder):
        fill_and_train(deploy(folder, WORLD + FIRST + WEEKLY), date(2024, 6, 30))

    return built_once(tmp_path_factory, "two-models", build)


@pytest.fixture
def draft(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)

    def draft(start, tables=FIRST + WEEKLY, *, lacking=(), world=WORLD):
        service = deploy(tmp_path, world + tables)
        read_local_sources(service.settings, service.store)

        def remove(catalogue):
            catalogue.deliveries = [d for d in catalogue.deliveries if not d.name.endswith(lacking)]

        edit_record(service.store, KEY, Catalogue, remove)
        return Forecaster(service.settings, service.store, [start]).draft(start, preview=True)

    return draft


def numbers(bulletin):
    return [week.methods for week in bulletin.weeks]


@pytest.mark.parametrize(("start", "run"), [(MONDAY, "2025-01-08"), (THURSDAY, "2025-01-15")])
def test_each_model_gives_its_newest_due_run_and_serves_every_week(draft, start, run):
    drafted = draft(start)
    bulletin = drafted.bulletin
    assert not bulletin.degraded and not drafted.awaited
    first, second = bulletin.ensembles
    assert first == bulletin.ensemble and first.run_start == start
    assert (second.name, str(second.run_start), second.in_headline) == ("weekly", run, True)
    assert (second.method, second.calibrated_method) == (
        "ensemble_weekly",
        "calibrated_ensemble_weekly",
    )
    for methods in numbers(bulletin):
        assert methods[second.method] != methods[first.method]
        assert methods[second.calibrated_method] != methods[first.calibrated_method]


def test_reordering_the_tables_changes_no_number(draft):
    expected = numbers(draft(THURSDAY).bulletin)
    assert numbers(draft(THURSDAY, WEEKLY + FIRST).bulletin) == expected


def test_renaming_under_the_same_id_changes_only_what_readers_see(draft):
    expected = numbers(draft(THURSDAY).bulletin)
    bulletin = draft(THURSDAY, FIRST + WEEKLY.replace("name =", 'name = "ours"\nid =')).bulletin
    assert numbers(bulletin) == expected and not bulletin.degraded
    second = bulletin.ensembles[1]
    assert (second.id, second.name, second.in_headline) == ("weekly", "ours", True)
    assert bulletin.method_titles[second.method] == "Raw ensemble (ours)"
    # Its scores are kept under its id, and shown under its name.
    assert StartScores.of(bulletin, None).titles["weekly raw"] == "ours, raw"


def test_a_late_run_is_awaited_and_an_older_one_stands_in(draft):
    drafted = draft(THURSDAY, lacking=(": forecast of 2025-01-16",))
    assert drafted.awaited == ["the simulated ensemble"]
    assert drafted.bulletin.degraded == [
        f"There is no simulated ensemble forecast from {THURSDAY}, so that from {MONDAY} stands in."
    ]
    assert drafted.bulletin.ensemble.run_start == MONDAY


@pytest.mark.parametrize(("tables", "left"), [(FIRST, "simulated"), (WEEKLY, "weekly")])
def test_either_model_alone_still_feeds_the_joint_regression(draft, tables, left):
    bulletin = draft(THURSDAY, tables).bulletin
    (reason,) = bulletin.degraded
    assert "There is no" in reason and left not in reason
    assert [(e.name, e.in_headline) for e in bulletin.ensembles] == [(left, True)]
    assert "regression_all" in bulletin.week(3).methods


def test_a_model_added_with_no_reforecasts_gets_an_assumed_weight(draft):
    expected = draft(THURSDAY).bulletin.week(3)
    world = WORLD.replace("reforecast_years = 7", "reforecast_years = 0")
    bulletin = draft(THURSDAY, f'{FIRST}{WEEKLY}{FIRST}name = "new"', world=world).bulletin
    added, week = bulletin.ensembles[-1], bulletin.week(3)
    assert (added.name, added.bias_corrected, added.in_headline) == ("new", False, True)
    assert [e.weight_assumed for e in bulletin.ensembles] == [False, False, True]
    assert "ensemble_new" in week.methods and "ensemble_new" in bulletin.method_titles
    rest = 1 - week.weights.pop("ensemble_new")
    assert 0.9 <= rest < 0.97 and "new" in bulletin.trajectories.ensembles
    assert week.weights == pytest.approx(
        {n: rest * w for n, w in expected.weights.items()}, abs=1e-3
    )
    assert not bulletin.degraded
    assert any("new ensemble's weight is assumed" in note for note in bulletin.notes)


def test_a_study_reads_the_files_of_one_model_only(trained):
    service = Service.open(trained / "regimecast.toml")
    run = Run(np.datetime64("2025-01-15"), np.empty(0), "simulated", False, model="weekly")
    runs = [run, replace(run, start=np.datetime64(THURSDAY))]
    (wanted,) = wanted_deliveries(service.settings, service.store, runs)
    assert wanted.delivery.model == "weekly"
