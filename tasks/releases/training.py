"""From the archive to a promoted release."""

import logging
from dataclasses import replace
from datetime import date

import numpy as np

from postproc.arrays import Arrays
from postproc.calendar import as_date
from postproc.cases.inputs import Inputs
from postproc.errors import InputError, ServiceError
from postproc.model.promotion import headline_errors, skill_fault, trial_fault
from postproc.model.training import Training, train
from postproc.regimes.index import Definition
from tasks.archive.analyses import last_archived_day
from tasks.archive.delays import source_delays
from tasks.archive.loading import load_inputs
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.releases.definition import definition_for
from tasks.releases.extras import learn_extras
from tasks.releases.index import ReleaseEntry, list_release, read_releases
from tasks.releases.manifest import describe_training
from tasks.releases.out_of_fold import out_of_fold_arrays, save_out_of_fold
from tasks.releases.stored import Manifest, Release, load_errors, save_release

log = logging.getLogger(__name__)


def choose_cut_off(settings: Settings, store: Objects, until: date | None) -> np.datetime64:
    """The last day that a training may see and that the archive has."""
    if (last_day := last_archived_day(store)) is None:
        raise InputError("The archive holds no analysis. Run `regimecast bootstrap` first.")
    allowed = until or as_date(
        source_delays(settings).last_analysis_day(newest_start(settings, store))
    )
    return min(np.datetime64(allowed), last_day)


def causal_inputs(
    settings: Settings, store: Objects, definition: Definition, until: date = date.max
) -> Inputs:
    inputs = load_inputs(settings, store, definition, until=until)
    for name, series in inputs.drivers.items():
        if not series.attrs["causal"]:
            raise InputError(
                f"drivers.{name} is {series.attrs['index'].upper()}, whose values depend on later "
                "days, so a forecast cannot be trained on it. Use ROMI or RMM."
            )
    return _without_quick_gefs(settings, inputs)


def _without_quick_gefs(settings: Settings, inputs: Inputs) -> Inputs:
    """GEFS is learned from once its reforecasts span the year.

    A quick archive has a few members of a few weeks, enough for a bias but not for a weight.
    """
    if (gefs := settings.ensemble_from("gefs")) is None:
        return inputs
    months = {as_date(run.start).month for run in inputs.runs_of(gefs.name) if run.reforecast}
    if len(months) == 12:
        return inputs
    log.info("GEFS gets no weight until `regimecast bootstrap` has fetched all its reforecasts.")
    return replace(inputs, runs=tuple(run for run in inputs.runs if run.model != gefs.name))


def train_to(settings: Settings, inputs: Inputs, cut_off: np.datetime64) -> Training:
    options = settings.training.options()
    training = train(inputs, cut_off, options, lambda m: track(m, "Training", lambda m: m.name))
    for method, reason in training.left_out.items():
        log.warning("The method %s is left out: %s.", method, reason)
    return training


class Candidate:
    """A release in the making. Nothing in the store depends on it until it is promoted."""

    def __init__(self, settings: Settings, store: Objects, until: date | None) -> None:
        self._settings, self._store = settings, store
        self._cut_off = choose_cut_off(settings, store, until)
        self.definition, self._patterns = definition_for(settings, store, self._cut_off)
        self._trained: tuple[Release, Arrays, str | None] | None = None
        self._out_of_fold: Arrays = {}

    def train(self) -> tuple[Release, Arrays, str | None]:
        """The release, its out-of-fold errors, and what its trial forecast showed to be wrong."""
        if self._trained is None:
            settings, store, cut_off = self._settings, self._store, self._cut_off
            inputs = causal_inputs(settings, store, self.definition, as_date(cut_off)).until(
                cut_off
            )
            training = train_to(settings, inputs, cut_off)
            extras = learn_extras(settings, inputs, training)
            manifest = describe_training(settings, inputs, training, extras)
            release = Release(manifest, self.definition, training.model, extras)
            self._out_of_fold = out_of_fold_arrays(training)
            self._trained = release, headline_errors(training), trial_fault(training.model, inputs)
        return self._trained

    def promote(self) -> Manifest:
        """Keep the release, and put it in use if it passes."""
        release, errors, fault = self.train()
        store, manifest = self._store, release.manifest
        replaced = read_releases(store).promoted(manifest.cut_off)[-1:]
        # Errors under two definitions are errors about two different truths.
        comparable = [r for r in replaced if r.definition == self.definition.id]
        current = load_errors(store, comparable[0].id) if comparable else None
        fault = fault or skill_fault(errors, current)
        save_out_of_fold(store, release.id, self._out_of_fold)
        save_release(store, release, errors)
        entry = ReleaseEntry(
            id=manifest.id,
            cut_off=manifest.cut_off,
            definition=self.definition.id,
            patterns=self._patterns,
            definition_last_day=as_date(self.definition.last_day),
            analysis_delay=release.model.basis.delays.analysis,
            trained_at=clock.now(),
            status="rejected" if fault else "promoted",
            reason=fault or "",
        )
        list_release(store, entry)
        if fault:
            raise ServiceError(
                f"Release {manifest.id} was not promoted: {fault}. The releases in use are "
                "unchanged. Check the newest data and the settings in [training]."
            )
        return manifest
