"""Bad input gets exit status 2 and one message, and leaves the store as it was."""

from datetime import date, timedelta

import pytest

from tasks.bulletin.publishing import publish
from tasks.bulletin.verifying import verify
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


@pytest.mark.parametrize("how", ["dropped", "all NaN"])
def test_a_week_that_needs_a_missing_day_stays_unverified(real_record, tmp_path, how):
    def gap(z):
        z = z.sel(valid_time=slice("2009", "2010"))
        return z.where(~after("2010-02-04", z) | after("2010-02-05", z), drop=how == "dropped")

    # As a new version of the archived file: the day is taken out of the middle of it.
    path = altered_heights(tmp_path / "z.nc", gap)
    for year in ("2010", "2011", "2012"):
        real_record.store.delete(f"archive/height/{year}.npz")
    service = deploy(tmp_path, real_settings(z500=path))
    publish(service.store, drafted(service, START), None)
    verify(service.store, date.max)
    assert list(verified_weeks(tmp_path, START)) == [2, 3]
    assert "missing on 1 of" in drafted(service, date(2010, 2, 15)).degraded[0]


def test_a_stale_analysis_leaves_out_the_methods_that_need_it(real_record):
    late, very_late = (drafted(real_record, date(2013, 1, day)) for day in (14, 17))
    assert "10 day(s) earlier" in late.degraded[0]
    assert "markov" in late.weeks[1].methods
    assert "left out" in very_late.degraded[0]
    assert not {"markov", "lim", "regression"} & very_late.weeks[1].methods.keys()


@pytest.mark.parametrize("year", [2009, 2011])
def test_a_driver_that_has_stopped_or_not_begun_degrades_the_bulletin(real_record, tmp_path, year):
    days = (date(year, 1, 1) + timedelta(n) for n in range(300))
    rows = "".join(f"{day},{day.day / 30}\n" for day in days)
    (tmp_path / "spv.csv").write_text(f"date,value\n{rows}")
    bulletin = drafted(deploy(tmp_path, real_settings(spv="spv.csv")), START)
    (reason,) = bulletin.degraded
    assert "spv" in reason
    assert "spv_climatology" not in bulletin.weeks[1].methods
    assert sum(bulletin.weeks[1].weights.values()) == pytest.approx(1)
