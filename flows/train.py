"""Train a release and promote it."""

from datetime import date

from prefect import flow

from flows.bootstrap import decode_ensembles
from flows.runs import name_run, reported
from flows.steps import step
from tasks import alerts, clock
from tasks.releases.stored import Manifest
from tasks.releases.training import Candidate
from tasks.retraining import circumstances, note_training
from tasks.service import Service


@flow(name="train")
def train_flow(config: str | None = None, until: date | None = None) -> Manifest:
    with reported("train", config) as service:
        return train_and_promote(service, until)


def train_and_promote(service: Service, until: date | None) -> Manifest:
    name_run(f"train until {until}" if until else f"train on {clock.now().date()}")
    met = circumstances(service)
    candidate = step("define the index", lambda: Candidate(service, until))()
    decode_ensembles(service, candidate.definition)
    alerts.working_on(release=step("train the methods", lambda: candidate.train()[0].id)())
    try:
        return step("judge and promote", lambda: candidate.promote())()
    finally:
        # A rejected release counts too, or the watch would have it trained again every hour.
        if until is None:
            note_training(service, met)
