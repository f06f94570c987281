"""The official regime data package (Grams, doi:10.5281/zenodo.18154492), as a zip."""

import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from postproc.calendar import CALENDAR_DAYS, calendar_day
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.fitting import OfficialScale
from postproc.regimes.grid import EAST, GRID, NORTH, SOUTH, WEST
from postproc.regimes.index import project
from postproc.regimes.regrid import box_window
from tasks.readers.netcdf_file import open_netcdf
from tasks.readers.slabs import check_size, naming

PATTERNS = "wr_data/Normed_Z0500-patterns_EOFdomain.nc"
WEIGHTS = "wr_data/EOFs_WRs.nc"
SCALE = "wr_data/WRI_std_params.txt"
EXAMPLE = "example_data/Z0500_20250601_00.nc"
MAX_MEMBER_BYTES = 2 * 10**9

BOX = {"latitude": np.linspace(SOUTH, NORTH, 121), "longitude": np.linspace(WEST, EAST, 241)}
EXAMPLE_DAY = np.datetime64("2025-06-01")
PUBLISHED_INDEX = np.array([0.82183, 1.16919, 1.04897, -0.69489, -0.57390, -0.93231, -0.63691])
TOLERANCE = 1e-4


def read_package(path: Path, label: str) -> tuple[np.ndarray, OfficialScale]:
    """The patterns on the product grid, and their scale, once they give the published index."""
    with naming(label), TemporaryDirectory(prefix="regimecast-") as scratch:
        try:
            files = _unpack(path, Path(scratch))
            patterns = _patterns(files[PATTERNS])
            scale = OfficialScale(_daily_norm(files[WEIGHTS]), *_mean_and_std(files[SCALE]))
            example = _example(files[EXAMPLE])
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(f"the zip cannot be read ({error})", "Fetch it again.") from None
        except (KeyError, ValueError, IndexError) as error:
            raise InputError(
                f"it is not laid out as the official package is ({error!r})", "Supply version 1.1."
            ) from None
        projection = project(example / scale.norm[calendar_day(EXAMPLE_DAY)], patterns).values
        miss = np.abs((projection - scale.mean) / scale.std - PUBLISHED_INDEX).max()
        if not miss <= TOLERANCE:
            raise InputError(
                "it fails its self-check: its example misses the published index of "
                f"{EXAMPLE_DAY} by {miss:.2g}",
                "Supply an unchanged copy of version 1.1.",
            )
    window = box_window(*BOX.values())
    inside = patterns.values[:, window.rows.positions][:, :, window.columns.positions]
    return window.interpolate(inside), scale


def _unpack(path: Path, folder: Path) -> dict[str, Path]:
    files = {}
    with zipfile.ZipFile(path) as package:
        for name in (PATTERNS, WEIGHTS, SCALE, EXAMPLE):
            member = next((m for m in package.infolist() if m.filename.endswith(name)), None)
            if member is None:
                raise InputError(f"it lacks {name}", "Supply the official package, version 1.1.")
            check_size(member.file_size, MAX_MEMBER_BYTES, f"bytes in {name}")
            files[name] = folder / Path(name).name
            with package.open(member) as source, files[name].open("wb") as target:
                shutil.copyfileobj(source, target)
    return files


def _patterns(path: Path) -> xr.DataArray:
    with open_netcdf(path) as dataset:
        coords = {"regime": dataset.attrs["ClassNames"].split()} | BOX
        patterns = xr.DataArray(dataset["Z0500_mean"].values, coords, ("regime", *GRID))
    return patterns.sel(regime=list(REGIMES)).astype(float)


def _daily_norm(path: Path) -> np.ndarray:
    """The 00 UTC values of a six-hourly leap year."""
    with open_netcdf(path) as dataset:
        return dataset["normwgt"].values.reshape(CALENDAR_DAYS, 4)[:, 0].astype(float)


def _mean_and_std(path: Path) -> tuple[np.ndarray, np.ndarray]:
    names, mean, std = (line.split() for line in path.read_text("latin-1").splitlines()[1:4])
    order = [names.index(regime) for regime in REGIMES]
    return np.array(mean[1:], dtype=float)[order], np.array(std[1:], dtype=float)[order]


def _example(path: Path) -> xr.DataArray:
    """The file has no coordinates, only its grid's corners."""
    with open_netcdf(path) as dataset:
        values, corner = dataset["Z0"].values.squeeze(), dataset.attrs
    coords = {
        name: np.linspace(float(corner[f"dom{axis}min"]), float(corner[f"dom{axis}max"]), size)
        for name, axis, size in zip(GRID, "yx", values.shape, strict=True)
    }
    return xr.DataArray(values.astype(float), coords, GRID).sel(BOX)
