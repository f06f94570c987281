"""`signal` and `weights` on a user's netCDF, with no settings and no store."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.regimes.patterns import bump
from tasks.reports.studies.choices import UserFiles
from tasks.reports.studies.pressure import read_pna
from tasks.reports.studies.signal_maps import drawn_periods
from tasks.reports.studies.user_files import read_hindcast
from tests.report_pages import opening
from tests.shared_data import shared


def test_signal_gives_the_geos_check_values(offline_cli):
    offline_cli(
        *("study", "signal", "--out", "out", "--period", "3", "--period", "weeks 3-4"),
        *("--file", shared("ensembles/GMAO-GEOS-V2p1.RMM1.nc")),
        *("--observations", shared("ensembles/RMM1.observed.interannual.1974-06.2017-07.nc")),
    ).succeeded()
    table = pd.read_csv("out/signal.csv").set_index("period")
    assert list(table.index) == ["week 3", "weeks 3-4"] and "data" not in table
    found = table.loc["week 3", ["cases", "correlation", "rmse", "spread", "bias"]]
    assert list(found) == pytest.approx([510, 0.756, 0.847, 0.388, -0.405], abs=5e-4)


def test_signal_gives_the_nao_check_values(offline_cli):
    file = shared("ensembles/nao_djf_ecmwf_hindcast_1902-2010.nc")
    offline_cli("study", "signal", "--file", file, "--out", "out").succeeded()
    found = pd.read_csv("out/signal.csv").loc[0, ["skill", "predictable_components_ratio"]]
    assert list(found) == pytest.approx([0.316, 1.152], abs=5e-4)


def test_weights_runs_on_seas5(offline_cli, tmp_path):
    file = shared("ensembles/seas5_era5_t2m_nov2000-2005.nc")
    hindcast = read_hindcast(UserFiles(file))
    error = hindcast["forecast"].mean("member") - hindcast["observed"]
    assert [error.mean(), np.sqrt((error**2).mean())] == pytest.approx([-0.974, 2.054], abs=5e-4)
    offline_cli(
        "study", "weights", "--file", file, "--out", "out", "--period", 1, "--stride", 3
    ).succeeded()
    assert set(pd.read_csv("out/weights.csv")["verdict"]) == {"no gain"}
    maps = xr.load_dataset("out/weights.nc")
    assert maps["longitude"][[0, -1]].values.tolist() == [-12, 39]
    np.testing.assert_allclose(maps["weight"].sum("member"), 1)
    assert np.isfinite(maps["improvement_p"]).all()
    assert "Only 6 years" in (tmp_path / "out/weights.html").read_text()


def write_pressure(folder):
    """Daily pressure made of an NAO and a PNA. The experiment knows the NAO; both know the PNA."""
    rng = np.random.default_rng(0)
    grid = {"lat": np.arange(80, 19, -10.0), "lon": np.arange(0, 360, 10.0)}
    east = (grid["lon"] + 180) % 360 - 180
    nao = bump(40, -20, grid["lat"], east) - bump(65, -20, grid["lat"], east)
    patterns = 800 * np.array([nao, -bump(50, 200, grid["lat"], grid["lon"])])
    days = pd.date_range("2000-01-01", "2011-12-31")
    monthly = rng.normal(size=(144, 2))
    indices = monthly[(days.year - 2000) * 12 + days.month - 1]

    def field(values):
        maps = 101_000 + np.tensordot(values, patterns, 1)
        return (maps + rng.normal(0, 30, maps.shape)).astype("float32")

    xr.DataArray(field(indices), {"time": days} | grid, name="msl").to_netcdf(folder / "era5.nc")
    starts = days[(days.day == 1) & days.month.isin([12, 1, 2])]
    coords = {
        "init": starts,
        "number": range(4),
        "step": pd.to_timedelta(range(15, 22), "D"),
    } | grid
    truth = indices[days.get_indexer(starts)][:, None, None] * np.ones((4, 7, 1))
    for name, known in (("control", [0, 1]), ("nudged", [1, 1])):
        values = known * truth + rng.normal(0, 0.4, (len(starts), 4, 1, 2))
        data = xr.DataArray(field(values), coords, name="msl", attrs={"units": "Pa"}).to_dataset()
        data.assign_attrs(title="Simulated pressure").to_netcdf(folder / f"{name}.nc")
    rows = (f" {2000 + n // 12} {n % 12 + 1:4} {v:9.4f}\n" for n, v in enumerate(monthly[:, 1]))
    (folder / "pna.ascii").write_text("".join(rows))
    by_month = monthly[:, 0].reshape(12, 12) - monthly[:, 0].reshape(12, 12).mean(axis=0)
    # The starts' NAO variance, in units of that of November to March.
    return by_month[:, [11, 0, 1]].var() / by_month[:, [10, 11, 0, 1, 2]].var()


def test_pressure_gives_maps_both_indices_and_the_experiments_gain(offline_cli, tmp_path):
    nao_variance = write_pressure(tmp_path)
    offline_cli(
        *("study", "signal", "--out", "out", "--file", "control.nc", "--observations", "era5.nc"),
        *("--experiment", "nudged.nc", "--nao", "--pna", "pna.ascii"),
    ).succeeded()
    table = pd.read_csv("out/signal.csv").set_index("series")
    assert set(table["data"]) == {"simulated"}
    assert table.loc["PNA", "skill"] > 0.9 and table.loc["NAO", "skill_change_low"] > 0
    added = table.loc["NAO", ["teleconnection_variance_low", "teleconnection_variance_high"]]
    assert added.iloc[0] < nao_variance < added.iloc[1]
    maps = xr.load_dataset("out/signal.nc")["skill_change"].squeeze()
    assert maps.sel(latitude=60, longitude=-20) > 0.4 > abs(maps.sel(latitude=50, longitude=-160))


def test_the_periods_asked_for_are_the_ones_mapped():
    assert drawn_periods(["week 1", "week 5", "weeks 3-4"]) == [["weeks 3-4"], ["week 1", "week 5"]]
    assert drawn_periods([f"week {n}" for n in range(1, 7)]) == [["week 2", "week 3", "week 4"]]


def test_the_daily_pna_file_gives_monthly_means():
    path = shared("drivers/norm.daily.pna.cdas.z500.19500101_current.csv")
    january = pd.read_csv(path)["pna_index_cdas"][:31].mean()
    assert read_pna(path).values[0] == pytest.approx(january)


@pytest.fixture
def odd_names():
    rng = np.random.default_rng(0)
    return xr.Dataset(
        {
            "model": (("run", "realisation", "site"), rng.normal(size=(12, 3, 2))),
            "truth": (("run", "site"), rng.normal(size=(12, 2))),
        },
        {"site": ["=1+1", "$\\bad$ <b>"]},
    )


NAMED = ("--variable", "model", "--member-dim", "realisation", "--start-dim", "run")


@pytest.mark.parametrize(
    ("name", "table"), [("signal", "signal"), ("weights", "weights-by-series")]
)
def test_odd_names_can_be_given_and_stay_text(offline_cli, odd_names, tmp_path, name, table):
    odd_names.to_netcdf("odd.nc")
    offline_cli("study", name, "--file", "odd.nc", "--out", "out", *NAMED).succeeded()
    assert pd.read_csv(f"out/{table}.csv")["series"][0] == "'=1+1"
    assert "&lt;b&gt;" in (tmp_path / f"out/{name}.html").read_text()
    assert opening(f"out/{name}.html")["Years"] == "The cases have no dates."


@pytest.mark.parametrize("name", ["signal", "weights"])
@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda d: d, (), ["odd.nc", "cannot be identified", "--variable"]),
        (lambda d: d, NAMED[:2], ["member dimension", "realisation", "--member-dim"]),
        (lambda d: d, NAMED[:4], ["start dimension", "--start-dim"]),
        (lambda d: d, ("--variable", "typo"), ["no variable 'typo'"]),
        (lambda d: d, (*NAMED, "--period", "9"), ["--period", "'9'"]),
        (lambda d: d, (*NAMED, "--observations", "absent.nc"), ["absent.nc", "cannot be read"]),
        (lambda d: d.isel(realisation=[0]), NAMED, ["single member"]),
        (lambda d: d.isel(run=[0, 1, 2]), NAMED, ["Too few cases: 3"]),
        (lambda d: d.assign(truth=d["truth"] * np.nan), NAMED, ["Too few cases: 0"]),
        (lambda d: d[["model"]], NAMED, ["no observations", "--observations"]),
        (lambda d: d.expand_dims(level=2), NAMED, ["level", "cannot be identified"]),
        (lambda d: d.assign_coords(run=[2000] * 12), NAMED, ["same start twice"]),
        (
            lambda d: d.assign(
                model=(100 * d["model"]).assign_attrs(units="Pa"),
                truth=d["truth"].assign_attrs(units="hPa"),
            ),
            NAMED,
            ["'Pa'", "'hPa'"],
        ),
    ],
)
def test_a_file_that_cannot_serve_is_refused(
    offline_cli, odd_names, tmp_path, name, change, options, words
):
    change(odd_names).to_netcdf("odd.nc")
    offline_cli("study", name, "--file", "odd.nc", "--out", "out", *options).refused(*words)
    assert not list((tmp_path / "out").iterdir())


def test_options_that_do_not_fit_are_refused_before_any_work(offline_cli):
    offline_cli("study", "signal", "--out", "out", "--nao").refused("--file")
    offline_cli("study", "windows", "--out", "out", "--method", "magic").refused("magic", "blend")
