"""Train a release and promote it."""

from datetime import date

from prefect import flow

from flows.bootstrap import decode_ensembles
from flows.jobs import has_release, report_crash, running_job, start_if_owed
from flows.runs import is_deployed, name_run, show_result
from flows.service import Service
from flows.steps import step
from tasks.base import clock
from tasks.operation import alerts
from tasks.operation.retraining import note_training, stored_triggers, training_triggers
from tasks.releases.index import ReleaseEntry, read_releases
from tasks.releases.stored import Manifest
from tasks.releases.summary import describe_periods, describe_release
from tasks.releases.training import Candidate
from tasks.sources import reread_local_sources
from tasks.sources.progress import backfill_complete


@flow(name="train", on_crashed=[report_crash])
def train_flow(config: str | None = None, until: date | None = None) -> Manifest | None:
    """Train a release on the archive, and promote it if it passes.

    Args:
        config: The settings file.
        until: Use no data from after this day.
    """
    with running_job("train", config) as service:
        name_run(f"train until {until}" if until else f"train on {clock.now().date()}")
        if is_deployed() and until is None and not _is_ready(service):
            return None
        manifest = _train_and_promote(service, until)
        # So that the hourly watch need not compare the archive with the new release.
        step("note what has changed since", stored_triggers)(service.settings, service.store)
        start_if_owed(service, "issue")
        return manifest


def _is_ready(service: Service) -> bool:
    return backfill_complete(service.settings, service.store, quick=True) or has_release(service)


def _train_and_promote(service: Service, until: date | None) -> Manifest:
    settings, store = service.settings, service.store
    step("read the local files", reread_local_sources)(settings, store)
    triggers = training_triggers(settings, store)
    candidate = step("define the index", lambda: Candidate(settings, store, until))()
    decode_ensembles(service, candidate.definition)
    manifest = step("train the methods", lambda: candidate.train()[0].manifest)()
    alerts.working_on(release=manifest.id)
    try:
        return step("judge and promote", lambda: candidate.promote())()
    finally:
        # An interruption leaves the release unlisted, and the training still owed.
        releases = read_releases(store)
        for entry in (entry for entry in releases.releases if entry.id == manifest.id):
            # A rejection counts too, or the watch would train again every hour.
            if until is None or releases.promoted()[-1:] == [entry]:
                note_training(store, triggers)
            _show_verdict(service, manifest, entry)


def _show_verdict(service: Service, manifest: Manifest, entry: ReleaseEntry) -> None:
    text = describe_release(manifest, rejected_because=entry.reason)
    text += f"\n\n{describe_periods(read_releases(service.store))}"
    show_result(service, "release", f"Release {manifest.id}, {entry.status}", text)
