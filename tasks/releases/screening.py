"""Keep inputs that would give a plausible wrong number away from a release."""

import logging
from contextlib import suppress
from dataclasses import replace

from postproc.cases.inputs import Inputs
from postproc.cases.screening import without_spoiled_drivers
from postproc.errors import InputError
from tasks.archive.delays import source_delays
from tasks.archive.loading import load_analysis, load_drivers
from tasks.base.settings import Settings
from tasks.base.store.formats import fault_of
from tasks.base.store.objects import Objects
from tasks.releases.changes import Change
from tasks.releases.definition import patterns_have_changed
from tasks.releases.index import ReleaseEntry, read_releases
from tasks.releases.revisions import ANALYSIS, earlier_values, rewritten_inputs
from tasks.releases.stored import Release, load_release, release_keys

log = logging.getLogger(__name__)


def screened(settings: Settings, store: Objects, release: Release, inputs: Inputs) -> Inputs:
    """The inputs less the drivers that are unlike the release's, which `screening` then names."""
    changes = _input_changes(settings, store, release, inputs)
    for current in read_releases(store).promoted()[-1:]:
        if current.id == release.id and patterns_have_changed(settings, store, current):
            changes.append(Change("patterns"))
    for change in changes:
        log.warning("Since release %s was trained, %s. Run `regimecast train`.", release.id, change)
    # A driver's new file may be too short to be its own record.
    inputs = without_spoiled_drivers(inputs, earlier_values(store, release.id, inputs))
    drivers = tuple(change.driver for change in changes if change.kind == "driver")
    return replace(
        inputs,
        drivers={name: series for name, series in inputs.drivers.items() if name not in drivers},
        screening=replace(
            inputs.screening,
            rewritten_drivers=drivers,
            rewritten_analysis=Change("analysis") in changes,
        ),
    )


def changes_since(settings: Settings, store: Objects, release: ReleaseEntry) -> list[Change]:
    """Each change since a training that calls for another."""
    if any(fault_of(store, key) for key in release_keys(release.id, release.definition)):
        return [Change("damage")]
    changes = [Change("patterns")] if patterns_have_changed(settings, store, release) else []
    # A damaged archive is for the next top-up to mend.
    with suppress(InputError):
        trained = load_release(store, release.id)
        inputs = load_analysis(store, trained.definition)
        inputs = replace(inputs, drivers=load_drivers(settings, store))
        changes += _input_changes(settings, store, trained, inputs)
        if not trained.manifest.skill_held_out:
            changes.append(Change("scoring"))
    return changes


def _input_changes(
    settings: Settings, store: Objects, release: Release, inputs: Inputs
) -> list[Change]:
    changes = [
        Change("analysis") if name == ANALYSIS else Change("driver", name)
        for name in rewritten_inputs(store, release.id, inputs)
    ]
    if source_delays(settings).with_drivers(inputs.drivers).contradicts(release.model.basis.delays):
        changes.append(Change("delays"))
    return changes
