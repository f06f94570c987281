"""Train a release and promote it."""

from datetime import date

from prefect import flow

from flows.bootstrap import decode_ensembles
from flows.runs import name_run, reported
from flows.service import Service
from flows.steps import step
from tasks.base import clock
from tasks.operation import alerts
from tasks.operation.retraining import circumstances, note_training
from tasks.releases.index import read_releases
from tasks.releases.stored import Manifest
from tasks.releases.training import Candidate
from tasks.sources import reread_local_sources


@flow(name="train")
def train_flow(config: str | None = None, until: date | None = None) -> Manifest:
    with reported("train", config) as service:
        return train_and_promote(service, until)


def train_and_promote(service: Service, until: date | None) -> Manifest:
    name_run(f"train until {until}" if until else f"train on {clock.now().date()}")
    step("read the local files", reread_local_sources)(service.settings, service.store)
    met = circumstances(service.settings, service.store)
    candidate = step(
        "define the index", lambda: Candidate(service.settings, service.store, until)
    )()
    decode_ensembles(service, candidate.definition)
    identifier = step("train the methods", lambda: candidate.train()[0].id)()
    alerts.working_on(release=identifier)
    try:
        return step("judge and promote", lambda: candidate.promote())()
    finally:
        # A rejection counts too, or the watch would train again every hour. An interruption
        # leaves the release unlisted, and the training still owed.
        if until is None and identifier in {r.id for r in read_releases(service.store).releases}:
            note_training(service.store, met)
