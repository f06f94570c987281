"""When a training is owed before its monthly turn."""

from tasks.releases.index import read_releases
from tasks.releases.stored import load_manifest
from tasks.service import Service
from tasks.sources.progress import backfill_complete, model_cycles
from tasks.store.formats import Record, read_record

KEY = "operation/training.json"


class Circumstances(Record):
    """What the archive offered to a training. Meeting them again would give the same verdict."""

    backfill_complete: bool = False
    cycles: list[str] = []


def circumstances(service: Service) -> Circumstances:
    return Circumstances(
        backfill_complete=backfill_complete(service), cycles=sorted(model_cycles(service))
    )


def note_training(service: Service, met: Circumstances) -> None:
    service.store.write(KEY, met.encode())


def training_owed(service: Service) -> str | None:
    """The reason, in words. A release that was rejected or rolled back is not trained again."""
    now, then = circumstances(service), read_record(service.store, KEY, Circumstances)
    if now.backfill_complete and not then.backfill_complete:
        return "the archive is complete"
    for release in read_releases(service.store).promoted()[-1:]:
        known = {*then.cycles, *load_manifest(service.store, release.id).cycles}
        if new := sorted(set(now.cycles) - known):
            return f"the ensemble has a new model cycle, {', '.join(new)}"
    return None
