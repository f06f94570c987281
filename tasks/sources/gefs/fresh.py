"""The GEFS control's step 0, as the analysis of the days that ERA5 does not have yet."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

import numpy as np

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import ServiceError
from postproc.quality.analyses import disagreement
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import VariableName
from tasks.archive.fresh import FILLED, FreshDays, read_fresh, write_fresh
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.readers.variables import VARIABLES
from tasks.sources.buckets.client import Client, Unreachable, impatient_client
from tasks.sources.buckets.transfer import in_parallel
from tasks.sources.gefs.fields import FetchedField, FieldFetcher, Missing
from tasks.sources.gefs.layout import FIELD_BYTES, FIRST_FORECAST, FieldId
from tasks.sources.source import Check, Download, Source

# At an issue time, ERA5's newest day is this old, from either source.
ERA5_DELAY = timedelta(6)
# How far back from the issue day missing days are filled.
MAX_FILLED_DAYS = 60
# The mean difference from ERA5 is taken over the newest days that both have.
OVERLAP_DAYS, MIN_OVERLAP_DAYS = 30, 10
# The last try of a live run begins at the deadline, and may first wait for other sources.
LAST_TRY = timedelta(hours=2)
TITLE = "Fresh analyses from GEFS"


class FreshAnalysis(Source):
    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.has_fresh_analysis

    def plan(self, *, quick: bool) -> list[Download]:
        if read_fresh(self.store, self.settings.schedule.newest_start(clock.now())):
            return []
        days = OVERLAP_DAYS + ERA5_DELAY.days
        return [Download(TITLE, 2 * days, days * FIELD_BYTES, "when the bulletin is issued")]

    def fill(self, *, quick: bool) -> list[str]:
        """Which days ERA5 lacks is known only at the issue time."""
        return []

    def top_up(self, starts: Sequence[date]) -> list[str]:
        faults = []
        with Client() as client:
            step_zero = _StepZero(FieldFetcher(client, self.settings.providers), self.settings)
            for start in filter(self._is_open, starts):
                faults += self._fill_days(step_zero, start)
        return faults

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"fresh analysis from GEFS": self._check}

    def _last_day(self, start: date) -> date:
        return start - timedelta(self.settings.analysis_delay)

    def _is_open(self, start: date) -> bool:
        """Whether its days are still to be fetched. Once the live run is over they never change."""
        if self._last_day(start) - ERA5_DELAY - timedelta(OVERLAP_DAYS) < FIRST_FORECAST:
            return False
        if (fresh := read_fresh(self.store, start)) is None:
            return True
        is_live = clock.now() < self.settings.schedule.deadline(start) + LAST_TRY
        return is_live and any(np.isnan(days["values"]).any() for days in fresh.values())

    def _fill_days(self, step_zero: "_StepZero", start: date) -> list[str]:
        last_day = self._last_day(start)
        is_replay = start < self.settings.schedule.newest_start(clock.now())
        window = [last_day - timedelta(back) for back in reversed(range(MAX_FILLED_DAYS))]
        earlier = read_fresh(self.store, start) or {}
        fresh: FreshDays = {}
        faults = []
        for variable in FILLED:
            # A start that was missed gets the ERA5 that there was at its issue time.
            era5 = _era5(self.store, variable, last_day - ERA5_DELAY if is_replay else last_day)
            if variable == "height" and not era5:
                # Keeping no days would say that ERA5 lacked none, and close the start.
                return []
            lacking = [day for day in window if day not in era5]
            if not (era5 and lacking):
                continue
            values = np.full((len(lacking), *next(iter(era5.values())).shape), np.nan, np.float32)
            if variable in earlier and earlier[variable]["day"].tolist() == lacking:
                values = earlier[variable]["values"]
            fresh[variable] = {"day": as_days(lacking), "values": values}
            try:
                step_zero.fill(variable, fresh[variable], era5)
            except ServiceError as fault:
                if is_replay and isinstance(fault, Unreachable):
                    raise ServiceError(f"{fault} Past starts wait for their data.") from None
                faults.append(str(fault))
        write_fresh(self.store, start, fresh)
        return faults[:1]

    def _check(self) -> str:
        wanted = FieldId("forecast", "height", clock.now().date() - timedelta(1), 0, 0)
        with impatient_client() as client:
            field = FieldFetcher(client, self.settings.providers, walk=False).fetch(wanted)
        if isinstance(field, Missing):
            raise ServiceError(
                f"step 0 of {wanted.start} could not be had ({field.reason})",
                "Check providers.gefs_urls and providers.gefs_path.",
            )
        return f"step 0 of {wanted.start} is there."


class _StepZero:
    """Fetches each day once, however many starts want it."""

    def __init__(self, fetcher: FieldFetcher, settings: Settings) -> None:
        self._fetcher, self._connections = fetcher, settings.providers.connections
        self._fields: dict[tuple[VariableName, date], FetchedField | Missing] = {}

    def fill(self, variable: VariableName, fresh: Arrays, era5: dict[date, np.ndarray]) -> None:
        """Fill the missing `values` in place, with step 0 less its mean difference from ERA5.

        Raises:
            ServiceError: If the last day stays missing, or the difference cannot be measured.
        """
        days = fresh["day"].tolist()
        missing = [d for d, v in zip(days, fresh["values"], strict=True) if np.isnan(v).any()]
        if found := self._values(variable, missing):
            difference = self._mean_difference(variable, era5)
            for day, values in found.items():
                fresh["values"][days.index(day)] = values - difference
        if isinstance(last := self._fields.get((variable, days[-1])), Missing):
            raise ServiceError(f"GEFS's step 0 of {days[-1]} could not be had ({last.reason}).")

    def _mean_difference(self, variable: VariableName, era5: dict[date, np.ndarray]) -> np.ndarray:
        both = self._values(variable, sorted(era5)[-OVERLAP_DAYS:])
        if len(both) < MIN_OVERLAP_DAYS:
            raise ServiceError(
                f"GEFS's step 0 was not used: it shares only {len(both)} recent days with ERA5, "
                f"and {MIN_OVERLAP_DAYS} are needed to measure their difference."
            )
        differences = np.array([values - era5[day] for day, values in both.items()])
        if cause := disagreement(variable, differences, VARIABLES[variable].largest_disagreement):
            raise ServiceError(
                f"GEFS's step 0 was not used: {cause}",
                "Check providers.gefs_urls and providers.gefs_path.",
            )
        return differences.mean(axis=0)

    def _values(self, variable: VariableName, days: list[date]) -> dict[date, np.ndarray]:
        new = [day for day in days if (variable, day) not in self._fields]
        jobs = (partial(self._fetcher.fetch, FieldId("forecast", variable, d, 0, 0)) for d in new)
        fields = in_parallel(TITLE, self._fetcher.client, jobs, len(new), self._connections)
        self._fields |= {(variable, day): field for day, field in zip(new, fields, strict=True)}
        outcomes = {day: self._fields[variable, day] for day in days}
        return {
            day: field.values for day, field in outcomes.items() if isinstance(field, FetchedField)
        }


def _era5(store: Objects, variable: VariableName, last_day: date) -> dict[date, np.ndarray]:
    """The archive's fields of the days that filling may need, up to `last_day`."""
    first_day = last_day - timedelta(MAX_FILLED_DAYS + OVERLAP_DAYS)
    return {
        day: values
        for year in archived_years(store, variable, first_day.year)
        for day, values in zip(year["day"].tolist(), year["values"], strict=True)
        if first_day <= day <= last_day
    }
