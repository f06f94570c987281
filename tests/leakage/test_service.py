"""What the store gives a training or a back-test was known at the time."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from tasks.archive.fresh import write_fresh
from tasks.bulletin import hindcast as back_tests
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.hindcast_files import write_hindcast
from tasks.releases.definition import definition_for
from tasks.releases.index import read_releases
from tasks.releases.training import causal_inputs, choose_cut_off
from tests.leakage.record import day, noise
from tests.shared_data import shared
from tests.worlds import deploy, real_settings

START = date(2010, 1, 4)


def test_an_earlier_training_does_not_take_a_later_definition(real_record):
    definition, _ = definition_for(real_record.settings, real_record.store, day("1990-06-30"))
    assert str(definition.last_day) == "1990-06-30"


def test_a_training_ends_where_it_is_told_to(real_record):
    until = date(1990, 6, 30)
    assert str(choose_cut_off(real_record.settings, real_record.store, until)) == "1990-06-30"


def test_a_release_serves_no_start_whose_case_knows_less_than_it(real_record):
    releases = read_releases(real_record.store)
    assert releases.serving(date(2009, 7, 4)).cut_off == date(2009, 6, 30)
    with pytest.raises(InputError, match="trained on nothing after 2009-06-29"):
        releases.serving(date(2009, 7, 3))


def test_a_back_test_and_a_replay_lack_the_days_that_the_live_run_lacked(real_record):
    settings, store = real_record.settings, real_record.store
    grid = noise().definition.baseline.shape[1:]
    days = np.array([day("2009-12-30"), day("2009-12-31")])
    write_fresh(store, START, {"height": {"day": days, "values": np.full((2, *grid), np.nan)}})
    batches = back_tests.hindcast(settings, store, [START, date(2010, 1, 7)])
    assert [age for batch in batches for age in batch.cases["analysis_age"].values] == [2, 0]
    replay = Forecaster(settings, store, [START]).draft(START).bulletin
    assert replay.state.day == date(2009, 12, 29)


def test_a_walk_forward_trains_up_to_the_first_starts_last_analysis(real_record, monkeypatch):
    class Trained(Exception):
        pass

    def train_to(settings, inputs, cut_off):
        raise Trained(f"{inputs.definition.last_day} {cut_off}")

    monkeypatch.setattr(back_tests, "train_to", train_to)
    starts = [date(1990, 7, 2), date(1991, 1, 3)]
    with pytest.raises(Trained, match="1990-06-28 1990-06-28"):
        next(back_tests.walk_forward(real_record.settings, real_record.store, starts))


def test_known_at_is_later_where_the_release_uses_newer_inputs(real_record, tmp_path):
    # The release's cases have the analysis of start - 4, which now comes two days later.
    service = deploy(tmp_path, real_settings().replace("[analysis]", "[analysis]\ndelay_days = 6"))
    settings, store = service.settings, service.store
    files = tmp_path / "h.csv", tmp_path / "t.nc"
    write_hindcast(settings, store, back_tests.hindcast(settings, store, [START]), *files)
    assert set(pd.read_csv(files[0])["known_at"]) == {"2010-01-08T06:00:00Z"}
    assert xr.load_dataset(files[1])["known_at"] == np.datetime64("2010-01-08T06:00")
    replay = Forecaster(settings, store, [START]).draft(START).bulletin
    assert replay.known_at == datetime(2010, 1, 8, 6, tzinfo=UTC)


def test_romi_is_never_used_before_the_days_that_it_is_made_from(real_record, tmp_path):
    romi = f'"{shared("drivers/romi.cpcolr.1x.txt")}"'
    service = deploy(tmp_path, real_settings().replace(romi, f"{{file = {romi}, delay_days = 3}}"))
    with pytest.raises(InputError, match=r"drivers\.mjo\.delay_days = 3 is too short"):
        causal_inputs(service.settings, service.store, noise().definition)
