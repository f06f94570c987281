"""Train a release and promote it."""

from datetime import date

from prefect import flow

from flows.runs import name_run, reported
from flows.steps import step
from tasks import alerts, clock
from tasks.releases.stored import Manifest
from tasks.releases.training import Candidate
from tasks.service import Service


@flow(name="train")
def train_flow(config: str | None = None, until: date | None = None) -> Manifest:
    with reported("train", config) as service:
        return train_and_promote(service, until)


def train_and_promote(service: Service, until: date | None) -> Manifest:
    name_run(f"train until {until}" if until else f"train on {clock.now().date()}")
    candidate = step("define the index", lambda: Candidate(service, until))()
    alerts.working_on(release=step("train the methods", lambda: candidate.train()[0].id)())
    return step("judge and promote", lambda: candidate.promote())()
