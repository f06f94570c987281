"""A Zarr folder, on disk or in a zip."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath

import xarray as xr

from postproc.errors import InputError
from tasks.readers.slabs import MAX_FIELDS, check_size

GROUP_FILES = ("zarr.json", ".zgroup")  # of versions 3 and 2


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in GROUP_FILES)


def zipped_groups(archive: zipfile.ZipFile) -> list[str]:
    """The outermost Zarr folders in a zip; "" if the zip itself is one."""
    files = map(PurePosixPath, archive.namelist())
    folders = {file.parent for file in files if file.name in GROUP_FILES}
    return sorted("/".join(each.parts) for each in folders if folders.isdisjoint(each.parents))


@contextmanager
def open_zarr(path: Path, group: str = "") -> Iterator[xr.Dataset]:
    """A folder, or a group in a zip, as `netcdf_file.open_netcdf` opens a file."""
    import zarr  # slow to import, and few deployments need it

    store = (
        zarr.storage.LocalStore(path, read_only=True)
        if path.is_dir()
        else zarr.storage.ZipStore(path, mode="r")
    )
    try:
        arrays = zarr.open_group(store, mode="r", path=group, use_consolidated=False).arrays()
        with closing(store):
            for name, array in arrays:
                check_size(max(array.shape, default=0), MAX_FIELDS, f"entries along {name!r}")
            yield xr.open_zarr(
                store,
                group=group or None,
                chunks=None,
                consolidated=False,
                decode_times=False,
                decode_timedelta=False,
            )
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, KeyError, EOFError, zlib.error) as error:
        raise InputError(
            f"the Zarr folder is damaged, or lacks the names of its dimensions ({error})",
            "Fetch it again, or write it with xarray.",
        ) from None
