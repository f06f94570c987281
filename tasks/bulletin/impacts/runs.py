"""The models of each impact series, with the runs that were known at an issue time."""

import logging
import os
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_days
from postproc.errors import InputError
from postproc.impacts.runs import ModelRuns, labelled_runs, next_start, pooled_by_day
from postproc.quality.series_runs import screen_runs
from tasks.archive import gefs_temperature
from tasks.archive.local_paths import file_signature, matching_files
from tasks.archive.series_runs import Offer, RunCopy
from tasks.base.settings import Settings
from tasks.base.settings.impact_ensembles import ImpactEnsembleSettings
from tasks.base.settings.site import ImpactSettings
from tasks.base.store.derived import digest
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import SERIES_RUNS
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin.impacts.simulated import SIMULATED_MODEL, TEMPERATURE, simulated_runs
from tasks.readers.run_steps import by_start, conflicting, daily_values
from tasks.readers.runs import READER_VERSION, read_runs
from tasks.readers.slabs import Names

HOUR = np.timedelta64(1, "h")
# Runs that are left out are mentioned for so long.
NOTED_FOR = 62 * DAY
TWO_FILES = "two files give one member different values, and the last by name is used"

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
        self._models: dict[str, list[_Model]] = {}
        self._unsaved: dict[str, RunCopy] = {}
        self._read_file = lru_cache(8)(read_runs)

    def known_at(self, impact: ImpactSettings, start: date) -> list[ModelRuns]:
        """Each of a series' models, with the runs that were due at a start's issue time.

        One that is missing, late or broken has a note, and perhaps no run.
        """
        if impact.name not in self._models:
            self._models[impact.name] = self._read_models(impact)
        issue_time = np.datetime64(start) + self._settings.schedule.delay_hours * HOUR
        known = []
        for model in self._models[impact.name]:
            due = model.runs.due_by(issue_time)
            due = replace(due, values=pooled_by_day(due.values))
            notes = self._notes(model, due.values, np.datetime64(start), issue_time)
            note = " ".join(f"{impact.name}, model {due.name}: {each}" for each in notes)
            known.append(replace(due, note=note or None))
        return known

    def save(self) -> None:
        """Keep the runs of each model whose files have changed."""
        while self._unsaved:
            key, copy = self._unsaved.popitem()
            self._store.write(key, encode_arrays(copy.to_arrays()))

    def _read_models(self, impact: ImpactSettings) -> list[_Model]:
        if impact is TEMPERATURE:
            starts, values = simulated_runs(self._settings.simulation)
            runs = labelled_runs(
                values, starts, self._due(starts, None), np.zeros(len(starts), bool)
            )
            return [_Model(ModelRuns(SIMULATED_MODEL, runs))]
        models = []
        for table in impact.ensemble:
            try:
                models.append(self._read_model(impact, table))
            except StoreUnavailable:
                raise
            except InputError as fault:
                models.append(_without_runs(table, str(fault)))
            except Exception:
                # No model, however odd its files, may stop the series' forecast.
                log.exception("The model %r of %r failed", table.name, impact.name)
                models.append(_without_runs(table, "its runs could not be read."))
        return models

    def _read_model(self, impact: ImpactSettings, table: ImpactEnsembleSettings) -> _Model:
        quantity = impact.name, table.name, table.source, table.variable, *map(tuple, table.points)
        key = SERIES_RUNS.key(model=digest(repr(quantity)))
        offers, patterns, faults = (
            self._gefs_runs(table) if table.source == "gefs" else self._files(table)
        )
        old = RunCopy.from_arrays(read_arrays(self._store, key))
        copy, unread = old.updated(offers, patterns)
        if copy is not old:
            self._unsaved[key] = copy
        faults += map(str, unread[:1])
        if len(unread) > 1:
            faults.append(f"{len(unread) - 1} more of its files cannot be read.")
        steps = copy.in_use()
        starts, values, is_reforecast = by_start(daily_values(steps))
        if len(steps) and not len(starts):
            faults.append("its runs have no whole day.")
        values, failed = screen_runs(starts, values)
        kept = np.isfinite(values).any(axis=(1, 2))
        due = self._due(starts, table.run_delay_hours)
        runs = labelled_runs(values[kept], starts[kept], due[kept], is_reforecast[kept])
        failed[TWO_FILES] = np.unique(conflicting(steps[~steps["is_reforecast"]])["start"])
        return _Model(ModelRuns(table.name, runs), table.run_delay_hours, faults, failed)

    def _files(self, table: ImpactEnsembleSettings) -> tuple[list[Offer], list[str], list[str]]:
        """The files, their patterns, and a sentence for each pattern that has none."""
        # Without the deployment's folder, so that it can move and stays out of public notes.
        relative = partial(os.path.relpath, start=table.folder)
        offers, faults, names = [], [], Names(**table.names.model_dump())
        for pattern in table.files:
            if not (paths := list(map(Path, matching_files(pattern)))):
                faults.append(f"no file matches {Path(pattern).name}.")
            for path in paths:
                signature = f"{file_signature(path)} {names} {READER_VERSION}"
                read = partial(
                    self._read_file, path, table.variable, table.points, path.name, names
                )
                offers.append(Offer(relative(pattern), relative(path), signature, read))
        return offers, [relative(pattern) for pattern in table.files], faults

    def _gefs_runs(self, table: ImpactEnsembleSettings) -> tuple[list[Offer], list[str], list[str]]:
        read = partial(gefs_temperature.read_run, self._store, points=table.points)
        offers = [
            Offer("gefs", f"{kind} {start}", str(members), partial(read, kind, start, members))
            for (kind, start), members in gefs_temperature.held_members(self._store).items()
        ]
        return offers, ["gefs"], []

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


def _runs_of(days: np.ndarray) -> str:
    return f"the run of {days[0]}" if len(days) == 1 else f"{len(days)} runs up to {days[-1]}"


def _without_runs(table: ImpactEnsembleSettings, fault: str) -> _Model:
    never = np.array([], "datetime64[s]")
    runs = labelled_runs(np.empty((0, 0, 0)), never, never, np.array([], bool))
    return _Model(ModelRuns(table.name, runs), faults=[fault])
