"""Log lines on standard error."""

import logging
import sys

from tasks.base.redaction import redact


class Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("prefect") and (
            # A failure reaches `main`, which reports it once.
            record.name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine")
            or record.levelno < logging.WARNING
        ):
            return
        # Prefect's queues say this at exit on a busy machine, and then empty as usual.
        if record.getMessage().startswith("Still processing items"):
            return
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + redact(record.getMessage()), file=sys.stderr, flush=True)


def log_to_console() -> None:
    root = logging.getLogger()
    if not any(isinstance(handler, Console) for handler in root.handlers):
        console = Console()
        # Prefect replaces the root's handlers unless one of them has a formatter.
        console.setFormatter(logging.Formatter())
        root.addHandler(console)
