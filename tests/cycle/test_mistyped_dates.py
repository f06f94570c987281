"""No delivery erases a day that it does not mention, and a corrected date leaves no trace."""

import numpy as np
import pytest
import xarray as xr

from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import Delivery
from tasks.archive.drivers import archived_driver
from tasks.archive.intake import intake
from tasks.archive.strays import continue_series
from tasks.base.store.folder import Folder
from tasks.operation.audit import find_damage
from tests import gribs

DAYS = np.arange("2010-12-01", "2012-01-11", dtype="datetime64[D]")
VALUES = np.random.default_rng(0).standard_normal(len(DAYS)).round(2)
RECORD = dict(zip(DAYS.tolist(), VALUES, strict=True))


def deliver_analyses(store, path, days, values):
    heights = 5500 + 20 * values[:, None, None] + np.add.outer(*gribs.COARSE_BOX)
    coords = dict(
        zip(("time", "lat", "lon"), (days.astype("M8[ns]"), *gribs.COARSE_BOX), strict=True)
    )
    xr.Dataset({"gh": (list(coords), heights, {"units": "m"})}, coords).to_netcdf(path)
    with intake(store) as arrivals:
        arrivals.examine(path, Delivery(name=str(path), source="files", kind="analysis"))
    return {
        day: round(float(field[0, 0] - 5452) / 20, 2)
        for year in archived_years(store, "height")
        for day, field in zip(year["day"].tolist(), year["values"], strict=True)
    }


def deliver_driver(store, path, days, values):
    rows = "".join(f"{day},{value}\n" for day, value in zip(days, values, strict=True))
    path.write_text("date,value\n" + rows.replace("nan", ""))
    with intake(store) as arrivals:
        arrivals.examine(
            path, Delivery(name=str(path), source="files", kind="driver", driver="nao")
        )
    series = archived_driver(store, "nao")
    return dict(zip(series["day"].values.astype("M8[D]").tolist(), series.values, strict=True))


@pytest.fixture(params=[deliver_analyses, deliver_driver])
def deliver(request, tmp_path):
    """Writes one file anew, and gives the archive's values by day. It has all but the newest."""
    store = Folder(tmp_path / "store")
    request.param(store, tmp_path / "file", DAYS[:-1], VALUES[:-1])
    yield lambda days, values: request.param(store, tmp_path / "file", days, values)
    assert not find_damage(store)


@pytest.mark.parametrize(
    ("rows", "shift"),
    [
        pytest.param([4], -365, id="an archived day, a year early"),
        pytest.param([9], -20, id="the newest day, in another month"),
        pytest.param([4], -5, id="the day before the file's first"),
        pytest.param([4], -7, id="three days before it"),
        pytest.param([9], -10, id="the newest day, just before the first"),
        pytest.param([9], 1, id="a day ahead"),
        pytest.param([9], 3, id="three days ahead"),
        pytest.param([9], 365, id="in the future"),
        pytest.param([9], -730, id="before the record"),
        pytest.param(list(range(10)), -365, id="the whole file"),
    ],
)
def test_a_mistyped_date_erases_nothing_and_is_undone(deliver, rows, shift):
    mistyped = DAYS[-10:].copy()
    mistyped[rows] += shift
    untouched = set(DAYS[:-1].tolist()) - set(mistyped.tolist())
    held = deliver(mistyped, VALUES[-10:])
    assert all(held[day] == RECORD[day] for day in untouched)
    assert deliver(DAYS[-10:], VALUES[-10:]) == RECORD


@pytest.mark.parametrize("row", [0, 4])
def test_a_mistyped_date_is_undone_when_it_rolls_out_of_the_file(deliver, row):
    mistyped = DAYS[-11:-1].copy()
    mistyped[row] -= 365
    deliver(mistyped, VALUES[-11:-1])
    deliver(np.r_[mistyped, DAYS[-1]], VALUES[-11:])
    assert deliver(DAYS[-3:], VALUES[-3:]) == RECORD


def test_a_mistyped_date_is_undone_though_its_value_is_revised_too(deliver):
    mistyped, values = DAYS[-10:].copy(), VALUES[-10:].copy()
    mistyped[4] -= 365
    values[4] += 0.1
    deliver(mistyped, values)
    assert deliver(DAYS[-10:], VALUES[-10:]) == RECORD


def test_a_revised_day_stays_revised_when_it_rolls_out_of_the_file(deliver):
    deliver(DAYS[-11:-1], np.r_[3.5, VALUES[-10:-1]])
    assert deliver(DAYS[-10:], VALUES[-10:]) == RECORD | {DAYS[-11].item(): 3.5}


def test_an_old_day_that_is_corrected_or_blanked_stays_so(deliver):
    days, values = np.r_[DAYS[[5, 50]], DAYS[-10:-1]], np.r_[1.5, np.nan, VALUES[-10:-1]]
    deliver(days, values)
    expected = RECORD | {DAYS[5].item(): 1.5}
    del expected[DAYS[50].item()]
    assert deliver(DAYS[-9:], VALUES[-9:]) == expected


@pytest.mark.parametrize(("length", "stride"), [(1, 1), (3, 1), (10, 1), (10, 7), (40, 30)])
def test_a_rolling_file_of_rain_loses_no_day_for_equal_values(length, stride):
    random = np.random.default_rng(length)
    days = DAYS[np.is_busday(DAYS) & (random.random(len(DAYS)) > 0.1)]
    rain = random.choice([0.0, 0, 0, 1, 2], len(days))
    series = {}
    for end in range(length, len(days) + 1, stride):
        rows = slice(end - length, end)
        series = continue_series(series, {"day": days[rows], "values": rain[rows]})
    np.testing.assert_equal((series["day"], series["values"]), (days[:end], rain[:end]))


@pytest.mark.parametrize(("name", "first"), [("file", 100), ("other", 400)])
def test_another_index_is_not_joined_to_the_old_one(tmp_path, name, first):
    store = Folder(tmp_path / "store")
    deliver_driver(store, tmp_path / "file", DAYS, VALUES)
    held = deliver_driver(store, tmp_path / name, DAYS[first:], VALUES[first:] + 2)
    assert list(held) == DAYS[first:].tolist()


@pytest.mark.parametrize("days", [1, 4])
def test_a_drivers_new_days_may_come_in_a_file_of_another_name(tmp_path, days):
    store = Folder(tmp_path / "store")
    deliver_driver(store, tmp_path / "nao", DAYS[:-1], VALUES[:-1])
    held = deliver_driver(store, tmp_path / "nao_2012", DAYS[-days:], VALUES[-days:] + 0.15)
    assert list(held) == DAYS.tolist()
