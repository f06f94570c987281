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
from tasks.releases.definition import patterns_have_changed
from tasks.releases.index import ReleaseEntry, read_releases
from tasks.releases.revisions import ANALYSIS, earlier_values, rewritten_inputs
from tasks.releases.stored import Release, load_release, release_keys

PATTERNS_CHANGED = "the regime patterns have changed"
DELAYS_CHANGED = "the sources' delays have changed"
SCORING_CHANGED = "the test of skill has become stricter"

log = logging.getLogger(__name__)


def screened(settings: Settings, store: Objects, release: Release, inputs: Inputs) -> Inputs:
    """The inputs less the drivers that are unlike the release's, which `screening` then names."""
    rewritten = rewritten_inputs(store, release.id, inputs)
    changes = [_describe(name) for name in rewritten]
    for current in read_releases(store).promoted()[-1:]:
        if current.id == release.id and patterns_have_changed(settings, store, current):
            changes.append(PATTERNS_CHANGED)
    if _delays_have_changed(settings, release, inputs):
        changes.append(DELAYS_CHANGED)
    for change in changes:
        log.warning("Since release %s was trained, %s. Run `regimecast train`.", release.id, change)
    # A driver's new file may be too short to be its own record.
    inputs = without_spoiled_drivers(inputs, earlier_values(store, release.id, inputs))
    drivers = tuple(name for name in rewritten if name != ANALYSIS)
    return replace(
        inputs,
        drivers={name: series for name, series in inputs.drivers.items() if name not in drivers},
        screening=replace(
            inputs.screening, rewritten_drivers=drivers, rewritten_analysis=ANALYSIS in rewritten
        ),
    )


def changes_since(settings: Settings, store: Objects, release: ReleaseEntry) -> list[str]:
    """Each change since a training that calls for another, as a clause."""
    if any(fault_of(store, key) for key in release_keys(release.id, release.definition)):
        return ["a part of the release was lost or damaged"]
    changes = [PATTERNS_CHANGED] if patterns_have_changed(settings, store, release) else []
    # A damaged archive is for the next top-up to mend.
    with suppress(InputError):
        trained = load_release(store, release.id)
        inputs = load_analysis(store, trained.definition)
        inputs = replace(inputs, drivers=load_drivers(settings, store))
        changes += map(_describe, rewritten_inputs(store, release.id, inputs))
        if _delays_have_changed(settings, trained, inputs):
            changes.append(DELAYS_CHANGED)
        if not trained.manifest.skill_held_out:
            changes.append(SCORING_CHANGED)
    return changes


def _delays_have_changed(settings: Settings, release: Release, inputs: Inputs) -> bool:
    wanted = source_delays(settings).with_drivers(inputs.drivers)
    return wanted.contradicts(release.model.basis.delays)


def _describe(name: str) -> str:
    if name == ANALYSIS:
        return "the analysis record has changed"
    return f"the past values of drivers.{name} have changed"
