"""The [[ensemble]] tables: their delays, their calendars, and their place in a release."""

from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue, Delivery
from tasks.archive.delays import source_delays
from tasks.archive.run_calendar import due_run
from tasks.base.settings.loading import load_settings
from tasks.releases.binding import bind_ensembles
from tasks.releases.stored import TrainedEnsemble

ANALYSIS = 'analysis = {source = "files", files = "z.nc"}\n'
THURSDAY = date(2025, 1, 16)


def table(source="files", **values):
    values |= {"files": "runs.nc"} if source == "files" else {}
    lines = "".join(f"{key} = {value!r}\n" for key, value in values.items())
    return f'[[ensemble]]\nsource = "{source}"\n{lines}'


@pytest.fixture
def settings(tmp_path):
    def load(text, top=ANALYSIS):
        (path := tmp_path / "regimecast.toml").write_text(top + text)
        return load_settings(path)

    return load


@pytest.mark.parametrize(
    ("text", "hours", "offsets"),
    [
        (table(), 54, {"files": 0}),
        (table("gefs"), 29, {"gefs": 0}),
        (table("mars") + table("gefs"), 54, {"ecmwf": 0, "gefs": 1}),
        (table() + table(name="late", delay_hours=80), 80, {"files": 0, "late": 0}),
        ("schedule.delay_hours = 54\n" + table(delay_hours=55), 54, {"files": -1}),
        ("schedule.delay_hours = 100\n" + table(), 100, {"files": 0}),
        (table("none") + table("gefs"), 54, {}),
    ],
)
def test_the_issue_time_and_the_newest_due_runs(settings, text, hours, offsets):
    loaded = settings(text)
    assert (loaded.schedule.delay_hours, source_delays(loaded).run_offsets) == (hours, offsets)


def test_variables_apply_to_the_first_ensemble(settings, monkeypatch):
    text = table("ecds") + table(name="ours")
    monkeypatch.setenv("REGIMECAST_ENSEMBLE__SOURCE", "mars")
    assert [t.source for t in settings(text).ensembles] == ["mars", "files"]
    monkeypatch.setenv("REGIMECAST_ENSEMBLE__SOURCE", "none")
    assert settings(text).ensembles == ()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table() + table(), "have the name 'files'; change one `name`"),
        (table() + table(name="b", id="Files"), "have the id 'files'; change one `id`"),
        (table(id="a b"), "ensemble.id: .* up to 40 letters"),
        (table("ecds") + table("mars", name="b"), "two .* fetch the model ecmwf"),
        (table() + table(name="a b"), r"ensemble.name \(in \[\[ensemble\]\] number 2\)"),
        (table() + table(name="b", delay=3), "Did you mean ensemble.delay_hours"),
        ('training.methods = ["ensemble_b"]\n' + table(), "no method is called 'ensemble_b'"),
    ],
)
def test_faulty_tables_are_refused(settings, text, words):
    with pytest.raises(InputError, match=words):
        settings(text)


def test_the_analysis_may_be_as_new_as_the_issue_day(settings):
    top = ANALYSIS.replace("}", ", delay_days = DAYS}")
    assert source_delays(settings(table(), top.replace("DAYS", "-2"))).analysis == -2
    with pytest.raises(InputError, match=r"after the issue day.* the least is -2"):
        settings(table(), top.replace("DAYS", "-3"))


@pytest.mark.parametrize(
    ("values", "ages_seen", "age_due"),
    [
        ({}, [], 0),
        ({}, [3], 0),
        ({}, [3, 7, 10, 14, 17], 0),
        ({}, [3, 10, 17], 3),
        ({}, [8, 15], 1),
        ({}, [1, 2, 3, 4, 5, 6, 7], 0),
        ({"weekdays": ["tue"]}, [0, 7, 14], 2),
    ],
)
def test_the_due_run_follows_the_models_calendar(settings, values, ages_seen, age_due):
    loaded = settings(table(**values))
    starts = [THURSDAY - timedelta(age) for age in ages_seen]
    seen = [Delivery(name="runs.nc", source="files", kind="forecast", starts=starts)]
    due = due_run(loaded.ensembles[0], loaded.schedule, seen, THURSDAY)
    assert due == THURSDAY - timedelta(age_due)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table(name="a") + table("ecds"), {"ecmwf": "ecmwf", "a": "a"}),
        (table("mars", name="ifs") + table(name="b"), {"ecmwf": "ifs", "b": "b"}),
        (table(name="b", id="a") + table(name="a", id="c"), {"a": "b", "c": "a"}),
        (table("none"), {}),
        (table(name="b"), None),
        (table(name="a") + table(name="ecmwf"), None),
    ],
)
def test_a_release_knows_its_models_by_id_and_source(settings, text, expected):
    about = {"learned": True, "wind": False, "last_lead": 46, "months": [1]}
    trained = [TrainedEnsemble(id=n, source=s, **about) for n, s in (["ecmwf"] * 2, ["a", "files"])]
    arguments = SimpleNamespace(id="R", ensembles=trained), settings(text), Catalogue()
    if expected is None:
        with pytest.raises(
            InputError, match=r"trained with the ensemble 'ecmwf'.*regimecast train"
        ):
            bind_ensembles(*arguments)
    else:
        assert {name: t.name for name, t in bind_ensembles(*arguments).items()} == expected


def test_a_new_model_cannot_take_over_the_name_that_a_trained_one_left(settings):
    about = {"learned": True, "wind": False, "last_lead": 46, "months": [1]}
    trained = [TrainedEnsemble(id="files", source="files", **about)]
    manifest, catalogue = (
        SimpleNamespace(id="R", ensembles=trained),
        Catalogue(renamed={"files": "a"}),
    )
    assert (
        bind_ensembles(manifest, settings(table(name="b") + table(name="a")), catalogue)[
            "files"
        ].name
        == "a"
    )
    with pytest.raises(InputError, match="regimecast train"):
        bind_ensembles(manifest, settings(table() + table(name="a")), catalogue)
