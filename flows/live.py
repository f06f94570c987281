"""From nothing to a real bulletin, with the sources that need no account."""

import logging

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_flow
from flows.servers import any_server
from flows.service import Service
from flows.train import train_flow
from postproc.errors import ServiceError
from tasks.bulletin.schema import Bulletin
from tasks.releases.index import read_releases
from tasks.sources.progress import backfill_complete

log = logging.getLogger(__name__)


def run_live(service: Service, config: str) -> Bulletin | None:
    """`bootstrap --quick`, `train` and `issue`. Run again, it goes on where it stopped."""
    with any_server():
        try:
            bootstrap_flow(config, quick=True)
        except ServiceError as fault:
            # A bulletin can do without a driver or an ensemble, but not without the record.
            if not backfill_complete(service.settings, service.store, quick=True):
                raise
            log.warning("%s", fault)
        if not read_releases(service.store).promoted():
            train_flow(config)
        return issue_flow(config)
