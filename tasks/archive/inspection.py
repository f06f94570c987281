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
from tasks.archive.catalogue import Delivery, VariableName
from tasks.archive.daily import daily_analyses, daily_forecasts
from tasks.archive.decoding import batches, join, take
from tasks.archive.drivers import read_driver_file
from tasks.archive.file_quality import AnalysisNotes, note_driver, note_runs, note_series
from tasks.base.settings import Settings
from tasks.base.settings.site import known_timezone
from tasks.readers.series import SeriesFile
from tasks.readers.variables import VARIABLES

LABELS = (
    "day",
    "lead",
    "member",
    "member_name",
    "hour",
    "start_hour",
    "is_forecast",
    "preliminary",
)

log = logging.getLogger(__name__)


def driver_table(name: str, path: Path) -> pd.DataFrame:
    """A driver's file as `date` and `value`; for the MJO, `phase` and `amplitude`."""
    series = read_driver_file(name, path, str(path))
    if not series.attrs["causal"]:
        log.warning("%s depends on later days, so no forecast can be trained on it.", path)
    note_driver(str(path), name, series)
    values = series.values
    columns = {"value": values.round(8)}
    if name == "mjo":
        columns = {
            "phase": mjo_phase(values).astype(int),
            "amplitude": mjo_amplitude(values).round(5),
        }
    return pd.DataFrame({"date": as_days(series["day"]).astype(str)} | columns)


def series_table(
    path: Path, column: str | None, timezone: str | None, decimal: str | None
) -> pd.DataFrame:
    """An impact series' file as `date` and `value`."""
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal: {decimal!r} is no decimal mark", "Give . or ,")
    try:
        timezone = timezone and known_timezone(timezone)
    except ValueError as error:
        raise InputError(f"--timezone: {error}.") from None
    series = SeriesFile(path, str(path)).series(column, timezone=timezone, decimal=decimal)
    note_series(str(path), series)
    return pd.DataFrame({"date": series.index.strftime("%Y-%m-%d"), "value": series.to_numpy()})


def field_table(
    settings: Settings, path: Path, variable: VariableName, forecast: bool
) -> pd.DataFrame:
    """A row for each field of a file, with its labels and its mean."""
    column = f"mean_{variable}" if VARIABLES[variable].grid.shape else variable
    fields = daily_fields(settings, path, variable, forecast, lambda batch: batch["mean"])
    fields = take(
        fields, np.lexsort([fields[name] for name in ("member", "member_name", "lead", "day")])
    )
    return label_table(fields).assign(**{column: fields["values"].astype(float).round(3)})


def label_table(fields: Arrays) -> pd.DataFrame:
    """Each field's `start`, `lead`, `member` and `valid` day."""
    names = fields["member_name"]
    return pd.DataFrame(
        {
            "start": fields["day"].astype(str),
            "lead": fields["lead"],
            "member": np.where(names == "", fields["member"].astype(object), names),
            "valid": (fields["day"] + fields["lead"] * DAY).astype(str),
        }
    )


def daily_fields(
    settings: Settings,
    path: Path,
    variable: VariableName,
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
    parts, analyses = [], AnalysisNotes(variable)
    for batch in batches(path, delivery, variable):
        labels = {name: batch[name] for name in LABELS}
        parts.append(labels | {"values": reduce(batch), "outline": _outline(batch["values"])})
        analyses.add(batch)
    if not parts:
        raise InputError(f"{path}: every field in it is missing", "Check the file.")
    fields = join(parts)
    if fields["lead"].any():
        fields = daily_forecasts(fields, str(path))
        if VARIABLES[variable].grid.shape:
            note_runs(str(path), fields)
        return fields
    members = [take(fields, fields["member"] == each) for each in np.unique(fields["member"])]
    members = [daily_analyses(member, str(path)) for member in members]
    analyses.warn(str(path))
    if unused := len(fields["day"]) - sum(len(member["day"]) for member in members):
        log.info("%s: %d field(s) beyond one a day are left out.", path, unused)
    return join(members)


def _outline(values: np.ndarray) -> np.ndarray:
    """Enough of each field to see that it repeats another."""
    return values.reshape(len(values), -1)[:, ::100].copy()
