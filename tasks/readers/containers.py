"""Tell GRIB, netCDF, Zarr and zip files apart by their content, and unpack the zips."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, TypeVar

import xarray as xr

from postproc.errors import InputError
from tasks.readers.netcdf_file import open_netcdf
from tasks.readers.slabs import NoSuchField, check_size, naming
from tasks.readers.zarr_folder import is_zarr, open_zarr, zipped_groups

MAX_ZIP_MEMBERS = 50_000
MAX_UNZIPPED_BYTES = 50 * 10**9
# Real fields shrink to a third or so. Small files may shrink as much as they like.
MAX_ZIP_RATIO, SMALL_ZIP_BYTES = 100, 200 * 10**6

SIGNATURES = {b"GRIB": "grib", b"CDF": "netcdf", b"\x89HDF": "netcdf", b"PK": "zip"}
DATA_SUFFIXES = (".grib", ".grib1", ".grib2", ".grb", ".grb2", ".nc", ".nc4", ".zip")

T = TypeVar("T")
GribReader = Callable[[IO[bytes]], Iterator[T]]
DatasetReader = Callable[[xr.Dataset], Iterator[T]]


def read_any(path: Path, grib: GribReader[T], dataset: DatasetReader[T]) -> Iterator[T]:
    """What the reader for its format finds in the file, or in each file of a zip."""
    try:
        if is_zarr(path):
            yield from _read_opened(open_zarr(path), dataset)
            return
        with path.open("rb") as stream:
            kind = _format(stream)
            if kind == "grib":
                yield from grib(stream)
            elif kind == "netcdf":
                yield from _read_opened(open_netcdf(path), dataset)
            elif kind == "zip":
                yield from _read_zip(path, grib, dataset)
            else:
                raise _unknown(stream)
    except OSError as error:
        raise InputError(
            f"it cannot be read ({error.strerror or error})", "Check the path and its permissions."
        ) from None


def holds_fields(path: Path) -> bool:
    """Whether the file is of a format that `read_any` knows. One that cannot be opened is not."""
    try:
        if is_zarr(path):
            return True
        with path.open("rb") as stream:
            return _format(stream) is not None
    except OSError:
        return False


def _read_opened(
    opening: AbstractContextManager[xr.Dataset], read: DatasetReader[T]
) -> Iterator[T]:
    with opening as opened:
        yield from read(opened)


def _read_zip(path: Path, grib: GribReader[T], dataset: DatasetReader[T]) -> Iterator[T]:
    absent = NoSuchField("the zip holds no GRIB or netCDF file", "Supply one that does.")
    found = False
    try:
        with zipfile.ZipFile(path) as archive:
            _check_zip(archive)
            if groups := zipped_groups(archive):
                for group in groups:
                    yield from _read_opened(open_zarr(path, group), dataset)
                return
            for member in _members(archive):
                try:
                    with naming(member.filename), archive.open(member) as content:
                        for item in _read_member(content, member.filename, grib, dataset):
                            found = True
                            yield item
                except NoSuchField as error:
                    absent = error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(
            f"the zip is cut short, damaged or of an unusual kind ({error})",
            "Fetch it again, or unzip it yourself.",
        ) from None
    if not found:
        raise absent


def _check_zip(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * sum(each.compress_size for each in members)):
        raise InputError(
            f"the zip unpacks to {size:,} bytes, past the limit of {MAX_ZIP_RATIO} times its own "
            "size",
            "If it really holds weather data, unzip it yourself.",
        )
    if any(member.flag_bits & 1 for member in members):
        raise InputError("the zip needs a password", "Unzip it yourself.")


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = archive.infolist()
    check_size(len(members), MAX_ZIP_MEMBERS, "files in a zip")
    check_size(sum(member.file_size for member in members), MAX_UNZIPPED_BYTES, "bytes unzipped")
    # macOS adds a hidden twin of every file.
    return [
        member
        for member in members
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]


def _read_member(
    content: IO[bytes], name: str, grib: GribReader[T], dataset: DatasetReader[T]
) -> Iterator[T]:
    kind = _format(content)
    if kind == "grib":
        yield from grib(content)
    elif kind == "netcdf":
        with TemporaryDirectory() as folder:
            copy = Path(folder) / "member.nc"
            with copy.open("wb") as target:
                shutil.copyfileobj(content, target)
            yield from _read_opened(open_netcdf(copy), dataset)
    elif name.lower().endswith(DATA_SUFFIXES):
        if kind == "zip":
            raise InputError("it is a zip inside a zip", "Unzip the outer one yourself.")
        raise _unknown(content)


def _format(stream: IO[bytes]) -> str | None:
    head = stream.read(4)
    stream.seek(0)
    return next((kind for first, kind in SIGNATURES.items() if head.startswith(first)), None)


def _unknown(stream: IO[bytes]) -> InputError:
    head = stream.read(20)
    cause = f"it is not GRIB, netCDF or zip (it begins {head!r})" if head else "it is empty"
    return InputError(cause, "Check the path, or fetch the file again.")
