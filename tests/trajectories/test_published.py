"""Trajectories and their views in the store, counted again from the published files."""

import json
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.names import REGIMES
from tasks.base import clock
from tasks.base.store.formats import encode_arrays, require_arrays
from tasks.bulletin.drafting import Drafter, Forecaster
from tasks.bulletin.published import bulletin_key, read_index, read_trajectories, read_verification
from tasks.bulletin.publishing import publish
from tasks.releases.index import read_releases
from tasks.verification import observations
from tasks.verification.verify import verify
from tests.trajectories.example import LAST_ANALYSIS, STARTS, classic_agreement, draft, issue
from tests.worlds import copy_of, snapshot

AUTUMN, DECEMBER, JANUARY = STARTS


def published(folder, start, name="bulletin.json"):
    return json.loads((folder / "store" / bulletin_key(start, name)).read_text())


def paths(folder, start):
    return xr.load_dataset(folder / "store" / bulletin_key(start, "trajectories.nc"))["index"]


def observed(folder):
    return pd.read_csv(folder / "store/public/v1/observed.csv", index_col="day")


def between(index, part):
    return index.swap_dims(lead="day").sel(day=slice(part["first_day"], part["last_day"]))


def has_spell(active, days):
    return any(value and len(list(run)) >= days for value, run in groupby(active))


def test_every_view_can_be_counted_from_the_file(winter_folder):
    bulletin, index = published(winter_folder, JANUARY), paths(winter_folder, JANUARY)
    assert index.sizes == {"member": 1000, "lead": 63, "regime": 7}
    assert index["lead"].dtype.kind == "i" and index["regime"].values.tolist() == list(REGIMES)
    assert len(np.unique(index.sel(lead=[20, 40, 60]).values, axis=0)) == 1000
    assert (winter_folder / "store" / bulletin_key(JANUARY, "trajectories.nc")).stat().st_size < 1e6

    assert [day["day"] for day in bulletin["days"]][::45] == ["2010-01-05", "2010-02-19"]
    for lead, day in enumerate(bulletin["days"], start=1):
        values = index.values[:, lead]
        assert list(day["active"].values()) == pytest.approx((values > 1).mean(axis=0))
        assert day["leading"]["none"] == pytest.approx((values <= 1).all(axis=1).mean())
        assert [sum(day[view].values()) for view in ("leading", "four")] == pytest.approx([1, 1])
    for period in bulletin["periods"]:
        shares = (between(index, period) > 1).mean(["member", "day"])
        assert list(period["share_active"].values()) == pytest.approx(shares.values)
    assert [spell["regimes"] for spell in bulletin["spells"]] == [["GL"], ["EuBL", "ScBL"]]
    for spell in bulletin["spells"]:
        active = (between(index, spell).sel(regime=spell["regimes"]) > 1).any("regime").values
        assert active.shape == (1000, 30)
        assert spell["probability"] == pytest.approx(np.mean([has_spell(m, 5) for m in active]))


@pytest.mark.parametrize("start", STARTS)
def test_the_days_agree_with_the_headline_and_with_its_climatology(winter_folder, start):
    bulletin = published(winter_folder, start)
    for week in bulletin["weeks"]:
        days = [d for d in bulletin["days"] if week["first_day"] <= d["day"] <= week["last_day"]]
        for method, parts in {
            "blend": days,
            "climatology": [d["climatology"] for d in days],
        }.items():
            shares = pd.DataFrame([part["active"] for part in parts]).mean().to_dict()
            assert shares == pytest.approx(week["methods"][method]["share_active"], abs=0.002)


def test_paths_begin_in_todays_weather_and_end_in_climatology(winter_folder):
    bulletin, index = published(winter_folder, JANUARY), paths(winter_folder, JANUARY)
    # The observed index on that day was 3.2 for GL and -3.1 for ZO.
    first = index.sel(lead=0).mean("member")
    assert first.sel(regime="GL") > 1.5 and first.sel(regime="ZO") < -1.5
    assert bulletin["spells"][0]["probability"] > bulletin["spells"][0]["climatology"] + 0.1
    last_week = [period for period in bulletin["periods"] if period["kind"] == "week"][-1]
    assert last_week["share_active"] == pytest.approx(last_week["climatology"], abs=0.003)

    assert bulletin["trajectories"]["skill_horizon"] == 28
    # The horizon is 1 February: one day of that month, and of the week that begins on it.
    forecast = [p["period"] for p in bulletin["periods"] if p["basis"] == "forecast"]
    assert forecast == ["2010-W02", "2010-W03", "2010-W04", "rest-of-2010-01"]


def test_late_leads_have_the_records_skewness_and_correlations(winter_folder):
    record = observed(winter_folder)[list(REGIMES)][:"2009-06-30"]
    record = record[pd.to_datetime(record.index).month.isin([12, 1, 2])]
    members = paths(winter_folder, DECEMBER).sel(lead=32).to_pandas()
    np.testing.assert_allclose(members.corr(), record.corr(), atol=0.06)
    np.testing.assert_allclose(members.skew(), record.skew(), atol=0.12)
    assert record.skew().abs().max() > 0.3


def test_the_classic_regimes_are_published_for_winter_days(winter_folder):
    days = published(winter_folder, AUTUMN)["days"]
    assert next(day["day"] for day in days if day["four"]) == "2009-11-01"
    assert published(winter_folder, JANUARY)["days"][0]["four"]["NAO-"] > 0.8


def test_the_classic_regimes_agree_with_an_independent_clustering(real_record):
    forecaster = Forecaster(real_record.settings, real_record.store, [JANUARY])
    classifier = forecaster.draft(JANUARY, preview=True).trajectories.classifier
    assert 0.7 < classic_agreement(classifier, forecaster.load(JANUARY)[1].index) < 0.88


def test_a_replay_gives_the_same_file(winter, real_record_folder, tmp_path):
    again = copy_of(real_record_folder, tmp_path / "again")
    issue(again, [JANUARY])
    key = bulletin_key(JANUARY, "trajectories.nc")
    assert again.store.read(key) == winter.store.read(key)


def test_a_worker_that_loses_the_race_cannot_supply_the_trajectories(real_record, monkeypatch):
    winner, other = draft(real_record, JANUARY), draft(real_record, DECEMBER)
    store, later = real_record.store, winner.bulletin.issued_at + timedelta(seconds=1)
    with monkeypatch.context() as killed:
        killed.setattr("tasks.bulletin.publishing.point_to", lambda *_: None)
        assert publish(store, winner.bulletin, winner.members)
    assert not publish(
        store, winner.bulletin.model_copy(update={"issued_at": later}), other.members
    )
    np.testing.assert_array_equal(
        read_trajectories(store, JANUARY)["index"], winner.trajectories.forecast
    )
    assert not any(store.read(key) for key in store.keys("members/") if key.endswith(".nc"))


def test_a_release_without_a_path_model_leaves_out_only_what_needs_a_fit(real_record):
    store, before = real_record.store, draft(real_record, JANUARY).bulletin
    key = f"releases/{read_releases(store).current().id}/model.npz"
    arrays = require_arrays(store, key)
    store.write(key, encode_arrays({n: a for n, a in arrays.items() if "/paths/" not in n}))
    after = draft(real_record, JANUARY).bulletin
    assert after.periods == before.periods and not after.degraded
    assert after.trajectories.four_regimes is None and not any(day.four for day in after.days)
    assert "four classic regimes are left out" in after.notes[-1]


def test_a_record_with_too_many_gaps_gives_a_bulletin_without_trajectories(real_record):
    store = real_record.store
    release, inputs = Forecaster(real_record.settings, store, [JANUARY]).load(JANUARY)
    gappy = inputs.without(lambda days: days.astype(int) % 90 < 3)
    untrained = replace(
        release, extras={n: a for n, a in release.extras.items() if "paths/" not in n}
    )
    drafted = Drafter(real_record.settings, store, untrained, gappy).draft(JANUARY)
    assert "too many gaps" in drafted.bulletin.notes[-1] and not drafted.bulletin.days
    publish(store, drafted.bulletin, drafted.members)
    assert verify(real_record.settings, store, date(2010, 6, 1)).starts == [JANUARY]
    assert read_trajectories(store, JANUARY) is None and not read_verification(store, JANUARY).days


def test_outcomes_are_the_views_of_the_observed_index(winter_folder):
    record = observed(winter_folder)
    assert list(record) == [*REGIMES, "index_definition", "preliminary"]
    assert record.index[-1] == str(LAST_ANALYSIS - timedelta(10))
    reference = [-0.05, -3.14, 0.36, 1.82, -1.51, -0.29, 3.23]
    assert record.loc["2010-01-04", list(REGIMES)].tolist() == pytest.approx(
        reference, rel=0.1, abs=0.1
    )

    active = record[list(REGIMES)] > 1
    bulletin = published(winter_folder, DECEMBER)
    outcomes = published(winter_folder, DECEMBER, "verification.json")
    assert [day["day"] for day in outcomes["days"]][::42] == ["2009-12-15", "2010-01-26"]
    for day, forecast in zip(outcomes["days"], bulletin["days"], strict=False):
        assert day["active"] == active.loc[day["day"]].to_dict()
        assert day["leading"]["none"] == (not any(day["active"].values()))
        errors = (pd.Series(forecast["active"]) - active.loc[day["day"]]) ** 2
        assert day["scores"]["forecast"] == pytest.approx(errors.mean())
    assert {day["four"]["NAO-"] for day in outcomes["days"][5:25]} == {1}
    known = {p["period"] for p in bulletin["periods"] if p["last_day"] <= record.index[-1]}
    assert {period["period"] for period in outcomes["periods"]} == known
    for period in outcomes["periods"]:
        shares = active[period["first_day"] : period["last_day"]].mean().to_dict()
        assert period["share_active"] == pytest.approx(shares)
    blocking = has_spell(active["2009-12-15":"2010-01-13"][["EuBL", "ScBL"]].any(axis=1), 5)
    happened = {spell["name"]: spell["happened"] for spell in outcomes["spells"]}
    assert happened == {"Greenland blocking": True, "European or Scandinavian blocking": blocking}


def test_verification_grows_and_never_shrinks(winter, tmp_path, monkeypatch):
    store, public = winter.store, tmp_path / "store" / "public"
    files, before = snapshot(public), read_verification(store, JANUARY)
    assert (len(before.days), before.spells) == (22, [])
    assert not any(
        verify(winter.settings, store, day).starts for day in (LAST_ANALYSIS, date(2010, 1, 30))
    )
    assert snapshot(public) == files

    later = clock.now() + timedelta(1)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert verify(winter.settings, store, date(2010, 6, 1), recheck=False).starts == [
        DECEMBER,
        JANUARY,
    ]
    after = read_verification(store, JANUARY)
    assert (len(after.observed), len(after.days), len(after.spells)) == (63, 46, 2)
    assert (
        after.days[:22] == before.days and after.days[22].verified_at > before.days[0].verified_at
    )
    assert read_index(store).bulletins[0].final_through == JANUARY + timedelta(62)


def test_outcomes_follow_a_preliminary_analysis_that_is_corrected(winter, monkeypatch):
    store, load = winter.store, observations.load_analysis

    def preliminary_and_wrong(*arguments):
        inputs = load(*arguments)
        recent = inputs.days >= np.datetime64("2010-02-01")
        analysis = np.where(recent[:, None], -inputs.analysis, inputs.analysis)
        return replace(inputs, analysis=analysis, preliminary=recent)

    store.delete(bulletin_key(JANUARY, "verification.json"))
    with monkeypatch.context() as patch:
        patch.setattr(observations, "load_analysis", preliminary_and_wrong)
        verify(winter.settings, store, date(2010, 6, 1))
    first = read_verification(store, JANUARY)
    assert next(day.day for day in first.days if day.preliminary) == date(2010, 1, 22)
    assert first.periods[-1].preliminary and first.spells[0].preliminary

    assert JANUARY in verify(winter.settings, store, date(2010, 6, 1), recheck=False).starts
    final = read_verification(store, JANUARY)
    assert not any(outcome.preliminary for outcome in (*final.days, *final.periods, *final.spells))
    assert final.days[0] == first.days[0]
    assert final.days[-1].revised_at and final.days[-1].active != first.days[-1].active
