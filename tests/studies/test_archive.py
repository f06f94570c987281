"""The studies of an archive, and what a bulletin takes from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.cases.table import build_cases
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.activity import WEEK_LEADS
from postproc.regimes.warming import Warming
from postproc.studies.release_windows import learn_windows
from postproc.studies.winter_regimes import compare_assignments
from tasks.base.store.formats import encode_arrays
from tasks.bulletin.opportunity import driver_classes, ensemble_signal, open_windows
from tasks.reports.studies import interannual, runs
from tasks.reports.studies.archive import study_inputs, train_for_study
from tasks.reports.studies.choices import Season
from tasks.sources import read_local_sources
from tests.report_pages import opening, table_after
from tests.worlds import copy_of, deploy, real_settings, snapshot


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The real record just after `bootstrap`, with no release."""
    folder = tmp_path_factory.mktemp("real")
    service = deploy(folder, real_settings())
    read_local_sources(service.settings, service.store)
    return service, folder


@pytest.fixture(scope="module")
def world(small_world_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    service = copy_of(small_world_folder, folder)
    return service, folder / "regimecast.toml", study_inputs(service.settings, service.store)


@pytest.fixture(scope="module")
def training(world):
    return train_for_study(world[0].settings, world[2], ["ensemble"])


def case_of(world, training, day):
    return build_cases(world[2], np.array([day], dtype="datetime64[D]"), training.model.basis)


def test_windows_gives_the_real_records_greenland_base_rates(real, cli):
    before = snapshot(real[1])
    config = real[1] / "regimecast.toml"
    cli("study", "windows", "--protocol", "paper", "--out", "out", "--config", config).succeeded()
    table = pd.read_csv("out/windows.csv")
    assert len(table) == 12 * 3 * 7
    rates = table.query("week == 3 and regime == 'GL'").set_index("state")["base_rate"]
    assert list(rates.index) == ["inactive", *"12345678", "weak", "neutral", "strong"]
    expected = [0.12, 0.35, 0.16, 0.14, 0.05, 0.13, 0.17, 0.26, 0.23, 0.22, 0.17, 0.09]
    assert list(rates) == pytest.approx(expected, abs=0.04)
    assert snapshot(real[1]) == before

    top = opening("out/windows.html")
    assert "z500.nc" in top["Data"] and "Mockert" in top["Paper"] and top["Years"] == "1981 to 2012"
    assert f"in none of {table['base_rate_p'].count()} tests" in top["Conclusion"]
    for heading, score in (
        ("Evidence on base rates", "base_rate"),
        ("Evidence on the skill", "pss"),
    ):
        rows = table_after("out/windows.html", heading)
        smallest = table.nsmallest(len(rows), f"{score}_p")
        labels = smallest[["driver", "state", "week", "regime"]].astype(str).to_numpy().tolist()
        assert [row[:4] for row in rows] == labels
        assert [row[-1] == "not significant" for row in rows] == list(smallest[f"{score}_q"] > 0.1)


def test_sequential_assignment_is_more_persistent_at_the_same_frequencies(real):
    found = interannual.add_model(
        interannual.observed_winters(real[0].settings, real[0].store, 2, -1.5), []
    )
    table = compare_assignments(found.probability).set_index(["assignment", "regime"])
    change = table.loc["sequential"] - table.loc["hard"]
    assert (change["persistence"] > 0).all()
    assert table.loc[("sequential", "all"), "persistence_change_low"] > 0
    np.testing.assert_allclose(table.loc["sequential", "persistence_change"], change["persistence"])
    assert change["frequency"].abs().max() < 0.02
    assert "no `enso` driver" in found.gaps[0] and "Too few cases" in found.gaps[1]


def test_what_needs_an_ensemble_says_so(world):
    with pytest.raises(InputError, match="has 0 ensemble runs"):
        runs.require_runs(replace(world[2], runs=()), Season.WINTER)


def test_onsets_has_both_composites_for_each_method(world, cli):
    methods = ("--method", "ensemble", "--method", "markov")
    cli("study", "onsets", "--out", "out", "--config", world[1], *methods).succeeded()
    table = pd.read_csv("out/onsets.csv").query("regime == 'all'")
    days = table.groupby(["method", "composite"])["day"].agg(["min", "max"])
    assert days.loc["markov"].to_numpy().tolist() == [[-18, 18], [-7, 7]]
    assert days.loc["ensemble"].to_numpy().tolist() == [[-18, 18], [-15, 7]]
    assert set(table["data"]) == {"simulated"}
    peak = table.query("method == 'climatology' and composite == 'fixed-lead'")["observed"].max()
    assert f"peaks at {peak:.0%}" in opening("out/onsets.html")["Conclusion"]


@pytest.mark.slow
def test_interannual_has_the_models_part_where_there_are_reforecasts(world, cli):
    limits = ("--el-nino", "0.3", "--la-nina", "-0.3")
    cli("study", "interannual", "--out", "out", "--config", world[1], *limits).succeeded()
    totals = pd.read_csv("out/winters.csv").groupby(["source", "winter"])["frequency"].sum()
    np.testing.assert_allclose(totals, 1, atol=1e-6)
    assert totals.groupby("source").size().tolist() == [7, 7, 10]
    assert pd.read_csv("out/detection.csv")["detection"].between(0, 1).all()
    assert len(pd.read_csv("out/regressions.csv")) == 6 + 2 * 8
    top = opening("out/interannual.html")
    assert "of 6 regressions" in top["Conclusion"] and "Falkena" in top["Paper"]


def test_the_archives_maps_project_on_to_its_regime_hindcast(world):
    service, _, inputs = world
    chosen = runs.require_runs(inputs, Season.WINTER)[:12]
    parts = [
        runs.weekly_sums(service.settings, w)
        for w in runs.wanted_deliveries(service.settings, service.store, chosen)
    ]
    maps = runs.height_hindcast(service.store, chosen, parts)
    regimes = runs.regime_hindcast(inputs, chosen)
    for period, middle in (("week 3", 18), ("weeks 5-6", 35)):
        days = np.array([run.start for run in chosen]) + middle
        for name, pick in (("observed", {}), ("forecast", {"member": 4})):
            fields, index = (own[name].sel(period=period, **pick).values for own in (maps, regimes))
            projected = inputs.definition.unfiltered_index(
                inputs.definition.reduce(fields, days), days
            )
            # The norm and baseline of the middle day stand in for those of each day.
            np.testing.assert_allclose(projected, index, atol=0.1)


@pytest.mark.slow
def test_exchangeable_members_of_the_archive_gain_nothing(world, cli):
    cli("study", "weights", "--out", "out", "--config", world[1], "--stride", 5).succeeded()
    assert set(pd.read_csv("out/weights.csv")["verdict"]) == {"no gain"}
    assert "no proven gain" in opening("out/weights.html")["Conclusion"]


@pytest.mark.slow
def test_signal_of_the_archive_has_regimes_and_maps(world, cli):
    cli("study", "signal", "--out", "out", "--config", world[1], "--period", 1).succeeded()
    table = pd.read_csv("out/signal.csv")
    assert list(table["series"]) == list(REGIMES) and (table["skill_low"] > 0).all()
    assert "SIMULATED" in xr.load_dataset("out/signal.nc").attrs["title"]
    assert "skill is significant in 7 of 7 series" in opening("out/signal.html")["Conclusion"]


def test_a_planted_window_is_open_only_in_its_state_and_season(world, training):
    cases, outcomes = training.cases, training.outcomes.copy(deep=True)
    winter = cases["season"].values == 0
    weak = cases["spv"].values <= np.nanquantile(cases["spv"].values[winter], 1 / 3)
    planted_index = np.where(weak & winter, 3, -3)[:, None]
    outcomes["index"].loc[{"lead": slice(15, 21), "regime": "GL"}] = planted_index
    learned = learn_windows(replace(training, outcomes=outcomes))
    assert encode_arrays(learned) == encode_arrays(
        learn_windows(replace(training, outcomes=outcomes))
    )

    def planted(day, vortex):
        case = case_of(world, training, day).assign(spv=("start", [vortex]))
        found = open_windows(learned, case)
        assert open_windows({}, case) == []
        return [w for w in found if (w.driver, w.week, w.regime) == ("spv", 3, "GL")]

    (window,) = planted("2025-01-06", -3.0)
    assert (window.state, window.direction, window.evidence) == ("weak", "more", "strong")
    assert (window.base_rate, window.reference_rate, window.false_alarm_rate) == (1, 0, None)
    assert window.tested == "base_rate"
    case = case_of(world, training, "2025-01-06")
    weak_limit = driver_classes(learned, case)["spv"].limits[0]
    for vortex, state in ((weak_limit - 0.01, "weak"), (weak_limit + 0.01, "neutral")):
        assert driver_classes(learned, case.assign(spv=("start", [vortex])))["spv"].state == state
        assert len(planted("2025-01-06", vortex)) == (state == "weak")
    assert planted("2025-01-06", 3.0) == planted("2025-01-06", np.nan) == []
    assert planted("2024-07-08", -3.0) == []


def test_a_tight_ensemble_earns_no_confidence(world, training):
    case = case_of(world, training, "2025-01-06")
    steady = Warming.none()
    signals = ensemble_signal(case, steady)
    weekly = case["member_index"].values[0][:, WEEK_LEADS].mean(axis=(0, 2))
    assert [s.signal for s in signals] == pytest.approx(weekly.ravel(), abs=1e-4)
    tight = case.assign(member_index=case["member_index"] * 1e-3 + 0.2)
    assert {(s.noise, s.stands_out) for s in ensemble_signal(tight, steady)} == {
        (round(21**-0.5, 4), False)
    }
    assert ensemble_signal(case.assign(corrected=("run", [False])), steady) == []
    assert ensemble_signal(case_of(world, training, "2016-01-05"), steady) == []


def test_an_ensemble_that_shows_only_the_warming_has_no_signal(world, training):
    case = case_of(world, training, "2025-01-06")
    case = case.assign(member_index=case["member_index"] * 1e-3 + 0.5)
    warming = replace(Warming.none(), level=np.array(25.0), response=np.full((366, 7), 0.02))
    assert all(s.stands_out for s in ensemble_signal(case, Warming.none()))
    assert not any(s.stands_out for s in ensemble_signal(case, warming))
