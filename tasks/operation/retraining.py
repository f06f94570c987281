"""When a training is owed before its monthly turn."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays
from tasks.archive.local_paths import file_signature
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store import kinds
from tasks.base.store.derived import derive, digest
from tasks.base.store.formats import Record, read_record
from tasks.base.store.objects import Objects
from tasks.readers.variables import VARIABLES
from tasks.releases.changes import Change, describe_changes
from tasks.releases.index import read_releases
from tasks.releases.screening import changes_since
from tasks.releases.stored import load_manifest, release_keys
from tasks.sources import sources_in_use
from tasks.sources.progress import backfill_complete, model_cycles

KEY = kinds.LAST_TRAINING.key()


class TrainingTriggers(Record):
    """The state of all that can call for a training. One is owed when any of it is new."""

    backfill_complete: bool = False
    cycles: list[str] = []
    # By the id of the release then in use, what had changed since its training.
    changes: dict[str, list[Change]] = {}


def training_triggers(settings: Settings, store: Objects) -> TrainingTriggers:
    """The triggers as they are now. Finding them reads the whole analysis."""
    current = read_releases(store).promoted()[-1:]
    return TrainingTriggers(
        backfill_complete=backfill_complete(settings, store, for_training=True),
        cycles=sorted(model_cycles(settings, store)),
        changes={release.id: changes_since(settings, store, release) for release in current},
    )


def stored_triggers(settings: Settings, store: Objects) -> TrainingTriggers:
    """`training_triggers`, kept in the store and found again only when something has changed."""

    def find() -> Arrays:
        return {"json": np.array(training_triggers(settings, store).model_dump_json())}

    found = derive(store, kinds.TRIGGERS.key(), find, _inputs_digest(settings, store))
    return TrainingTriggers.model_validate_json(str(found["json"]))


def _inputs_digest(settings: Settings, store: Objects) -> str:
    """Of all that the triggers depend on. The catalogue changes with every delivery."""
    notes = (kinds.CATALOGUE, kinds.RELEASES, kinds.JOBS, kinds.GAPS, kinds.OPEN_ERA5)
    keys = [kind.key() for kind in notes]
    for release in read_releases(store).promoted()[-1:]:
        keys += release_keys(release.id, release.definition)
    for variable in VARIABLES:
        keys += store.keys(kinds.ANALYSIS_YEAR.folder(variable=variable))
    keys += store.keys(kinds.DRIVER.folder()) + store.keys(kinds.PATTERNS.folder())
    patterns = Path(settings.patterns)
    # What a provider should have delivered by now moves with the date.
    has_provider = not all(source.is_local for source in sources_in_use(settings, store))
    return digest(
        version("regimecast"),
        settings.model_dump_json(),
        file_signature(patterns) if patterns.exists() else "",
        str(clock.now().date()) if has_provider else "",
        *(f"{key} {store.signature(key)}" for key in keys),
    )


def note_training(store: Objects, triggers: TrainingTriggers) -> None:
    """Record the triggers that a training began with, so that they start no other."""
    store.write(KEY, triggers.encode())


def training_owed(settings: Settings, store: Objects) -> str | None:
    """Why a training is owed, or None. One that was rejected or rolled back is not repeated."""
    now, then = stored_triggers(settings, store), read_record(store, KEY, TrainingTriggers)
    releases, noted = read_releases(store), store.read(KEY) is not None
    if not releases.releases and backfill_complete(settings, store, quick=True):
        return "the archive has what a first bulletin needs"
    if noted and now.backfill_complete and not then.backfill_complete:
        return "the archive is complete"
    for release in releases.promoted()[-1:]:
        if new := [c for c in now.changes[release.id] if c not in then.changes.get(release.id, ())]:
            return describe_changes(new)
        known = {*then.cycles, *load_manifest(store, release.id).cycles}
        if cycles := sorted(set(now.cycles) - known):
            return f"the ensemble has a new model cycle, {', '.join(cycles)}"
    return None
