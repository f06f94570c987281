"""The reader's library, on a folder and over HTTP."""

import json
import re
import shutil
import sys
from datetime import date, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import regimecast
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.published import bulletin_key
from tasks.bulletin.withdrawal import withdraw
from tests.commands import free_port, run_program

DOCS = Path(__file__).parents[2] / "docs" / "library.md"


@pytest.fixture(scope="module")
def address(winter_folder):
    handler = partial(SimpleHTTPRequestHandler, directory=winter_folder / "store")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/public/"
        server.shutdown()


@pytest.fixture(params=["folder", "address"])
def site(request, winter_folder, address):
    return regimecast.open(
        address if request.param == "address" else winter_folder / "store/public"
    )


@pytest.fixture(scope="module")
def bulletin(winter_folder):
    return regimecast.open(winter_folder / "store/public").latest()


def test_its_answers_are_the_bulletins(site):
    bulletin = site.latest()
    assert bulletin.start == date(2010, 1, 4)
    for period in bulletin.data["periods"]:
        shares = bulletin.share_active(period["first_day"], period["last_day"])
        assert shares.to_dict() == pytest.approx(period["share_active"], abs=1e-9)
        table = bulletin.periods().loc[period["period"]]
        assert table["climatology"].to_dict() == period["climatology"]
    for spell in bulletin.data["spells"]:
        question = {name: spell[name] for name in ("regimes", "days", "first_day", "last_day")}
        assert bulletin.spell(**question) == spell["probability"]
    active = bulletin.days("active").loc["2010-01-20"]
    assert bulletin.spell("GL", 1, "2010-01-20", "2010-01-20") == active["GL"]
    assert bulletin.verification()["start"] == "2010-01-04"


def test_tables_come_with_their_types(site):
    history, observed = site.history(), site.observed()
    assert history["start"].max() == pd.Timestamp("2010-01-04")
    assert str(history["issued_at"].dt.tz) == "UTC" and history["forecast"].dtype == float
    assert observed.loc["2010-01-04", "GL"] > 3 and observed["preliminary"].dtype == bool
    assert set(observed["index_definition"]) == set(site.bulletins()["index_definition"])


@pytest.mark.parametrize(
    "day",
    [
        date(2010, 1, 18),
        datetime(2010, 1, 18, 12),
        pd.Timestamp("2010-01-18"),
        np.datetime64("2010-01-18"),
    ],
)
def test_a_day_may_be_of_any_usual_type(bulletin, day):
    assert bulletin.share_active(day, day).equals(bulletin.share_active("2010-01-18", "2010-01-18"))


@pytest.mark.parametrize(
    ("asked", "first_day", "last_day"),
    [
        (("2010-W03", "2010-W03"), "2010-01-18", "2010-01-24"),
        ((" 2010w03",), "2010-01-18", "2010-01-24"),
        (("2010-W03", "2010-W04"), "2010-01-18", "2010-01-31"),
        (("2010-01-20", "2010-02"), "2010-01-20", "2010-02-28"),
        ((np.datetime64("2010-02"),), "2010-02-01", "2010-02-28"),
        ((pd.Period("2010-02"),), "2010-02-01", "2010-02-28"),
        (("rest-of-2010-01",), "2010-01-05", "2010-01-31"),
        (("week3",), "2010-01-19", "2010-01-25"),
        (("30days",), "2010-01-05", "2010-02-03"),
        (("2010-W03-2",), "2010-01-19", "2010-01-19"),
    ],
)
def test_a_periods_name_stands_for_its_days(bulletin, asked, first_day, last_day):
    assert bulletin.share_active(*asked).equals(bulletin.share_active(first_day, last_day))
    assert bulletin.spell("GL", 1, *asked) == bulletin.spell("GL", 1, first_day, last_day)


def test_a_week_is_no_start(winter_folder):
    with pytest.raises(ValueError, match="not a day"):
        regimecast.open(winter_folder / "store/public").bulletin("2010-W01")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda paths: paths.assign_attrs(start="2009-12-14"),
        lambda paths: paths.assign_attrs(release="another"),
        lambda paths: paths.isel(member=slice(500)),
        lambda paths: paths.isel(lead=slice(40)),
        lambda paths: paths.isel(regime=slice(6)),
        lambda paths: paths.drop_vars("index"),
    ],
)
def test_trajectories_that_are_not_the_bulletins_are_refused(winter_folder, tmp_path, spoil):
    shutil.copytree(winter_folder / "store/public/v1", tmp_path / "v1")
    file = tmp_path / "v1/bulletins/2010-01-04/trajectories.nc"
    spoil(xr.load_dataset(file)).to_netcdf(file, engine="scipy")
    with pytest.raises(regimecast.RegimecastError, match="does not belong to the bulletin"):
        regimecast.open(tmp_path).latest().share_active("2010-W03")


def test_another_starts_json_is_refused(winter_folder, tmp_path):
    shutil.copytree(winter_folder / "store/public/v1", tmp_path / "v1")
    bulletin, folder = regimecast.open(tmp_path).latest(), tmp_path / "v1/bulletins"
    shutil.copytree(folder / "2009-12-14", folder / "2010-01-04", dirs_exist_ok=True)
    latest = partial(regimecast.open(tmp_path).latest, allow_withdrawn=True)
    for read in (bulletin.verification, latest):
        with pytest.raises(regimecast.RegimecastError, match="is that of 2009-12-14"):
            read()


def test_names_come_without_the_guard_for_spreadsheets(tmp_path):
    names = ["+2m temp", "-x", "=A1", "@home", "'+quoted", "''=", "'plain", "a+b"]
    cells = [spreadsheet_text(name) for name in names]
    assert cells[:2] == ["'+2m temp", "'-x"]
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1/index.json").write_text('{"bulletins": []}')
    pd.DataFrame({"series": cells, "unit": cells}).to_csv(tmp_path / "v1/impacts.csv")
    table = regimecast.open(tmp_path).impacts()
    assert table["series"].tolist() == table["unit"].tolist() == names


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (("GL", 5, "2010-01-03", "2010-01-20"), "run from 2010-01-04 to 2010-03-07"),
        (("GL", 5, "2010-03-01", "2010-03-08"), "outside the trajectories"),
        (("GL", 5, "2010-01-20", "2010-01-10"), "before the first"),
        (("GL", 5, "01/02/2010", "2010-02-20"), "not a day"),
        (("GL", 5, 14, 21), "not a day"),
        (("GL", 5, "2010-W54"), "not a day"),
        (("GL", 5, "rest-of-2010-02"), "not a day"),
        (("GL", 5, "2010-01"), "outside the trajectories"),
        (("GL", 8, "2010-01-18", "2010-01-24"), "lasts 1 to 7, not 8"),
        (("GL", 0, "2010-01-18", "2010-01-24"), "not 0"),
        (("GL", 2.5, "2010-01-18", "2010-01-24"), "whole number"),
        ((["GL", "NAO-"], 5, "2010-01-18", "2010-01-24"), "AT, ZO"),
        (([], 5, "2010-01-18", "2010-01-24"), "one or more"),
    ],
)
def test_a_bad_question_is_refused(bulletin, question, message):
    with pytest.raises(ValueError, match=message):
        bulletin.spell(*question)


def test_a_withdrawn_bulletin_must_be_asked_for(winter):
    site = regimecast.open(winter.store.root / "public")
    with pytest.raises(regimecast.Withdrawn, match="Wrong input"):
        site.bulletin("2009-12-14")
    assert site.bulletin("2009-12-14", allow_withdrawn=True).withdrawn == "Wrong input"
    withdraw(winter.store, date(2010, 1, 4), "Bad run")
    with pytest.raises(regimecast.Withdrawn, match="Bad run"):
        site.latest()


def test_an_old_bulletin_says_that_it_has_no_trajectories(winter):
    key = bulletin_key(date(2010, 1, 4))
    new = ("trajectories", "days", "periods", "spells")
    old = {k: v for k, v in json.loads(winter.store.read(key)).items() if k not in new}
    winter.store.write(key, json.dumps(old).encode())
    bulletin = regimecast.open(winter.store.root / "public").latest()
    with pytest.raises(regimecast.NoTrajectories, match=r"2010-01-04.*has no trajectories"):
        bulletin.share_active("2010-01-18", "2010-01-24")
    assert len(bulletin.data["weeks"]) == 3


def test_what_is_missing_or_damaged_is_named(winter, address):
    with pytest.raises(regimecast.NotPublished, match="`public` folder"):
        regimecast.open(winter.store.root)
    with pytest.raises(regimecast.NotPublished, match="last one before is that of 2009-12-14"):
        regimecast.open(address).bulletin("2009-12-15")
    with pytest.raises(ValueError, match="not s3://"):
        regimecast.open("s3://bucket/public")
    with pytest.raises(regimecast.RegimecastError, match="could not be fetched") as failure:
        regimecast.open(f"http://reader:secret@127.0.0.1:{free_port()}/?token=secret")
    assert "secret" not in str(failure.value)
    key = bulletin_key(date(2010, 1, 4), "trajectories.nc")
    winter.store.write(key, winter.store.read(key)[:400_000])
    with pytest.raises(regimecast.RegimecastError, match=r"trajectories\.nc .* is damaged"):
        regimecast.open(winter.store.root / "public").latest().share_active(
            "2010-01-18", "2010-01-24"
        )


def test_the_docs_examples_run_beside_a_users_own_tasks(address, tmp_path, monkeypatch):
    for name in ("tasks", "flows"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is the user\\'s own module')")
    examples = "".join(re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL))
    checks = """
import sys
assert not {"prefect", "torch", "numba", "sklearn", "boto3", "pydantic"} & set(sys.modules)
assert 0 < chance < 1 and 0 < ten_days_or_more < 1 and len(february) == len(outcome) == 7
assert len(no_regime) == 46 and history["start"].nunique() == 2
"""
    (tmp_path / "desk.py").write_text(examples + checks)
    monkeypatch.setenv("SITE", address)
    run_program("desk.py", program=sys.executable, cwd=tmp_path).succeeded()


def test_the_command_gives_its_version(offline_cli):
    assert offline_cli("--version").succeeded().out == f"regimecast {version('regimecast')}\n"
