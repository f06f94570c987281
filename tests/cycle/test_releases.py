from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from postproc.calendar import season
from postproc.errors import InputError, ServiceError
from postproc.model.promotion import skill_fault, trial_fault
from tasks.archive.loading import load_inputs
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.releases import training
from tasks.releases.index import read_releases
from tasks.releases.out_of_fold import load_out_of_fold
from tasks.releases.stored import load_errors, load_release
from tasks.sources import read_local_sources
from tests.cycle.published import drafted, public
from tests.shared_data import shared
from tests.worlds import deploy, fill_and_train, real_settings, snapshot

QUICK = '[training]\nmethods = ["regression"]\n'
LATER = date(2011, 6, 30)


def test_retraining_keeps_the_definition_and_each_start_gets_its_release(
    offline_cli, real_record, tmp_path
):
    first = read_releases(real_record.store).current()
    service = deploy(tmp_path, real_settings() + QUICK)
    second = fill_and_train(service, LATER)
    assert second.definition == first.definition

    def serving(start):
        return drafted(service, start).provenance.release

    assert [serving(date(2011, 7, day)) for day in (3, 4)] == [first.id, second.id]
    before = snapshot(tmp_path)
    assert fill_and_train(service, LATER) == second
    assert snapshot(tmp_path) == before

    assert first.id in offline_cli("releases", "rollback").succeeded().out
    assert serving(date(2011, 7, 4)) == first.id
    newer, older = offline_cli("releases", "list").succeeded().out.splitlines()
    assert "rolled back" in newer
    assert older.endswith("current")
    offline_cli("releases", "rollback", second.id).succeeded()
    assert serving(date(2011, 7, 4)) == second.id


def test_a_release_that_is_worse_is_kept_and_not_promoted(real_record, tmp_path, monkeypatch):
    first, honest = read_releases(real_record.store).current(), training.headline_errors

    def spoilt(trained):
        errors = honest(trained)
        return errors | {"blend": 1.1 * errors["blend"]}

    monkeypatch.setattr(training, "headline_errors", spoilt)
    with pytest.raises(ServiceError, match="against climatology"):
        fill_and_train(
            deploy(tmp_path, real_settings() + '[training]\nmethods = ["markov"]'), LATER
        )
    index = read_releases(real_record.store)
    assert (index.current(), index.releases[-1].status) == (first, "rejected")


def test_a_release_keeps_the_out_of_fold_forecasts_that_it_was_judged_on(real_record):
    store, release = real_record.store, read_releases(real_record.store).current().id
    shares = load_out_of_fold(store, release).sel(quantity="share_active", week=3)
    errors = load_errors(store, release)
    for stored, method in (("forecast", "blend"), ("climatology", "climatology")):
        squared = ((shares[stored] - shares["observed"]) ** 2).mean("regime")
        np.testing.assert_allclose(squared, errors[method], atol=1e-6)
    store.delete(f"releases/{release}/out_of_fold.npz")
    assert load_out_of_fold(store, release) is None


def test_releases_are_compared_over_their_common_starts():
    starts = np.arange("1990-01-01", "2010-01-01", 7, dtype="datetime64[D]")
    usual = np.random.default_rng(0).uniform(0.05, 0.15, len(starts))
    errors = {"start": starts, "climatology": usual, "blend": 0.99 * usual}
    assert "current release" in skill_fault(
        errors, {"start": starts[:600], "blend": 0.95 * usual[:600]}
    )
    assert skill_fault(errors, {"start": starts[:600], "blend": 0.99 * usual[:600]}) is None


def test_a_loss_in_winter_is_not_diluted_by_summer():
    starts = np.arange("1990-01-01", "2010-01-01", 7, dtype="datetime64[D]")
    usual = np.random.default_rng(0).uniform(0.05, 0.15, len(starts))
    current = {"start": starts, "blend": usual * np.where(season(starts) == 0, 0.99, 1)}
    errors = {"start": starts, "climatology": usual, "blend": usual}
    assert "in winter" in skill_fault(errors, current)


def test_methods_that_were_asked_for_and_cannot_be_had_are_named(real_record, tmp_path):
    service = deploy(tmp_path, f'{real_settings()}[training]\nmethods = ["qbo_climatology"]')
    manifest = training.Candidate(service.settings, service.store, None).train()[0].manifest
    assert manifest.left_out == {"qbo_climatology": "it needs qbo"}
    assert deploy(tmp_path, '[training]\nmethods = ["blend"]').settings.training.methods is None


def test_a_broken_model_fails_its_trial_forecast(real_record):
    release = load_release(real_record.store, read_releases(real_record.store).current().id)
    model, inputs = (
        release.model,
        load_inputs(real_record.settings, real_record.store, release.definition),
    )
    assert trial_fault(model, inputs) is None
    maps = {name: np.nan * values for name, values in model.calibration["blend"].items()}
    assert "missing" in trial_fault(
        replace(model, calibration=model.calibration | {"blend": maps}), inputs
    )


def test_a_release_refuses_another_mjo_index_and_none_is_trained_on_omi(real_record, tmp_path):
    service = deploy(tmp_path, real_settings(mjo=shared("drivers/omi.era5.1x.webpage.4023.txt")))
    with pytest.raises(InputError, match="trained with 'romi'"):
        drafted(service, date(2010, 1, 4))
    with pytest.raises(InputError, match="later days"):
        fill_and_train(service, LATER)


@pytest.mark.slow
def test_train_and_then_issue_work_on_each_day_of_the_week(cli, tmp_path, monkeypatch):
    service = deploy(
        tmp_path,
        '[analysis]\nsource = "simulated"\n[ensemble]\nsource = "none"\n'
        '[simulation]\nfirst_day = 2016-09-01\n[training]\nmethods = ["climatology"]\n',
    )
    monday = datetime(2025, 1, 6, 9, tzinfo=UTC)
    for days, start in enumerate(["02", "02", "06", "06", "06", "09", "09"]):
        monkeypatch.setattr(clock, "now", lambda days=days: monday + timedelta(days))
        if not days:
            cli("bootstrap").succeeded()
        cli("train").succeeded()
        cli("issue").succeeded()
        latest = public(tmp_path, "latest.json")
        assert (latest["start"], latest["degraded"]) == (f"2025-01-{start}", [])
        read_local_sources(service.settings, service.store)
        assert newest_start(service.settings, service.store) == date(2025, 1, int(start))
    assert latest["kind"] == "simulated"
    assert latest["regimes"]["fitted"]
