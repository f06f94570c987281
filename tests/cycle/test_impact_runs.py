"""A series' runs, from their files to what a forecast is given."""

import numpy as np
import pandas as pd
import pytest

from postproc.errors import InputError
from tasks.bulletin.impacts import runs
from tasks.bulletin.impacts.series import read_series
from tasks.operation.doctor import diagnose
from tasks.sources.series import WebSeries
from tests.impact_runs import SETTINGS, known, starts, write_run
from tests.standins.bucket import Files
from tests.worlds import deploy

TWICE_WEEKLY = ("01-04", "01-07", "01-11", "01-14", "01-18")


@pytest.fixture
def folder(tmp_path):
    for day in TWICE_WEEKLY:
        write_run(tmp_path, f"2010-{day}")
    return tmp_path


def test_a_file_is_read_only_when_it_has_changed(folder, monkeypatch):
    first = known(folder, "2010-01-18")
    assert (starts(first), first.note, first.values.shape) == (list(TWICE_WEEKLY), None, (5, 3, 15))
    read, read_runs = [], runs.read_runs
    monkeypatch.setattr(runs, "read_runs", lambda *a: read.append(a[0].name) or read_runs(*a))
    write_run(folder, "2010-01-11", add=1)
    change = known(folder, "2010-01-18").values - first.values
    assert read == ["2010011100.csv"]
    np.testing.assert_allclose(change.mean(["member", "lead"]), [0, 0, 1, 0, 0], atol=1e-5)


def test_past_runs_outlive_their_files_but_the_newest_must_be_there(folder):
    known(folder, "2010-01-18")
    for name in ("2010010400.csv", "2010011800.csv"):
        (folder / "runs" / name).unlink()
    assert starts(known(folder, "2010-01-18")) == ["01-04", "01-07", "01-11", "01-14"]
    for day in ("2010-01-21", "2010-01-25"):
        write_run(folder, day, name="latest.csv")
        model = known(folder, day)
    assert starts(model) == [*TWICE_WEEKLY, "01-21", "01-25"]


def test_files_in_kelvin_and_celsius_make_one_record(folder):
    write_run(folder, "2010-01-21", add=273.15, unit="K")
    model = known(folder, "2010-01-21")
    assert model.note is None and 9 < model.values[-1].mean() < 11


@pytest.mark.parametrize(
    ("start", "note"),
    [
        ("2010-01-20", None),
        ("2010-01-21", "a newer run is late, so that of 2010-01-18 is the newest."),
        (
            "2010-02-01",
            "its newest run, of 2010-01-18, has ended, so the forecast does without it.",
        ),
        ("2010-01-01", "it has no run that is due, so the forecast does without it."),
    ],
)
def test_a_late_model_has_a_note(folder, start, note):
    assert known(folder, start).note == (note and f"Heat, model own: {note}")


def test_a_broken_or_missing_file_has_a_note_that_hides_its_folder(folder):
    (folder / "runs/broken.csv").write_text("<html>")
    model = known(folder, "2010-01-18")
    assert len(starts(model)) == 5 and "own: broken.csv: it is a web page" in model.note
    (folder / "runs").rename(folder / "elsewhere")
    model = known(folder, "2010-01-18")
    assert starts(model) == [] and "own: no file matches *.csv." in model.note


def test_doctor_fails_for_a_models_broken_file_and_only_notes_that_it_is_late(folder):
    def finding():
        service = deploy(folder, SETTINGS)
        findings = diagnose(service.settings, service.store, wait_minutes=0)
        return next(each for each in findings if each.subject == "impact series")

    days = pd.date_range("2010-01-01", periods=30, name="date")
    pd.Series(np.sin(np.arange(30)), days, name="heat").to_csv(folder / "heat.csv")
    assert finding().verdict == "note" and "has ended" in finding().message
    (folder / "runs/broken.csv").write_text("<html>")
    assert finding().verdict == "FAILED" and "model own: broken.csv" in finding().message


@pytest.mark.parametrize(
    ("edit", "members", "cause"),
    [
        (lambda run: run + 273, 0, "as in another unit"),
        (lambda run: run / 1000, 0, "as in another unit"),
        (lambda run: run * 0, 0, "never change"),
        (lambda run: run.assign(copy=run[0]), 3, "only repeat another"),
        (lambda run: run.mask(run == run.iloc[0, 0], 9e9), 2, "impossible values"),
    ],
)
def test_quality_control_leaves_out_what_no_weather_explains(folder, edit, members, cause):
    write_run(folder, "2011-01-03", edit=edit)
    write_run(folder, "2011-01-06", add=-15)  # a real extreme
    model = known(folder, "2011-01-06")
    counts = model.values.notnull().any("lead").sum("member").to_series()
    assert (counts.get("2011-01-03", 0), counts["2011-01-06"]) == (members, 3)
    assert "in the run of 2011-01-03" in model.note and cause in model.note


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('name = "OWN"\nfiles = "a.nc"', "two models of this series are called 'own'"),
        ('name = "b"', "either a list of `files` or"),
        ('files = "a.nc"\nat = [[95, 0]]', "not on Earth"),
        ('source = "gefs"', "needs the places"),
        ('source = "gefs"\nat = [-1.9, 52.5]', "outside what is kept of gefs"),
        ('source = "gefs"\nat = [52, 0]\nvariable = "wind"', '"temperature" only'),
        ('source = "gefs"\nat = [52, 0]\ndelay_hours = 27', "would see the future"),
    ],
)
def test_settings_that_make_no_sense_are_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        deploy(tmp_path, f"{SETTINGS}[[impacts.ensemble]]\n{table}")


def test_a_series_at_an_address_keeps_its_last_good_file_and_its_key_secret(tmp_path):
    served = {"heat.csv": b"date,value\n2010-01-01,1\n"}
    with Files(served) as site:
        table = f'[[impacts]]\nname = "Heat"\nfile = "{site.url}/heat.csv?key=s3cret"'
        service = deploy(tmp_path, table)
        source = WebSeries(service.settings, service.store)
        assert read_series(service.settings, service.store)[0].values.tolist() == [1]
        served["heat.csv"] += b"2010-01-02,2\n"
        assert source.top_up(()) == []
        served["heat.csv"] = b"<html>"
        (fault,) = source.top_up(())
    assert "Heat was not updated" in fault and "web page" in fault and "s3cret" not in fault
    (series,) = read_series(service.settings, service.store)
    assert series.values[pd.Timestamp("2010-01-02")] == 2
