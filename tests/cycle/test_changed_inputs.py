"""Inputs that change after a release was trained on them."""

import json
from datetime import date
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from flows.publication import issue_starts
from flows.verify import verify_flow
from postproc.errors import InputError
from tasks.base.store.objects import Damaged
from tasks.bulletin.published import read_index
from tasks.bulletin.publishing import publish
from tasks.bulletin.wording import NOT_AS_SCORED
from tasks.operation.audit import find_damage
from tasks.operation.retraining import note_training, training_owed, training_triggers
from tasks.releases.index import read_releases
from tasks.sources import read_local_sources
from tasks.verification.verify import verify
from tests.cycle.published import drafted, lose, public, verified_weeks
from tests.cycle.records import after, altered_heights
from tests.shared_data import shared
from tests.worlds import deploy, fill_and_train, real_settings

START, CUT_OFF = date(2010, 1, 4), date(2009, 6, 30)
QUICK = '[training]\nmethods = ["spv_climatology"]\n'


def with_files(folder, **files):
    service = deploy(folder, real_settings(**files) + QUICK)
    read_local_sources(service.settings, service.store)
    return service


def with_vortex(folder, change):
    table = pd.read_csv(shared("record/spv.csv"), index_col=0, parse_dates=True, comment="#")
    change(table).to_csv(folder / "spv.csv")
    return with_files(folder, spv="spv.csv")


def owed(service):
    return training_owed(service.settings, service.store)


@pytest.mark.parametrize("release", ["new", "without its inputs"])
def test_a_rewritten_driver_is_left_out_until_the_next_training(real_record, tmp_path, release):
    store = real_record.store
    if release != "new":
        store.delete(f"releases/{read_releases(store).current().id}/inputs.npz")
    service = with_vortex(tmp_path, lambda wind: 12 * wind + 25)
    bulletin = drafted(service, START)
    (reason,) = bulletin.degraded
    assert "(spv) have changed since the release was trained" in reason
    assert owed(service) == "the past values of drivers.spv have changed"
    assert bulletin.weeks == drafted(with_vortex(tmp_path, lambda w: w[:"2009-10"]), START).weeks


def test_a_training_takes_a_rewritten_driver_back_and_is_owed_once(real_record, tmp_path):
    service = with_vortex(tmp_path, lambda wind: 12 * wind + 25)
    note_training(service.store, training_triggers(service.settings, service.store))
    assert owed(service) is None  # as after a training that was rejected
    with patch.dict("tasks.releases.changes.WORDS", driver="{driver} is in other words now"):
        assert owed(service) is None
    fill_and_train(service, CUT_OFF)
    assert drafted(service, START).degraded == [] and owed(service) is None
    assert "spv" in owed(with_vortex(tmp_path, lambda wind: wind))


def test_routine_revisions_of_a_driver_pass(real_record, tmp_path):
    def revised(wind):
        wind.loc["2009-05":] += 0.4
        return wind.round(1)

    service = with_vortex(tmp_path, revised)
    assert drafted(service, START).degraded == [] and owed(service) is None


@pytest.mark.parametrize("older_rows", ["kept", "dropped"])
def test_a_driver_whose_newest_values_are_in_another_unit_is_left_out(
    real_record, tmp_path, older_rows
):
    def change_unit(table):
        table = table.copy() if older_rows == "kept" else table.loc["2009-12-01":].copy()
        table.loc["2009-12-01":] = 12 * table.loc["2009-12-01":] + 25
        return table

    bulletin = drafted(with_vortex(tmp_path, change_unit), START)
    (reason,) = bulletin.degraded
    assert "(spv)" in reason and "another unit" in reason and "spv" not in bulletin.drivers


def test_a_changed_delay_calls_for_a_training_that_is_not_compared(real_record, tmp_path, caplog):
    settings = real_settings().replace("[analysis]", "[analysis]\ndelay_days = 9")
    service = deploy(tmp_path, settings + QUICK)
    drafted(service, START)
    assert "delays have changed. Run `regimecast train`" in caplog.text
    assert owed(service) == "the sources' delays have changed"

    fill_and_train(service, CUT_OFF)
    assert "There is no comparison" in caplog.text and owed(service) is None


def test_a_release_scored_in_sample_proves_nothing_until_the_next_training(
    real_record, tmp_path, caplog
):
    store, proven = real_record.store, drafted(real_record, START)
    key = f"releases/{proven.provenance.release}/manifest.json"
    manifest = json.loads(store.read(key)) | {"format_version": 2}
    del manifest["skill_held_out"]
    store.write(key, json.dumps(manifest).encode())
    unproven = drafted(real_record, START)
    assert unproven.weeks == proven.weeks and unproven.degraded == []
    assert [s.skill for s in unproven.skill] == [s.skill for s in proven.skill]
    assert "may be chance" in unproven.outlook.trust
    assert "may be chance" not in proven.outlook.trust
    assert [b.trajectories.skill_horizon for b in (proven, unproven)] == [28, 7]
    assert owed(real_record) == "the test of skill has become stricter"

    service = deploy(tmp_path, real_settings() + QUICK)
    fill_and_train(service, CUT_OFF)
    assert "There is no comparison" in caplog.text and owed(service) is None


def test_a_swapped_analysis_is_declared_and_refitted(real_record, tmp_path, caplog):
    before, old = drafted(real_record, START), read_releases(real_record.store).current()
    higher = altered_heights(tmp_path / "higher.nc", lambda z: z.copy(data=z.values + 20 * 9.80665))
    service = with_files(tmp_path, z500=higher)
    biased = drafted(service, START)
    assert "analysis record has changed" in biased.degraded[0]
    assert biased.outlook.trust == NOT_AS_SCORED != before.outlook.trust
    assert owed(service) == "the analysis record has changed"

    caplog.clear()
    assert fill_and_train(service, CUT_OFF).definition != old.definition
    assert "The analysis record has changed" in caplog.text and owed(service) is None
    after_training = drafted(service, START)
    assert after_training.degraded == []
    assert after_training.state.probability == pytest.approx(before.state.probability, abs=0.01)


def test_changed_patterns_call_for_a_training_that_uses_them(real_record, tmp_path, caplog):
    old = read_releases(real_record.store).current()
    patterns = xr.load_dataset(shared("record/patterns.nc"))
    patterns.map(lambda p: p.copy(data=np.roll(p, 1, -1)) if p.ndim == 3 else p).to_netcdf(
        tmp_path / "patterns.nc"
    )
    service = with_files(tmp_path, patterns="patterns.nc")
    assert drafted(service, START).provenance.index_definition == old.definition
    assert "the regime patterns have changed. Run `regimecast train`" in caplog.text
    assert owed(service) == "the regime patterns have changed"
    assert fill_and_train(service, CUT_OFF).definition != old.definition and owed(service) is None


def test_training_until_an_earlier_day_says_what_serves_which_starts(
    real_record, tmp_path, offline_cli
):
    good = read_releases(with_files(tmp_path).store).current().id
    out = offline_cli("train", "--until", "1995-06-30").succeeded().out
    assert f"Starts from 2009-07-04 on are served by release {good}." in out
    assert "Starts from 1995-07-04 to 2009-07-03 are served by release 1995-06-30-" in out


def test_an_outcome_from_a_bad_analysis_is_corrected_and_dated(real_record, tmp_path):
    def week_3():
        return verified_weeks(tmp_path, START)[3]

    def bad_winter(z):
        winter = after("2010-01-10", z) & ~after("2010-02-20", z)
        return z.where(~winter, z.copy(data=np.roll(z.values, 365, axis=0)))

    publish(real_record.store, drafted(real_record, START), None)
    verify(real_record.settings, real_record.store, date.max)
    right = week_3()["observed"]
    real_record.store.delete(f"public/v1/bulletins/{START}/verification.json")
    service = with_files(tmp_path, z500=altered_heights(tmp_path / "bad.nc", bad_winter))
    verify(service.settings, service.store, date.max)
    wrong = week_3()
    with_files(tmp_path)
    assert verify_flow.fn(str(tmp_path / "regimecast.toml")) == [START]
    assert wrong["revised_at"] is None and week_3()["revised_at"]
    assert week_3()["observed"] == right != wrong["observed"]
    assert public(tmp_path, "index.json")["bulletins"][0]["revised_at"] == week_3()["revised_at"]
    assert verify(service.settings, service.store, date.max).starts == []


def test_a_start_far_past_all_data_goes_out_only_if_it_is_scheduled(real_record, offline_cli):
    far = date(2020, 1, 13)
    offline_cli("issue", "--preview", "--start", far).refused("over 31 days past", "2012")
    with pytest.raises(InputError, match="over 31 days past"):
        issue_starts(real_record, [far], named=True)
    assert not read_index(real_record.store).bulletins
    assert issue_starts(real_record, [far]).degraded


def test_a_damaged_release_is_named_and_a_training_restores_it(real_record, tmp_path):
    service = with_files(tmp_path)
    service.store.delete("releases/index.json")
    assert "releases/index.json" in find_damage(service.store)
    manifest = fill_and_train(service, CUT_OFF)
    for key in service.store.keys(f"releases/{manifest.id}/"):
        lose(service.store, key, "cut")
    assert (
        "run `regimecast train`" in find_damage(service.store)[f"releases/{manifest.id}/model.npz"]
    )
    assert "lost or damaged" in owed(service)
    with pytest.raises(Damaged, match="regimecast train"):
        drafted(service, START)
    assert fill_and_train(service, CUT_OFF) == manifest
    assert not find_damage(service.store) and drafted(service, START).degraded == []
