"""Train a release and promote it."""

from datetime import date

from prefect import flow

from flows.steps import step
from tasks.releases.stored import Manifest
from tasks.releases.training import Candidate
from tasks.service import Service


@flow(name="train")
def train_flow(config: str | None = None, until: date | None = None) -> Manifest:
    candidate = _train(Service.open(config), until)
    return _promote(candidate)


_train = step("train the methods", lambda service, until: Candidate(service, until))
_promote = step("judge and promote", lambda candidate: candidate.promote())
