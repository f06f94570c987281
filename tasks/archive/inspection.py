"""Files as regimecast reads them, in tables."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import DAY, as_days
from postproc.cases.drivers import mjo_amplitude, mjo_phase
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery, Variable
from tasks.archive.decoding import batches, join, take
from tasks.archive.drivers import read_driver_file
from tasks.base.settings import Settings

LABELS = ("day", "lead", "member", "hour", "is_forecast")

log = logging.getLogger(__name__)


def driver_table(name: str, path: Path) -> pd.DataFrame:
    series = read_driver_file(name, path, str(path))
    if not series.attrs["causal"]:
        log.warning("%s depends on later days, so no forecast can be trained on it.", path)
    values = series.values
    columns = {"value": values.round(8)}
    if name == "mjo":
        columns = {
            "phase": mjo_phase(values).astype(int),
            "amplitude": mjo_amplitude(values).round(5),
        }
    return pd.DataFrame({"date": as_days(series["day"]).astype(str)} | columns)


def field_table(settings: Settings, path: Path, variable: Variable, forecast: bool) -> pd.DataFrame:
    column, kept = ("mean_height", "mean_height") if variable == "height" else ("wind", "values")
    fields = daily_fields(settings, path, variable, forecast, lambda batch: batch[kept])
    table = label_table(fields).assign(**{column: fields["values"].astype(float).round(3)})
    return table.sort_values(["start", "lead", "member"], kind="stable")


def label_table(fields: Arrays) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "start": fields["day"].astype(str),
            "lead": fields["lead"],
            "member": fields["member"],
            "valid": (fields["day"] + fields["lead"] * DAY).astype(str),
        }
    )


def daily_fields(
    settings: Settings,
    path: Path,
    variable: Variable,
    forecast: bool,
    reduce: Callable[[Arrays], np.ndarray],
) -> Arrays:
    """The labels of the fields that the archive would use, with what `reduce` makes of them."""
    delivery = Delivery(
        name=str(path),
        source="files",
        kind="forecast" if forecast else "analysis",
        names=(settings.ensemble if forecast else settings.analysis).names,
    )
    parts = [
        {name: batch[name] for name in LABELS} | {"values": reduce(batch)}
        for batch in batches(path, delivery, variable)
    ]
    if not parts:
        raise InputError(f"{path}: every field in it is missing. Check the file.")
    fields = join(parts)
    used = fields["hour"] == fields["hour"].min()
    if not used.all():
        log.info("%s: %d field(s) at later hours of the day are not used.", path, (~used).sum())
    return take(fields, used)
