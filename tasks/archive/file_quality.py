"""What quality control would leave out of one file, judged by that file alone."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.cases.inputs import RUN_LEADS
from postproc.quality.analyses import height_flags, repeated_field_flags
from postproc.quality.drivers import driver_flags
from postproc.quality.flags import Flag, is_flagged
from postproc.quality.runs import describe_run, member_flags
from postproc.quality.series import series_flags
from tasks.archive.catalogue import VariableName

log = logging.getLogger(__name__)


def note_driver(label: str, name: str, series: xr.DataArray) -> None:
    """Warn of the values that a forecast would do without."""
    _warn(label, f"drivers.{name}", driver_flags(name, series))


def note_series(label: str, series: pd.Series) -> None:
    """Warn of the days of an impact series that would count as missing."""
    _warn(label, "The series", series_flags(series))


class AnalysisNotes:
    """Keeps each day's earliest field while a file is read, since a file may have many a day."""

    def __init__(self, variable: VariableName) -> None:
        self._variable = variable
        self._earliest: dict[np.datetime64, tuple[tuple[int, int], np.ndarray]] = {}

    def add(self, batch: Arrays) -> None:
        for row in np.flatnonzero(~batch["is_forecast"] & (batch["lead"] == 0)):
            day, rank = batch["day"][row], (batch["member"][row], batch["hour"][row])
            if day not in self._earliest or rank < self._earliest[day][0]:
                self._earliest[day] = rank, batch["values"][row].copy()

    def warn(self, label: str) -> None:
        if not len(days := as_days(sorted(self._earliest))):
            return
        values = np.array([self._earliest[day][1] for day in days])
        if note := ANALYSIS_NOTES.get(self._variable):
            note(label, days, values)


def _note_heights(label: str, days: np.ndarray, values: np.ndarray) -> None:
    repeated = repeated_field_flags(days, values)
    moving = ~is_flagged(days, repeated)
    _warn(label, "The analysis", repeated + height_flags(days[moving], values[moving]))


def _note_winds(label: str, days: np.ndarray, values: np.ndarray) -> None:
    note_driver(label, "spv", xr.DataArray(values, {"day": days}, attrs={"cadence": "daily"}))


# The variables whose analyses a forecast uses.
ANALYSIS_NOTES = {"height": _note_heights, "wind": _note_winds}


def note_runs(label: str, fields: Arrays) -> None:
    """Warn of members that copy another or stand still, by each field's `outline`."""
    for rows in pd.Series(fields["day"]).groupby(fields["day"]).indices.values():
        rows = rows[(fields["lead"][rows] >= 0) & (fields["lead"][rows] < RUN_LEADS)]
        if not len(rows):
            continue
        members, member = np.unique(fields["member"][rows], return_inverse=True)
        heights = np.full((len(members), RUN_LEADS, fields["outline"].shape[1]), np.nan)
        heights[member, fields["lead"][rows]] = fields["outline"][rows]
        for flag in member_flags(fields["day"][rows[0]], heights)[1]:
            log.warning("%s: %s", label, describe_run(flag, "ensemble"))


def _warn(label: str, subject: str, flags: Iterable[Flag]) -> None:
    for flag in flags:
        log.warning("%s: %s %s", label, flag.describe(subject), flag.remedy)
