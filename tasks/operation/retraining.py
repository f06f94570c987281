"""When a training is owed before its monthly turn."""

from tasks.base.settings import Settings
from tasks.base.store.formats import Record, read_record
from tasks.base.store.objects import Objects
from tasks.releases.changes import Change, describe_changes
from tasks.releases.index import read_releases
from tasks.releases.screening import changes_since
from tasks.releases.stored import load_manifest
from tasks.sources.progress import backfill_complete, model_cycles

KEY = "operation/training.json"


class TrainingTriggers(Record):
    """The state of all that can call for a training. One is owed when any of it is new."""

    backfill_complete: bool = False
    cycles: list[str] = []
    # By the id of the release then in use, what had changed since its training.
    changes: dict[str, list[Change]] = {}


def training_triggers(settings: Settings, store: Objects) -> TrainingTriggers:
    """The triggers as they are now."""
    current = read_releases(store).promoted()[-1:]
    return TrainingTriggers(
        backfill_complete=backfill_complete(settings, store),
        cycles=sorted(model_cycles(settings, store)),
        changes={release.id: changes_since(settings, store, release) for release in current},
    )


def note_training(store: Objects, triggers: TrainingTriggers) -> None:
    """Record the triggers that a training began with, so that they start no other."""
    store.write(KEY, triggers.encode())


def training_owed(settings: Settings, store: Objects) -> str | None:
    """Why a training is owed, or None. One that was rejected or rolled back is not repeated."""
    now, then = training_triggers(settings, store), read_record(store, KEY, TrainingTriggers)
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
