"""MARS, through ecmwf-api-client. It has no deadline, so each job is a process of its own."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from uuid import uuid4

from ecmwfapi import api

from tasks.base.network_faults import connection_fault
from tasks.readers.variables import VARIABLES
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.orders import GRID_STEP, Order, Request
from tasks.sources.ecmwf.provider import Provider

WORKER = Path(__file__).with_name("mars_worker.py")
KEY_PAGE = "https://api.ecmwf.int/v1/key/"
NO_DATA = r"no data|data not (found|yet)|expected \d+, got 0\b"
STOP_SECONDS = 10
NO_CONNECTION = "urlopen error"


def mars_request(order: Order) -> dict[str, str]:
    """An order for the control or for the perturbed members, in the MARS language."""
    variable = VARIABLES[order.variable]
    request = {
        "class": "s2",
        "origin": "ecmf",
        "model": "glob",
        "expver": "prod",
        "stream": "enfh" if order.set_date else "enfo",
        "type": "cf" if 0 in order.members else "pf",
        "levtype": "pl",
        "param": variable.mars_parameter,
        "levelist": str(variable.hectopascals),
        "date": str(order.set_date or order.days[0]),
        "time": "00:00:00",
        "step": "/".join(str(24 * lead) for lead in order.leads),
        "area": "/".join(map(str, order.area)),
        "grid": f"{GRID_STEP}/{GRID_STEP}",
    }
    if 0 not in order.members:
        request["number"] = f"1/to/{order.members[-1]}"
    if order.set_date:
        request["hdate"] = "/".join(map(str, order.days))
    return request


class Mars(Provider):
    """Its jobs end with this process: the client cannot take one up again by its id."""

    title = "MARS"
    shares_jobs = False

    def __init__(self, longest_seconds: float) -> None:
        self._longest_seconds = longest_seconds
        self._jobs: dict[str, tuple[subprocess.Popen[bytes], Path]] = {}
        self._account = api.ANONYMOUS_APIKEY_VALUES
        with suppress(api.APIKeyFetchError, api.APIKeyNotFoundError):
            self._account = api.get_apikey_values()
        if self._account == api.ANONYMOUS_APIKEY_VALUES or not all(self._account):
            raise faults.Refused(
                "The key for MARS is missing or incomplete",
                f"Save it from {KEY_PAGE} as ~/.ecmwfapirc, or set ECMWF_API_KEY, ECMWF_API_URL "
                "and ECMWF_API_EMAIL.",
            )

    def submit(self, request: Request) -> str:
        (order,) = request
        folder = Path(mkdtemp(prefix="regimecast-"))
        # The key goes by a pipe, since anyone can read a command line.
        task = [self._account, mars_request(order), str(folder / "reply"), self._longest_seconds]
        with (folder / "log").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", WORKER], stdin=subprocess.PIPE, stdout=output, stderr=output
            )
        assert process.stdin
        with process.stdin as pipe:
            pipe.write(json.dumps(task).encode())
        self._jobs[job := str(uuid4())] = process, folder
        return job

    def find(self, request: Request) -> None:
        return None

    def can_collect(self, job: str) -> bool:
        return job in self._jobs

    def collect(self, job: str, path: Path) -> bool:
        process, folder = self._jobs[job]
        if process.poll() is None:
            return False
        try:
            if process.returncode:
                raise self._fault((folder / "log").read_text(errors="replace"))
            shutil.move(folder / "reply", path)
            return True
        finally:
            self.cancel(job)

    def cancel(self, job: str) -> None:
        if job in self._jobs:
            process, folder = self._jobs.pop(job)
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()
            process.wait()
            shutil.rmtree(folder)

    def close(self) -> None:
        for job in list(self._jobs):
            self.cancel(job)

    def _fault(self, output: str) -> Exception:
        message = faults.quoted(output, self._account[0]) or "the client was stopped"
        if NO_CONNECTION in message and (way := connection_fault(self._account[1], message)).remedy:
            return faults.Refused(f"MARS cannot be reached ({way.cause})", way.remedy)
        if re.search(f"{NO_DATA}|{faults.EMBARGO}", message, re.I):
            return faults.Absent(f"MARS does not hold it ({message})")
        if re.search(
            r"no access|not authori[sz]ed|restricted|(invalid|expired).*(key|token)", message, re.I
        ):
            return faults.Refused(
                f"MARS refused the account ({message})",
                f'Check the key at {KEY_PAGE}, or set ensemble.source = "ecds", which needs no '
                "MARS rights.",
            )
        if re.search(r"too (large|big)|size limit", message, re.I):
            return faults.TooLarge(message)
        return faults.JobFailed(message)
