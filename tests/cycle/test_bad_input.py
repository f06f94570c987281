"""Bad input gets exit status 2 and one message, and leaves the store as it was."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from benchmarks.grib import any_definition
from postproc.calendar import season
from postproc.cases.inputs import VORTEX
from postproc.methods.base import Options
from postproc.model.training import train
from tasks.archive.analyses import archived_years
from tasks.archive.loading import load_analysis, load_inputs
from tasks.bulletin.drafting import Drafter, Forecaster
from tasks.bulletin.publishing import publish
from tasks.sources import read_local_sources
from tasks.verification.verify import verify
from tests.cycle.published import drafted, verified_weeks
from tests.cycle.records import after, altered_heights
from tests.worlds import deploy, real_settings, snapshot

START = date(2010, 1, 4)


def first_year(z):
    return z.sel(valid_time="1982")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda z: first_year(z).isel(longitude=slice(10, None)), "box"),
        (lambda z: first_year(z).copy(data=first_year(z).values / 2), "500 hPa"),
    ],
)
def test_a_wrong_field(cli, real_record, tmp_path, change, words):
    deploy(tmp_path, real_settings(z500=altered_heights(tmp_path / "bad.nc", change)))
    before = snapshot(tmp_path / "store")
    cli("bootstrap").refused("bad.nc", words)
    cli("issue", "--start", START).refused("bad.nc", words)
    assert snapshot(tmp_path / "store") == before


@pytest.mark.parametrize("name", ["z500", "patterns", "mjo", "spv"])
@pytest.mark.parametrize("content", [None, b"", b"\x89HDF\r\n\x1a\n" + bytes(range(200))])
def test_a_missing_or_unreadable_file(cli, tmp_path, name, content):
    if content is not None:
        (tmp_path / "given").write_bytes(content)
    deploy(tmp_path, real_settings(**{name: "given"}))
    cli("bootstrap").refused("given")
    assert not snapshot(tmp_path / "store")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[analysis]\nsorce = "files"', ("analysis.sorce", "analysis.source")),
        ('[analysis]\nsource = "file"', ("analysis.source", "'files'")),
        ('[training]\nmethods = ["netwrk"]', ("training.methods", "netwrk")),
        ("store = store", ("regimecast.toml", "TOML")),
        ('[analysis]\nsource = "simulated"', ("cannot be mixed",)),
    ],
)
def test_a_misspelt_setting(offline_cli, tmp_path, text, words):
    (tmp_path / "regimecast.toml").write_text(text)
    offline_cli("train").refused(*words)


def test_paths_are_relative_to_the_settings_and_variables_override_them(tmp_path, monkeypatch):
    assert deploy(tmp_path / "a", 'store = "here"').settings.store == str(tmp_path / "a/here")
    monkeypatch.setenv("REGIMECAST_STORE", str(tmp_path / "there"))
    assert deploy(tmp_path / "a", 'store = "here"').settings.store == str(tmp_path / "there")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train --until 1988-06-30", "8 years"),
        ("issue --start 2009-07-02", "train --until 2009-06-28"),
        ("issue --start 2009-06-01 --through 2009-08-01", "train --until"),
        ("hindcast --from 2009-01-01 --through 2010-01-01 --out h.csv", "train --until"),
        ("hindcast --from 2011-01-01 --through 2010-01-01 --out h.csv", "before"),
        ("hindcast --from 2010-01-01 --through 2010-02-01 --out store", "folder"),
        (f"issue --start {date.today() + timedelta(2)}", "future"),
        ("issue --start 2010-01-04 --through 2190-01-01", "future"),
        ("issue --start 04/01/2010", "2010-01-04"),
        ("issue --through 2010-01-04", "--start"),
        ("--config nowhere.toml verify", "nowhere.toml"),
        ("verify --config nowhere.toml", "nowhere.toml"),
        ("evaluate --out e --methods nothing", "nothing"),
        ("releases rollback", "no earlier release"),
        ("demo --dir .", "other settings"),
    ],
)
def test_a_request_that_cannot_be_met(cli, real_record, tmp_path, command, words):
    before = snapshot(tmp_path)
    cli(*command.split()).refused(words)
    assert snapshot(tmp_path) == before


def test_a_week_that_needs_a_missing_day_stays_unverified(real_record, tmp_path):
    def two_years(z):
        return z.sel(valid_time=slice("2009", "2010"))

    def gap(z):
        z = two_years(z)
        return z.where(~after("2010-02-04", z) | after("2010-02-05", z))

    service = deploy(tmp_path, real_settings(z500=altered_heights(tmp_path / "z.nc", two_years)))
    read_local_sources(service.settings, service.store)
    # A new version of the archived file, with the day blanked.
    altered_heights(tmp_path / "z.nc", gap)
    read_local_sources(service.settings, service.store)
    publish(service.store, drafted(service, START), None)
    verify(service.settings, service.store, date.max)
    assert list(verified_weeks(tmp_path, START)) == [2, 3]
    assert "missing on 1 of" in drafted(service, date(2010, 2, 15)).degraded[0]


def heights_of(service, year):
    (held,) = (y for y in archived_years(service.store, "height") if str(year) in str(y["day"][:1]))
    return held["values"]


def test_going_back_to_an_earlier_file_brings_back_its_heights(tmp_path):
    files = [
        altered_heights(tmp_path / f"{shift}.nc", lambda z, shift=shift: first_year(z) + shift)
        for shift in (0, 98)
    ]
    means = []
    for path in (*files, files[0]):
        service = deploy(tmp_path, real_settings(z500=path))
        read_local_sources(service.settings, service.store)
        means.append(heights_of(service, 1982).mean())
    assert means == pytest.approx([means[0], means[0] + 10, means[0]], abs=0.05)
    before = snapshot(tmp_path / "store")
    read_local_sources(service.settings, service.store)
    assert snapshot(tmp_path / "store") == before


def test_days_blanked_in_a_revised_file_are_withdrawn(tmp_path):
    def blanked(z):
        z = z.sel(valid_time=slice("1982", "1984"))
        return z.where((z["valid_time"].dt.year != 1983) & ~after("1984-11-30", z))

    service = deploy(tmp_path, real_settings(z500=tmp_path / "z.nc"))
    for change in (lambda z: z.sel(valid_time=slice("1982", "1984")), blanked):
        altered_heights(tmp_path / "z.nc", change)
        read_local_sources(service.settings, service.store)
    assert [len(year["day"]) for year in archived_years(service.store, "height")] == [365, 0, 335]
    analysis = load_analysis(service.store, any_definition()).analysis
    assert np.isfinite(analysis).all(axis=1).sum() == 700


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (lambda: real_settings(z500="gone.nc"), "gone.nc"),
        (lambda: f'{real_settings()}[training]\ndevice = "xpu:9"', "training.device"),
    ],
)
def test_train_refuses_what_it_cannot_use(cli, real_record, tmp_path, settings, words):
    deploy(tmp_path, settings())
    before = snapshot(tmp_path / "store")
    cli("train").refused(words)
    assert snapshot(tmp_path / "store") == before


def test_an_old_gap_that_spoils_a_long_mean_is_declared(real_record):
    release, inputs = Forecaster(real_record.settings, real_record.store, [START]).load(START)
    gap = (inputs.days >= np.datetime64("2009-10-20")) & (inputs.days < np.datetime64("2009-12-15"))
    inputs = replace(inputs, analysis=np.where(gap[:, None], np.nan, inputs.analysis))
    (reason,) = (
        Drafter(real_record.settings, real_record.store, release, inputs)
        .draft(START)
        .bulletin.degraded
    )
    assert "over half of its last 90 days" in reason


def test_a_season_that_the_training_lacked_has_an_assumed_weight(small_world):
    release = Forecaster(small_world.settings, small_world.store, [date(2024, 12, 2)]).load(
        date(2024, 12, 2)
    )[0]
    inputs = load_inputs(small_world.settings, small_world.store, release.definition)
    winter = tuple(run for run in inputs.runs if season(run.start) == 0)
    options = Options(methods=("ensemble",))
    model = train(replace(inputs, runs=winter), release.model.basis.cut_off, options).model
    # Days from those reforecasts, and yet in another season.
    start = date(2024, 10, 31)
    bulletin = (
        Drafter(small_world.settings, small_world.store, replace(release, model=model), inputs)
        .draft(start)
        .bulletin
    )
    assert bulletin.ensemble.in_headline and bulletin.ensemble.weight_assumed
    assert not bulletin.degraded and "is assumed" in bulletin.outlook.trust


def test_an_ensemble_without_its_wind_is_awaited_and_then_declared(small_world):
    start = date(2024, 12, 2)
    release, inputs = Forecaster(small_world.settings, small_world.store, [start]).load(start)
    whole = Drafter(small_world.settings, small_world.store, release, inputs).draft(start)
    assert (whole.awaited, whole.bulletin.degraded) == ([], [])
    runs = tuple(replace(run, values=run.values.copy()) for run in inputs.runs)
    for run in runs:
        if not run.reforecast:
            run.values[..., VORTEX] = float("nan")
    draft = Drafter(
        small_world.settings, small_world.store, release, replace(inputs, runs=runs)
    ).draft(start)
    assert draft.awaited == ["the ensemble's wind"]
    (reason,) = draft.bulletin.degraded
    assert "polar vortex" in reason


def test_a_stale_analysis_leaves_out_the_methods_that_need_it(real_record):
    late, very_late = (drafted(real_record, date(2013, 1, day)) for day in (14, 17))
    assert "10 days earlier" in late.degraded[0]
    assert "markov" in late.weeks[1].methods
    assert "left out" in very_late.degraded[0]
    assert not {"markov", "lim", "regression"} & very_late.weeks[1].methods.keys()
    assert late.state == very_late.state
    assert late.state.day == late.provenance.inputs["analysis"] == date(2012, 12, 31)


@pytest.mark.parametrize("year", [2009, 2011])
def test_a_driver_that_has_stopped_or_not_begun_degrades_the_bulletin(real_record, tmp_path, year):
    days = (date(year, 1, 1) + timedelta(n) for n in range(300))
    rows = "".join(f"{day},{day.day / 30}\n" for day in days)
    (tmp_path / "other.csv").write_text(f"date,value\n{rows}")
    bulletin = drafted(deploy(tmp_path, real_settings(spv="other.csv")), START)
    (reason,) = bulletin.degraded
    assert "spv" in reason
    assert "spv_climatology" not in bulletin.weeks[1].methods
    assert sum(bulletin.weeks[1].weights.values()) == pytest.approx(1)
