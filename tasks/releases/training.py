"""From the archive to a promoted release."""

import logging
from datetime import date

import numpy as np

from postproc.arrays import Arrays, nest
from postproc.calendar import as_date
from postproc.cases.delays import ROMI_LOOK_AHEAD
from postproc.cases.inputs import Inputs
from postproc.errors import InputError, ServiceError
from postproc.model.promotion import headline_errors, skill_fault, trial_fault
from postproc.model.training import Training, train
from postproc.regimes.index import Definition
from postproc.studies.release_windows import learn_windows
from postproc.trajectories.maps import fit_height_regression
from tasks.archive.analyses import last_archived_day
from tasks.archive.delays import source_delays
from tasks.archive.loading import load_analysis, load_heights, load_inputs, with_true_dates
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.releases.changes import Change, describe_changes
from tasks.releases.definition import definition_for
from tasks.releases.index import ReleaseEntry, list_release, read_releases
from tasks.releases.manifest import describe_training
from tasks.releases.out_of_fold import out_of_fold_arrays, save_out_of_fold
from tasks.releases.paths import path_arrays
from tasks.releases.revisions import ANALYSIS, final_values, revision_sizes, save_final_values
from tasks.releases.screening import changes_since
from tasks.releases.stored import Manifest, Release, load_errors, save_release

# A larger RMS change in the index, in standard deviations, can move the errors by the 0.5% that
# promotion tolerates.
SAME_RECORD = 0.02

log = logging.getLogger(__name__)


def choose_cut_off(settings: Settings, store: Objects, until: date | None) -> np.datetime64:
    """The last day that a training may see and that the archive has."""
    if (last_day := last_archived_day(store)) is None:
        raise InputError("The archive holds no analysis", "Run `regimecast bootstrap` first.")
    allowed = until or as_date(
        source_delays(settings).last_analysis_day(newest_start(settings, store))
    )
    return min(np.datetime64(allowed), last_day)


def causal_inputs(
    settings: Settings, store: Objects, definition: Definition, until: date = date.max
) -> Inputs:
    """The inputs to train on, less misdated runs. A driver that looks ahead is refused."""
    inputs = load_inputs(settings, store, definition, until=until)
    for name, series in inputs.drivers.items():
        if not series.attrs["causal"]:
            raise InputError(
                f"drivers.{name} is {series.attrs['index'].upper()}, whose values depend on later "
                "days, so a forecast cannot be trained on it",
                "Use ROMI or RMM.",
            )
        delay = inputs.delays.drivers.get(name, ROMI_LOOK_AHEAD)
        if series.attrs["index"] == "romi" and delay < ROMI_LOOK_AHEAD:
            raise InputError(
                f"drivers.{name}.delay_days = {delay} is too short: each of ROMI's values is made "
                f"from the next {ROMI_LOOK_AHEAD} days too",
                "Remove it.",
            )
    return with_true_dates(inputs, inputs.delays)


def train_to(settings: Settings, inputs: Inputs, cut_off: np.datetime64) -> Training:
    """Train on the inputs up to a day, and log the methods that are left out."""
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
        self._final_values: Arrays = {}

    def train(self) -> tuple[Release, Arrays, str | None]:
        """The release, its out-of-fold errors, and what its trial forecast showed to be wrong."""
        if self._trained is None:
            settings, store, cut_off = self._settings, self._store, self._cut_off
            inputs = causal_inputs(settings, store, self.definition, as_date(cut_off)).until(
                cut_off
            )
            training = train_to(settings, inputs, cut_off)
            extras = nest("windows", learn_windows(training))
            extras |= nest("paths", path_arrays(inputs, training))
            heights = load_heights(store, cut_off)
            extras |= nest("maps", fit_height_regression(heights, self.definition))
            manifest = describe_training(settings, inputs, training, extras)
            release = Release(manifest, self.definition, training.model, extras)
            self._out_of_fold = out_of_fold_arrays(training)
            self._final_values = final_values(inputs, cut_off)
            self._trained = release, headline_errors(training), trial_fault(training.model, inputs)
        return self._trained

    def promote(self) -> Manifest:
        """Keep the release, and put it in use if it passes."""
        release, errors, fault = self.train()
        store, manifest = self._store, release.manifest
        fault = fault or skill_fault(errors, self._errors_to_beat())
        save_out_of_fold(store, release.id, self._out_of_fold)
        save_final_values(store, release.id, self._final_values)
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
                "unchanged",
                "Check the newest data and the settings in [training].",
            )
        return manifest

    def _errors_to_beat(self) -> Arrays | None:
        """Those of the release that this would replace, unless they rest on other data."""
        store = self._store
        replaced = read_releases(store).promoted(as_date(self._cut_off))[-1:]
        if not replaced or replaced[0].definition != self.definition.id:
            return None
        current = replaced[0]
        inputs = load_analysis(store, self.definition)
        changes = changes_since(self._settings, store, current)
        if revision_sizes(store, current.id, inputs).get(ANALYSIS, 0) > SAME_RECORD:
            changes = changes or [Change("analysis")]
        if not changes and (errors := load_errors(store, current.id)) is not None:
            return errors
        reason = describe_changes(changes) or "its errors were lost"
        log.warning("There is no comparison with release %s, since %s.", current.id, reason)
        return None
