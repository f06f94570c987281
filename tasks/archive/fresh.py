"""For each start, the days that ERA5 lacked at its issue time, and what stood in for them.

They are kept apart from the analyses, so training and verification never see them, and they are
kept for good, so a replay knows what the live run knew.
"""

from datetime import date
from pathlib import PurePosixPath

from postproc.arrays import Arrays, nest, unnest
from tasks.archive.catalogue import Variable
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.objects import Objects

FOLDER = "archive/fresh/"
# By variable: `day`, and `values` with NaN where nothing stood in.
FreshDays = dict[Variable, Arrays]


def read_fresh(store: Objects, start: date) -> FreshDays | None:
    if (arrays := read_arrays(store, f"{FOLDER}{start}.npz")) is None:
        return None
    variables: tuple[Variable, ...] = ("height", "wind")
    return {variable: days for variable in variables if (days := unnest(variable, arrays))}


def write_fresh(store: Objects, start: date, fresh: FreshDays) -> None:
    arrays = {k: v for variable, days in fresh.items() for k, v in nest(variable, days).items()}
    store.write(f"{FOLDER}{start}.npz", encode_arrays(arrays))


def starts_with_fresh_days(store: Objects) -> set[date]:
    return {date.fromisoformat(PurePosixPath(key).stem) for key in store.keys(FOLDER)}
