"""A failure is one line in a run's log. Prefect would repeat it for each task and each state."""

import logging

from postproc.errors import Fault

FAILED = "Finished in state Failed"


def log_failures_once() -> None:
    for name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(name).addFilter(_shorten)


def _shorten(record: logging.LogRecord) -> bool:
    """Keep each error's first mention in a run. Only a bug keeps its traceback."""
    if str(record.msg).startswith(FAILED):
        record.msg, record.levelno, record.levelname = FAILED, logging.INFO, "INFO"
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return True
    if isinstance(error, Fault):
        # A task's fault may yet be handled by its flow.
        if record.name != "prefect.flow_runs":
            return False
        record.msg, record.args, record.exc_info = str(error), None, None
    run, runs_told = vars(record).get("flow_run_id"), vars(error).setdefault("runs_told", set())
    is_news = run not in runs_told
    runs_told.add(run)
    return is_news
