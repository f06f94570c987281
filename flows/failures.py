"""A failure is one line in a run's log. Prefect would repeat it for each task and each state."""

import logging

from postproc.errors import InputError, ServiceError

FAILED = "Finished in state Failed"


def log_failures_once() -> None:
    for name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(name).addFilter(_shorten)


def _shorten(record: logging.LogRecord) -> bool:
    """The flow's logger keeps the message. Only a bug keeps its traceback."""
    if str(record.msg).startswith(FAILED):
        record.msg = FAILED
    error = record.exc_info[1] if record.exc_info else None
    if not isinstance(error, InputError | ServiceError):
        return True
    record.msg, record.args, record.exc_info = str(error), None, None
    return record.name == "prefect.flow_runs"
