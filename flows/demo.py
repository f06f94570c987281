"""The whole service on a simulated world."""

from datetime import date
from pathlib import Path

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_flow
from flows.servers import any_server
from flows.train import train_flow
from tasks.bulletin.schema import Bulletin

UNTIL, FIRST_START, LAST_START = date(2024, 6, 30), date(2024, 11, 4), date(2025, 3, 31)


def run_demo(config: Path) -> Bulletin | None:
    with any_server():
        bootstrap_flow(str(config))
        train_flow(str(config), UNTIL)
        return issue_flow(str(config), FIRST_START, LAST_START)
