"""The driver sites and the pattern package, each file in its provider's layout.

A file's stage is its driver's name, or "package". Script bytes to replace it, or "cut".
"""

import hashlib
import io
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, ZipInfo

import numpy as np
import xarray as xr

from postproc.names import REGIMES
from postproc.regimes.patterns import templates
from tasks.base import clock
from tests.standins.server import Rejection, Reply, Server

PATHS = {
    "/mjo/mjoindex/romi.cpcolr.1x.txt": "mjo",
    "/data/indices/qbo.u50.index": "qbo",
    "/cwlinks/norm.daily.nao.cdas.z500.19500101_current.csv": "nao",
    "/cwlinks/norm.daily.ao.cdas.z1000.19500101_current.csv": "ao",
    "/cwlinks/norm.daily.aao.cdas.z700.19790101_current.csv": "aao",
    "/data/indices/wksst9120.for": "enso",
    "/data/correlation/tna.data": "sst",
    "/wr_data_package_V1.1.zip": "package",
}
DELAYS = {"mjo": 4, "enso": 5, "qbo": 10, "sst": 88}
PUBLISHED_INDEX = (0.82183, 1.16919, 1.04897, -0.69489, -0.57390, -0.93231, -0.63691)


class Sites(Server):
    def __init__(self, weather):
        super().__init__(weather)
        self.last_days = {}  # driver: the day on which its file stops
        self.package_hash = hashlib.sha256(package()).hexdigest()

    def answer(self, method, path, headers, body):
        if path not in PATHS:
            raise Rejection(404, "not found")
        action = self.scripted(name := PATHS[path])
        if isinstance(action, bytes):
            return Reply(action)
        return Reply(package() if name == "package" else self.file(name), cut=action == "cut")

    def file(self, name):
        world = self.weather.world
        last = clock.now().date() - timedelta(DELAYS.get(name, 2))
        days = world.days[world.days <= min(last, self.last_days.get(name, date.max))].tolist()
        noise = np.random.default_rng(list(name.encode())).standard_normal(len(world.days))
        rows = list(zip(days, noise.tolist(), world.truth.mjo.tolist(), strict=False))
        if name == "mjo":
            lines = [
                f"{d.year} {d.month:3} {d.day:3}   0 {-y:11.5f} {x:11.5f} {np.hypot(x, y):11.5f}"
                for d, _, (x, y) in rows
            ]
        elif name == "enso":
            lines = [" Weekly SST data starts week centered on 2Sept1981", ""]
            lines += ["                Nino1+2      Nino3        Nino34        Nino4"]
            lines += [" Week          SST SSTA     SST SSTA     SST SSTA     SST SSTA"]
            weeks = ((d, v) for d, v, _ in rows if d.weekday() == 2)
            lines += [f" {d:%d%b%Y}".upper() + f"     {27 + v:4.1f}{v:4.1f}" * 4 for d, v in weeks]
        elif name in ("qbo", "sst"):
            lines = _year_rows(name, {d: v for d, v, _ in rows if (d + timedelta(1)).day == 1})
        else:
            lines = [f"year,month,day,{name}_index_cdas"]
            lines += [f"{d.year},{d.month},{d.day},{v:.6f}" for d, v, _ in rows]
        return "\n".join([*lines, ""]).encode()


def _year_rows(name, by_last_day):
    values = {(day.year, day.month): value for day, value in by_last_day.items()}
    years = range(min(values)[0], max(values)[0] + 1)
    missing = -999.9 if name == "qbo" else -99.99
    table = [
        f"{year}" + "".join(f"{values.get((year, month), missing):7.2f}" for month in range(1, 13))
        for year in years
    ]
    if name == "sst":
        return [f" {years[0]} {years[-1]}", *table, "  -99.99", "  TNA index"]
    months = (
        "YEAR   JAN    FEB    MAR    APR    MAY    JUN    JUL    AUG    SEP    OCT    NOV    DEC"
    )
    title = "       50 mb zonal wind at the equator, zonal average"
    return [title, "   ORIGINAL        DATA", "", months, *table, "", title, "ANOMALY", *table]


@cache
def package(index=PUBLISHED_INDEX):
    """Idealised patterns in the official layout, with an example field that has this index."""
    latitudes, longitudes = np.linspace(30, 90, 121), np.linspace(-80, 40, 241)
    patterns = templates(latitudes, longitudes).astype(np.float32)
    flat = patterns.reshape(7, -1).astype(float)
    area = np.repeat(np.cos(np.deg2rad(latitudes)), len(longitudes))
    gram = (flat * area / area.sum()) @ flat.T
    mean, std = np.linspace(-0.008, 0.009, 7).round(6), (0.7 * np.diag(gram)).round(6)
    norm = 65 + 20 * np.cos(2 * np.pi * (np.arange(1464) - 60) / 1464)
    example = np.zeros((1, 1, 361, 720), dtype=np.float32)
    weights = np.linalg.solve(gram, np.array(index) * std + mean)
    example[0, 0, 240:361, 200:441] = norm[608] * np.tensordot(weights, patterns, 1)
    corners = {"domxmin": -180.0, "domxmax": 179.5, "domymin": -90.0, "domymax": 90.0}
    order = [6, 0, 1, 2, 3, 4, 5]  # so that only a reader that goes by name passes
    datasets = {
        "wr_data/EOFs_WRs.nc": xr.Dataset({"normwgt": ("time", norm)}),
        "wr_data/Normed_Z0500-patterns_EOFdomain.nc": xr.Dataset(
            {"Z0500_mean": (("class", "latitude", "longitude"), patterns[order])},
            {"latitude": latitudes, "longitude": longitudes},
            {"ClassNames": " ".join(REGIMES[n] for n in order)},
        ),
        "example_data/Z0500_20250601_00.nc": xr.Dataset(
            {"Z0": (("time", "dimz_Z0", "dimy_Z0", "dimx_Z0"), example)}, attrs=corners
        ),
    }
    rows = ("SIMULATED",), REGIMES, ("mean", *mean), ("stddev", *std)
    files = {"wr_data/WRI_std_params.txt": "\n".join(" ".join(map(str, row)) for row in rows)}
    with TemporaryDirectory() as folder:
        for name, dataset in datasets.items():
            dataset.to_netcdf(path := Path(folder) / Path(name).name, format="NETCDF3_CLASSIC")
            files[name] = path.read_bytes()
    with ZipFile(content := io.BytesIO(), "w") as bundle:
        for name, data in files.items():
            bundle.writestr(ZipInfo(f"wr_data_package_V1.1/{name}"), data)
    return content.getvalue()
