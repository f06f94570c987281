"""The observed record, fed through the stand-ins of ERA5's copies."""

from datetime import UTC, date, datetime

import numpy as np
import xarray as xr

from tasks.archive.loading import load_analysis
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.sources.open_era5.source import OpenEra5
from tests.open_sources.conftest import OPEN
from tests.shared_data import shared
from tests.standins.era5_copies import GRAVITY, Arco, WeatherBench
from tests.worlds import deploy


class ObservedWeather:
    """The record on any global grid. Outside its box and its years the nearest values serve."""

    first_day = date(1981, 1, 5)

    def __init__(self):
        with xr.open_dataset(shared("record/z500.nc")) as record:
            heights = record["z"].squeeze().sortby("latitude").load() / GRAVITY
        self._heights, self._axes = heights.values, (heights["latitude"], heights["longitude"])

    def globe(self, day, latitudes, longitudes, *, is_wind):
        field = self._heights[np.clip((day - self.first_day).days, 0, len(self._heights) - 1)]
        rows, columns = (
            np.array([np.interp(wanted, axis, unit) for unit in np.eye(len(axis))])
            for wanted, axis in zip(
                (latitudes, (longitudes + 180) % 360 - 180), self._axes, strict=True
            )
        )
        return rows.T @ field @ columns


def test_the_index_is_that_from_the_file(real_record, time, tmp_path):
    time.moment = datetime(2010, 3, 20, tzinfo=UTC)
    weather = ObservedWeather()
    with WeatherBench(weather, step=1.5) as early, Arco(weather) as late:
        late.holds, late.excess = lambda day: True, lambda day: 0.0
        addresses = f'weatherbench_url = "{early.store_url}"\narco_url = "{late.store_url}"'
        service = deploy(tmp_path / "open", f"{OPEN}[providers]\nfirst_year = 2010\n{addresses}")
        assert OpenEra5(service.settings, service.store).fill(quick=True) == []

    release = read_releases(real_record.store).current()
    definition = load_definition(real_record.store, release.definition)
    found = load_analysis(service.store, definition).index.dropna("day")
    expected = load_analysis(real_record.store, definition).index.sel(day=found["day"])
    assert len(found) == 53 and abs(expected).max() > 2
    np.testing.assert_allclose(found, expected, atol=1e-3)
