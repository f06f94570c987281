"""Files as regimecast reads them, in tables."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import DAY, as_days
from postproc.cases.drivers import mjo_amplitude, mjo_phase
from postproc.errors import InputError
from postproc.quality.series_runs import screen_runs
from postproc.regimes.points import Point, checked_point
from tasks.archive.catalogue import Delivery, VariableName
from tasks.archive.daily import LAGGED_MEMBER_STEP, daily_analyses, daily_forecasts
from tasks.archive.decoding import batches, join, take
from tasks.archive.drivers import read_driver_file
from tasks.archive.file_quality import AnalysisNotes, note_driver, note_runs, note_series
from tasks.base.settings import Settings
from tasks.base.settings.site import known_timezone
from tasks.readers.run_steps import by_start, daily_values
from tasks.readers.runs import read_runs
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


def ensemble_table(path: Path, variable: str | None, at: Sequence[str]) -> pd.DataFrame:
    """An impact's ensemble as `start`, `lead`, `member`, `valid` and `value`."""
    file = read_runs(path, variable, [_point(text) for text in at], str(path))
    if (days := daily_values(file.steps)).empty:
        raise InputError(f"{path}: its runs have no whole day", "Supply all the steps of each day.")
    if file.steps["is_total"].any():
        log.info("%s: its totals are read as each day's own amount.", path)
    for cause, starts in screen_runs(*by_start(days)[:2])[1].items():
        log.warning("%s: in %d run(s) from %s %s.", path, len(starts), as_days(starts)[0], cause)
    day, hour = as_days(days["start"]), days["start"].dt.hour
    lag = hour - hour.groupby([day, days["member"].to_numpy()]).transform("min")
    names = days["member"].map(defaultdict(str, file.member_names))
    names = names.mask((names != "") & (lag > 0), names + "+" + lag.astype(str) + "h")
    fields = {
        "day": day,
        "lead": days["lead"].to_numpy(),
        "member": (days["member"] + LAGGED_MEMBER_STEP * lag).to_numpy(),
        "member_name": names.to_numpy(str),
        "value": days["value"].to_numpy(np.float32),
    }
    fields = take(fields, np.lexsort([fields[n] for n in ("member", "member_name", "lead", "day")]))
    return label_table(fields).assign(value=fields["value"])


def _point(text: str) -> Point:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--at: {text!r} is no point", "Write one as 52.5,-1.9") from None
    try:
        return checked_point(numbers)
    except ValueError as error:
        raise InputError(f"--at: {error}.") from None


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
