"""One public copy of ERA5, read as the 00 UTC field of a day on the product grid."""

from datetime import date

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.regrid import TOLERANCE, box_window, wrapped
from tasks.readers.fields import on_kept_grid
from tasks.readers.slabs import LABELS, Slab
from tasks.readers.variables import REGIME_BOX, VARIABLES, Variable
from tasks.sources.buckets.client import Client, WrongReply
from tasks.sources.open_era5.zarr_store import ZarrStore

# WeatherBench 2 holds means over cells this wide. ARCO's points are averaged over the same cells.
CELL_DEGREES = 1.5
PRODUCT_GRID = box_window(LATITUDES, LONGITUDES)


class Era5Copy:
    """It raises `NotInBucket`, `WrongReply` and `Unreachable`, as the client does."""

    def __init__(self, client: Client, url: str) -> None:
        self._store = store = ZarrStore(client, url)
        self._levels = store.axis("level")
        self._latitudes, self._longitudes = store.axis("latitude"), store.axis("longitude")
        self._rows, self._row_weights = _cell_weights(self._latitudes, LATITUDES, meridional=True)
        self._columns, self._column_weights = _cell_weights(
            self._longitudes, LONGITUDES, meridional=False
        )
        self._position_of = _midnights(store)
        # ARCO's time axis runs decades ahead of its data, so its attributes give the real span.
        self.first_day = self._stated("valid_time_start", min(self._position_of))
        self.last_final_day = self._stated("valid_time_stop", max(self._position_of))
        self.last_day = max(self._stated("valid_time_stop_era5t", date.min), self.last_final_day)
        self.states_its_end = "valid_time_stop" in store.attributes

    def field(self, name: str, day: date) -> np.ndarray:
        """A variable's field in our unit, on its kept grid."""
        variable = VARIABLES[name]
        try:
            if variable.grid is REGIME_BOX:
                window, points = PRODUCT_GRID, self._read(variable, day, self._rows, self._columns)
                points = self._row_weights @ points @ self._column_weights.T
            else:
                window = variable.grid.window(self._latitudes, self._longitudes)
                points = self._read(variable, day, window.rows.positions, window.columns.positions)
            units = self._store.array(variable.era5_name).units
            return on_kept_grid(variable, Slab(_label(day), points[None], units, window))[0][0]
        except InputError as implausible:
            raise WrongReply(implausible.cause) from None

    def _read(
        self, variable: Variable, day: date, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        name, level = variable.era5_name, variable.hectopascals
        if level not in self._levels:
            raise WrongReply(f"it has no level at {level} hPa")
        if day not in self._position_of:
            raise WrongReply(f"its time axis lacks {day} 00 UTC")
        positions = {
            "time": np.array(self._position_of[day]),
            "level": np.array((self._levels == level).argmax()),
            "latitude": rows[:, None],
            "longitude": columns,
        }
        values = self._store.values(name, positions).astype(float)
        if not np.isfinite(values).all():
            raise WrongReply("the field has missing values")
        return values

    def _stated(self, attribute: str, default: date) -> date:
        stated = self._store.attributes.get(attribute)
        try:
            return default if stated is None else date.fromisoformat(str(stated)[:10])
        except ValueError:
            raise WrongReply(f"its {attribute} is not a date") from None


def _midnights(store: ZarrStore) -> dict[date, int]:
    """Where each day's 00 UTC lies on the time axis."""
    encoded = xr.Variable("time", store.axis("time"), {"units": store.array("time").units})
    try:
        times = xr.coders.CFDatetimeCoder(use_cftime=False).decode(encoded).values
    except ValueError:
        raise WrongReply("its time axis cannot be decoded") from None
    if times.dtype.kind != "M":
        raise WrongReply("its time axis has no units")
    days = times.astype("datetime64[D]")
    if not (positions := np.flatnonzero(days == times)).size:
        raise WrongReply("its time axis has no 00 UTC")
    return dict(zip(days[positions].tolist(), positions.tolist(), strict=True))


def _cell_weights(
    source: np.ndarray, targets: np.ndarray, *, meridional: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The source positions that reach into the targets' cells, and weights (target, position)."""
    offsets = wrapped(source - targets[:, None])
    if len(source) < 2 or (abs(offsets).min(axis=1) > TOLERANCE).any():
        raise WrongReply("its grid does not include every third whole degree")
    half_step, half_cell = abs(source[1] - source[0]) / 2, CELL_DEGREES / 2
    edges = np.array([offsets - half_step, offsets + half_step]).clip(-half_cell, half_cell)
    overlaps = edges[1] - edges[0] > TOLERANCE
    if meridional:
        edges = np.sin(np.deg2rad((edges + targets[:, None]).clip(-90, 90)))
    positions = np.flatnonzero(overlaps.any(axis=0))
    weights = ((edges[1] - edges[0]) * overlaps)[:, positions]
    return positions, weights / weights.sum(axis=1, keepdims=True)


def _label(day: date) -> np.ndarray:
    label = np.zeros(1, LABELS)
    label["start"] = day
    return label
