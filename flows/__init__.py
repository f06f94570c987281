"""Prefect flows, and the command line that runs them.

issue.py  verify.py  train.py  bootstrap.py  watch.py     one flow for each job
corrections.py                                            withdraw, roll back and forget
evaluate.py  studies.py  demo.py  preview.py              work that a person asks for
jobs.py  steps.py  mapping.py  runs.py                    what every flow is made with
deployments.py  serve.py  servers.py  orchestration.py    Prefect's server and schedules
"""

import gc
import logging
import os
from contextlib import suppress

from flows.failures import log_failures_once
from postproc.errors import InputError
from tasks.base.network import prepare_network
from tasks.base.redaction import redact_logs

# Collecting after every 700 new objects, the default, is a tenth of a short job's time.
gc.set_threshold(50_000)

# Prefect reads these when it is imported, so they are set before any flow module loads.
PREFECT_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "tasks,flows",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}
for _name, _value in PREFECT_DEFAULTS.items():
    os.environ.setdefault(_name, _value)
# So is the file of certificates. A command or a job reports any fault, as an import cannot.
with suppress(InputError):
    prepare_network()

log_failures_once()
redact_logs("tasks", "flows")
for _name in ("tasks", "flows"):
    logging.getLogger(_name).setLevel(logging.INFO)
