"""The whole service on a simulated world."""

from datetime import date
from pathlib import Path

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_flow
from flows.servers import any_server, run_flow
from flows.train import train_flow
from tasks.bulletin.schema import Bulletin

UNTIL, FIRST_START, LAST_START = date(2024, 6, 30), date(2024, 11, 4), date(2025, 3, 31)


def run_demo(config: Path) -> Bulletin | None:
    def fill_and_train() -> None:
        run_flow(bootstrap_flow, str(config))
        run_flow(train_flow, str(config), UNTIL)

    with any_server(first=fill_and_train):
        return issue_flow(str(config), FIRST_START, LAST_START)
