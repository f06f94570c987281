"""init, doctor, inspect and index."""

import io
import re
import tomllib
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.loading import load_analysis, load_heights
from tasks.base.settings import Settings
from tasks.base.settings.loading import load_settings
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests import gribs
from tests.shared_data import shared
from tests.standins.server import FOR_EVER

SETTING = re.compile(r"^# (?=\w+ = |\[)", re.M)


def table(outcome):
    return pd.read_csv(io.StringIO(outcome.succeeded().out))


def test_init_shows_the_defaults_and_overwrites_nothing(offline_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "none"))
    (tmp_path / "open.toml").write_text('analysis.source = "open"\nensemble.source = "gefs"')
    defaults = load_settings(tmp_path / "open.toml").model_dump()
    offline_cli("init").succeeded()
    assert load_settings().model_dump() == defaults
    path = tmp_path / "regimecast.toml"
    lines = SETTING.sub("", path.read_text()).splitlines(keepends=True)
    path.write_text(edited := "".join(line for line in lines if "# e.g." not in line))
    assert load_settings().model_dump() == defaults
    offline_cli("init").refused("regimecast.toml", "exists")
    assert path.read_text() == edited


def test_every_example_that_init_writes_is_a_setting(offline_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "none"))
    offline_cli("init", "--config", path := tmp_path / "new" / "own.toml").succeeded()
    text = re.sub(
        r'(?m)^source = "\w+"', 'source = "files"', SETTING.sub("", path.read_text()), count=2
    )
    path.write_text(text)
    assert load_settings(path).impacts
    assert set(tomllib.loads(text)) == set(Settings.model_fields) - {
        "simulation",
        "further_ensembles",
    }


def findings(outcome):
    return {line[7:].partition(":")[0]: line for line in outcome.out.splitlines()}


def test_doctor_gives_each_failure_its_remedy(live, small, offline_cli):
    small('[drivers]\nnao = "default"\nao = "default"\naao = "gone.csv"')
    live.ecds.licence_accepted = False
    live.cds.fail("any", 503, times=FOR_EVER)
    live.sites.fail("nao", 403)
    live.sites.fail("package", 404)
    found = findings(offline_cli("doctor").refused("6 check(s) failed"))
    remedies = {
        "ERA5": "Check the network",
        "ECDS forecasts": "s2s-forecasts?tab=download#manage-licences",
        "ECDS reforecasts": "s2s-reforecasts?tab=download#manage-licences",
        "nao index": "another address",
        "official patterns": "zenodo.org",
        "local files": "gone.csv",
    }
    for subject, remedy in remedies.items():
        assert found[subject].startswith("FAILED") and remedy in found[subject]
    assert found["ao index"].startswith("ok") and found["release"].startswith("note")


def test_doctor_reads_the_impact_series(live, small, offline_cli):
    small('[drivers]\n[[impacts]]\nname = "Demand"\nfile = "gone.csv"')
    assert (
        "gone.csv" in findings(offline_cli("doctor").refused("1 check(s) failed"))["impact series"]
    )


def test_doctor_does_not_wait_out_a_slow_queue(live, small, offline_cli, time):
    small('[regimes]\npatterns = "fit"\n[drivers]')
    live.ecds.queue_time = timedelta(hours=3)
    found = findings(offline_cli("doctor", "--wait", 0.1).succeeded())
    assert "still queued" in found["ECDS forecasts"] and found["ERA5"].startswith("ok")
    assert time.elapsed < timedelta(minutes=1) and not live.ecds.outstanding


def test_without_a_token_nothing_is_asked_but_a_plan_is_given(live, offline_cli, monkeypatch):
    monkeypatch.delenv("CDSAPI_KEY")
    offline_cli("bootstrap").refused("CDSAPI_KEY")
    assert re.search(r"\d+ request.* MB", offline_cli("bootstrap", "--plan").succeeded().out)
    assert not live.cds.calls + live.ecds.calls + live.sites.calls


@pytest.mark.parametrize(
    ("kind", "name", "day", "row"),
    [
        ("mjo", "rmm.74toRealtime.txt", "2015-03-16", {"phase": 7, "amplitude": 4.69}),
        ("enso", "wksst9120.for", "2015-11-18", {"value": 3.0}),
        ("SST", "tna.data", "2024-02-01", {"value": 1.61}),
    ],
)
def test_inspect_a_driver(offline_cli, kind, name, day, row):
    found = table(offline_cli("inspect", kind, shared(f"drivers/{name}"))).set_index("date")
    assert found.loc[day].to_dict() == pytest.approx(row, abs=0.01)


def test_inspect_heights(offline_cli):
    found = table(offline_cli("inspect", "z500", shared("formats/gfs_gh500_2011011012_f120.grib2")))
    assert list(found) == ["start", "lead", "member", "valid", "mean_height"]
    assert found.values[:, :4].tolist() == [["2011-01-10", 5, 0, "2011-01-15"]]
    found = table(offline_cli("inspect", "z500", shared("formats/era5-levels-members.grib")))
    assert len(found) == 20 and set(found["valid"]) == {"2017-01-01", "2017-01-02"}


def test_inspect_weights_by_area_and_reads_the_wind(offline_cli, tmp_path):
    latitudes = gribs.BOX[0]
    (tmp_path / "both").write_bytes(
        gribs.forecast(5800 - 5 * latitudes[:, None], "2026-01-12", 48, 3)
        + gribs.forecast(12.5, "2026-01-12", 48, 3, grid=gribs.CIRCLE, name="u", level=10)
    )
    mean = 5800 - 5 * np.average(latitudes, weights=np.cos(np.deg2rad(latitudes)))
    for kind, value in (("z500", mean), ("wind", 12.5)):
        (row,) = table(offline_cli("inspect", kind, "both")).values.tolist()
        assert row == ["2026-01-12", 2, 3, "2026-01-14", pytest.approx(value, abs=0.01)]


def test_inspect_refuses_with_the_cause(offline_cli):
    offline_cli("inspect", "z500", shared("formats/z500_ens.grib")).refused("does not cover")
    offline_cli("inspect", "z500", "absent.nc").refused("absent.nc", "cannot be read")
    offline_cli("inspect", "pna", "any.csv").refused("KIND", "z500")


def test_index_is_the_services_own_for_analyses_and_forecasts(small_world, offline_cli, tmp_path):
    store, grid = small_world.store, (LATITUDES, LONGITUDES)
    definition = load_definition(store, read_releases(store).current().definition)
    heights = load_heights(store, np.datetime64("2016-01-31"))[-23:]
    days = heights["day"].values
    analyses = [gribs.era5(z, d, grid=grid, name="gh") for z, d in zip(heights, days, strict=True)]
    run = [gribs.forecast(z, days[0], 24 * n, 1, grid=grid) for n, z in enumerate(heights)]
    other = gribs.era5(heights[5], days[0], grid=grid, name="gh")
    files = {"a": analyses[:12], "b": analyses[11:], "run": run, "other": [other]}
    for name, messages in files.items():
        (tmp_path / name).write_bytes(b"".join(messages))
    expected = load_analysis(store, definition).index.sel(day=days[10:13])
    for names in (("b", "a"), ("run",)):
        found = table(offline_cli("index", *names))
        assert len(found) == 23 and found["GL_unfiltered"].notna().all()
        np.testing.assert_allclose(found[list(REGIMES)].dropna(), expected, atol=1e-3)
    assert "unfiltered" in offline_cli("index", "other").succeeded().err
    offline_cli("index", "a", "other").refused("two different fields")


def test_index_needs_a_release(offline_cli):
    offline_cli("index", "any.nc").refused("regimecast train")
