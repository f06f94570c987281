"""`hindcast` with trajectories."""

from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from tasks.base.store.formats import encode_arrays, require_arrays
from tasks.bulletin.published import read_trajectories
from tests.worlds import deploy, real_settings

SPAN = "--from", "2009-12-28", "--through", "2010-01-07"


def test_a_back_test_has_the_published_paths_and_says_when_they_were_known(
    offline_cli, winter, tmp_path
):
    offline_cli("hindcast", *SPAN, "--out", "h.csv", "--trajectories", "paths/t.nc").succeeded()
    index = xr.load_dataset(tmp_path / "paths/t.nc")["index"]
    assert index.sizes == {"start": 4, "member": 1000, "lead": 63, "regime": 7}
    assert index["lead"].dtype.kind == "i"
    january = index.sel(start="2010-01-04")
    published = read_trajectories(winter.store, date(2010, 1, 4))["index"]
    np.testing.assert_allclose(january, published, atol=0.004)
    assert january["known_at"] == np.datetime64("2010-01-06T06:00")

    rows = pd.read_csv(tmp_path / "h.csv").set_index("regime")
    week = rows.query(
        "start == '2010-01-04' and week == 3 and method == 'blend' and quantity == 'share_active'"
    )
    days = week[["known_at", "first_day", "last_day"]].drop_duplicates().to_numpy().tolist()
    assert days == [["2010-01-06T06:00:00Z", "2010-01-19", "2010-01-25"]]
    counted = (january.sel(lead=slice(15, 21), regime="GL") > 1).mean()
    assert abs(counted - week["forecast"]["GL"]) < 0.002


def test_paths_know_nothing_after_their_issue_time(offline_cli, real_record, tmp_path):
    deploy(tmp_path, f'{real_settings()}[training]\nmethods = ["climatology"]')

    def walk():
        span = "--from", "2006-01-02", "--through", "2006-01-02", "--walk-forward"
        offline_cli("hindcast", *span, "--out", "h.csv", "--trajectories", "t.nc").succeeded()
        return xr.load_dataset(tmp_path / "t.nc")

    before = walk()
    # The last analysis that this start may use is of 29 December.
    for key in real_record.store.keys("archive/height/"):
        if key >= "archive/height/2005":
            year = require_arrays(real_record.store, key)
            later = year["day"] > np.datetime64("2005-12-29")
            year["values"][later] = year["values"][later][::-1]
            real_record.store.write(key, encode_arrays(year))
    assert walk().identical(before)


def test_files_that_cannot_be_written_are_refused_first(offline_cli, real_record, tmp_path):
    offline_cli("hindcast", *SPAN, "--out", "h", "--trajectories", "./h").refused("different files")
    offline_cli("hindcast", *SPAN, "--out", "h", "--trajectories", "store").refused(
        "--trajectories", "folder"
    )
    assert not (tmp_path / "h").exists()
