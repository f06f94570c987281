"""What the GRIB and netCDF readers hand back, and their limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from postproc.errors import InputError
from postproc.regimes.regrid import GridWindow

MAX_GRID_POINTS = 30_000_000  # a global 0.05-degree grid has 26 million
MAX_FIELDS = 5_000_000  # a year of ECMWF reforecasts has about 2 million
SLAB_VALUES = 2_000_000

FORECAST_TYPES = ("fc", "cf", "pf", "cp")
ANALYSIS_TYPES = ("an", "4v", "ia")
ENSEMBLE_STATISTICS = ("em", "es", "ep", "cm", "cs")

LABELS = np.dtype(
    [
        ("start", "datetime64[ns]"),
        ("lead_hours", "int64"),
        ("member", "int64"),
        ("is_forecast", "bool"),
        ("set_date", "datetime64[ns]"),
        ("process", "int64"),
        ("preliminary", "bool"),
        ("member_name", "U32"),  # only where the name is not a number
        ("period_hours", "int64"),  # of a mean or a total that ends at the lead; 0 for an instant
    ]
)


class NoSuchField(InputError):
    """The file is sound, but does not hold the field that was asked for."""


@dataclass(frozen=True)
class Names:
    """What a netCDF file calls things, where its names are not recognised."""

    variable: str | None = None
    start: str | None = None
    lead: str | None = None
    member: str | None = None


@dataclass(frozen=True)
class Slab:
    """A bounded run of fields on one grid, in the file's own units."""

    labels: np.ndarray  # of dtype LABELS
    values: np.ndarray  # (field, row, column) on the window; NaN where missing
    units: str
    window: GridWindow


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"it is past the limit of {limit:,} {what} ({count:,})", "Split it or cut it down."
        )


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Put the file's name in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{label}: {error.cause}", error.remedy) from None
