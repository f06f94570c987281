"""The models of each impact series, with the runs that were known at an issue time."""

import logging
import os
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_days
from postproc.errors import InputError
from postproc.impacts.runs import ModelRuns, labelled_runs, next_start, pooled_by_day
from postproc.quality.series_runs import screen_runs
from tasks.archive import gefs_temperature
from tasks.archive.local_paths import file_signature, matching_files
from tasks.archive.series_runs import Offer, RunCopy, steps_in_use
from tasks.base.settings import Settings
from tasks.base.settings.impact_ensembles import ImpactEnsembleSettings
from tasks.base.settings.site import TEMPERATURE, ImpactSettings
from tasks.base.store.derived import digest
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import SERIES_RUNS
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin.impacts.simulated import SIMULATED_MODEL, simulated_runs
from tasks.readers.run_steps import by_start, conflicting, daily_values
from tasks.readers.runs import READER_VERSION, read_runs
from tasks.readers.slabs import Names

HOUR = np.timedelta64(1, "h")
# Runs that are left out are mentioned for so long.
NOTED_FOR = 62 * DAY
TWO_FILES = "two files give one member different values, and the last is used"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Model:
    """All of a model's sound runs. Those that start at different hours of a day are still apart."""

    runs: ModelRuns
    delay_hours: int | None = None
    faults: list[str] = field(default_factory=list)  # sentences
    failed: dict[str, np.ndarray] = field(default_factory=dict)  # the runs' starts, by cause


class SeriesEnsembles:
    """Reads each model when it is first wanted, and writes its copy only in `save`."""

    def __init__(self, settings: Settings, store: Objects) -> None:
        self._settings, self._store = settings, store
        self._models: dict[str, _Model] = {}
        self._unsaved: dict[str, RunCopy] = {}

    def known_at(self, impact: ImpactSettings, start: date) -> list[ModelRuns]:
        """Each of a series' models, with the runs that were due at a start's issue time.

        One that is missing, late or broken has a note, and perhaps no run.
        """
        issue_time = np.datetime64(start) + self._settings.schedule.delay_hours * HOUR
        known = []
        for name, model in self._models_of(impact).items():
            due = model.runs.due_by(issue_time)
            due = replace(due, name=name, values=pooled_by_day(due.values))
            notes = self._notes(model, due.values, np.datetime64(start), issue_time)
            note = " ".join(f"{impact.name}, model {name}: {each}" for each in notes)
            known.append(replace(due, note=note or None))
        return known

    def require_files(self, impact: ImpactSettings) -> None:
        """Raise InputError if a model of this series has a file that is missing or unreadable."""
        for name, model in self._models_of(impact).items():
            if model.faults:
                raise InputError(f"{impact.name}, model {name}: {' '.join(model.faults)}")

    def save(self) -> None:
        """Keep the runs of each model whose files have changed."""
        while self._unsaved:
            key, copy = self._unsaved.popitem()
            self._store.write(key, encode_arrays(copy.to_arrays()))

    def _models_of(self, impact: ImpactSettings) -> dict[str, _Model]:
        if impact is TEMPERATURE:
            starts, values = simulated_runs(self._settings.simulation)
            due, is_reforecast = self._due(starts, None), np.zeros(len(starts), bool)
            runs = labelled_runs(values, starts, due, is_reforecast)
            return {SIMULATED_MODEL: _Model(ModelRuns(SIMULATED_MODEL, runs))}
        return {table.name: self._model(table) for table in impact.ensemble}

    def _model(self, table: ImpactEnsembleSettings) -> _Model:
        """Series that name the same runs share one reading of them."""
        if (reading := repr(table.model_copy(update={"name": ""}))) not in self._models:
            try:
                self._models[reading] = self._read_model(table)
            except StoreUnavailable:
                raise
            except InputError as fault:
                self._models[reading] = _without_runs(table, str(fault))
            except Exception:
                # No model, however odd its files, may stop the series' forecast.
                log.exception("The runs of the model %r could not be read", table.name)
                self._models[reading] = _without_runs(table, "its runs could not be read.")
        return self._models[reading]

    def _read_model(self, table: ImpactEnsembleSettings) -> _Model:
        # Paths leave out the deployment's folder, so that it can move.
        offers = {
            os.path.relpath(pattern, table.folder): _files(table, pattern)
            for pattern in table.files
        }
        faults = [f"no file matches {Path(each).name}." for each in offers if not offers[each]]
        copies, unread = [], []
        for pattern, offered in (offers or {"gefs": self._gefs_runs(table)}).items():
            quantity = pattern, table.variable, table.names.variable, *map(tuple, table.points)
            key = SERIES_RUNS.key(pattern=digest(repr(quantity)))
            old = self._unsaved.get(key) or RunCopy.from_arrays(read_arrays(self._store, key))
            copy, its_faults = old.updated(offered)
            if copy is not old:
                self._unsaved[key] = copy
            copies.append(copy)
            unread += its_faults
        faults += map(str, unread[:1])
        if len(unread) > 1:
            faults.append(f"{len(unread) - 1} more of its files cannot be read.")
        steps = steps_in_use(copies)
        starts, values, is_reforecast = by_start(daily_values(steps))
        if len(steps) and not len(starts):
            faults.append("its runs have no whole day.")
        values, failed = screen_runs(starts, values)
        kept = np.isfinite(values).any(axis=(1, 2))
        due = self._due(starts, table.run_delay_hours)
        runs = labelled_runs(values[kept], starts[kept], due[kept], is_reforecast[kept])
        failed[TWO_FILES] = np.unique(conflicting(steps[~steps["is_reforecast"]])["start"])
        return _Model(ModelRuns(table.name, runs), table.run_delay_hours, faults, failed)

    def _gefs_runs(self, table: ImpactEnsembleSettings) -> list[Offer]:
        read = partial(gefs_temperature.read_run, self._store, points=table.points)
        return [
            Offer(f"{kind} {start}", str(members), partial(read, kind, start, members))
            for (kind, start), members in gefs_temperature.held_members(self._store).items()
        ]

    def _due(self, starts: np.ndarray, delay_hours: int | None) -> np.ndarray:
        """When runs may be used: by default with their day's bulletin, once they have begun."""
        if delay_hours is not None:
            return np.asarray(starts + delay_hours * HOUR)
        return np.asarray(
            np.maximum(starts, as_days(starts) + self._settings.schedule.delay_hours * HOUR)
        )

    def _notes(
        self, model: _Model, runs: xr.DataArray, start: np.datetime64, issue_time: np.datetime64
    ) -> list[str]:
        notes = list(model.faults)
        for cause, failed in model.failed.items():
            is_due = self._due(failed, model.delay_hours) <= issue_time
            if len(days := np.unique(as_days(failed[is_due & (failed > start - NOTED_FOR)]))):
                notes.append(f"in {_runs_of(days)} {cause}.")
        if not len(starts := as_days(runs["start"].values)):
            return [*notes, "it has no run that is due, so the forecast does without it."]
        last_day = starts[-1] + np.flatnonzero(np.isfinite(runs.values[-1]).any(axis=0))[-1] * DAY
        if last_day <= start:
            notes.append(
                f"its newest run, of {starts[-1]}, has ended, so the forecast does without it."
            )
        elif (expected := next_start(starts)) is not None:
            delay = runs["due"].values[-1] - starts[-1]
            if expected + delay <= issue_time:
                notes.append(f"a newer run is late, so that of {starts[-1]} is the newest.")
        return notes


def _files(table: ImpactEnsembleSettings, pattern: str) -> list[Offer]:
    names = Names(**table.names.model_dump())
    return [
        Offer(
            os.path.relpath(path, table.folder),
            f"{file_signature(path)} {names} {READER_VERSION}",
            # Notes are public, and the file's folder is not.
            partial(read_runs, path, table.variable, table.points, path.name, names),
        )
        for path in map(Path, matching_files(pattern))
    ]


def _runs_of(days: np.ndarray) -> str:
    return f"the run of {days[0]}" if len(days) == 1 else f"{len(days)} runs up to {days[-1]}"


def _without_runs(table: ImpactEnsembleSettings, fault: str) -> _Model:
    never = np.array([], "datetime64[s]")
    runs = labelled_runs(np.empty((0, 0, 0)), never, never, np.array([], bool))
    return _Model(ModelRuns(table.name, runs), faults=[fault])
