"""CDS and ECDS, which speak one protocol, through cdsapi."""

import logging
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import cdsapi
import requests
from ecmwf.datastores.processing import DownloadError, LinkError, ProcessingFailedError

from postproc.errors import InputError, ServiceError
from tasks.base import clock
from tasks.base.network_faults import connection_fault
from tasks.readers.variables import VARIABLES
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.orders import GRID_STEP, Request
from tasks.sources.ecmwf.provider import MAX_REPLY_BYTES, Provider

DATASETS = {
    "analysis": "reanalysis-era5-pressure-levels",
    "forecast": "s2s-forecasts",
    "reforecast": "s2s-reforecasts",
}
FORECAST_TYPES = {True: "control_forecast", False: "perturbed_forecast"}  # by "has member 0"
# The keys whose values a start gains piece by piece as it is published.
FIELD_KEYS = ("variable", "level_value", "leadtime_hour")
NO_DATA = r"no data|available yet|expected \d+, got 0\b"
SILENCE_SECONDS = 60
# For each 100 MB or part of it. One user measured 60 kB/s from ECDS, which needs half of this.
LONGEST_DOWNLOAD = timedelta(hours=1)
RECENT_JOBS = 8

log = logging.getLogger(__name__)


def datastore_request(request: Request) -> dict[str, Any]:
    """A request in the keys of the dataset's form."""
    order = request[0]
    variable = VARIABLES[order.variable]
    common = {"time": ["00:00"], "area": list(order.area), "data_format": "grib"}
    dates = _date_lists([day for piece in request for day in piece.days])
    if order.kind == "analysis":
        return (common | dates) | {
            "product_type": ["reanalysis"],
            "variable": [variable.era5_name],
            "pressure_level": [str(variable.hectopascals)],
            "grid": [GRID_STEP, GRID_STEP],
            "download_format": "unarchived",
        }
    if order.set_date:
        # The store pairs each set with its own starts, and passes over the other combinations.
        sets = _date_lists([piece.set_date for piece in request if piece.set_date])
        dates = sets | {f"h{name}": values for name, values in dates.items()}
    types = [FORECAST_TYPES[0 in part.members] for part in order.member_parts()]
    return (common | dates) | {
        "origin": "ecmwf",
        "forecast_type": types if len(types) > 1 else types[0],
        "level_type": "pressure",
        "variable": [variable.s2s_name],
        "level_value": [f"{variable.hectopascals}_hpa"],
        "leadtime_hour": [str(24 * lead) for lead in order.leads],
    }


def _date_lists(days: list[date]) -> dict[str, list[str]]:
    parts = ("year", "month", "day")
    return {part: sorted({f"{getattr(day, part):02}" for day in days}) for part in parts}


def _selection(request: dict[str, Any]) -> dict[str, set[Any]]:
    """A store may hand a request back with its values listed and reordered."""
    return {key: set(v) if isinstance(v, list) else {v} for key, v in request.items()}


def _offers(constraints: dict[str, list[str]], form: dict[str, Any]) -> bool:
    """Whether a reply from `constraints` leaves all of a form's fields open."""
    return all(set(form[key]) <= set(constraints.get(key, form[key])) for key in FIELD_KEYS)


class DataStore(Provider):
    """CDS or ECDS. Jobs stay in the store's queue after this run has ended."""

    shares_jobs = True

    def __init__(self, title: str, url: str) -> None:
        self.title, self._url = title, url
        self._site = url.removesuffix("/api")
        self._token = self._find_token()

    def submit(self, request: Request) -> str:
        order, form = request[0], datastore_request(request)
        dataset, is_run = DATASETS[order.kind], order.kind != "analysis"
        # Check first that the start is wholly published, or the job would queue and then fail.
        if is_run and order.is_young and self._lacks_fields(dataset, form):
            raise faults.Absent(f"{self.title} has not published it yet")
        try:
            with self._translated(dataset):
                return self._client.retrieve(dataset, form).request_id
        except faults.InvalidRequest as fault:
            # The same error stands for a date that is absent and for an invalid value.
            if is_run and "valid combination" in str(fault) and self._lacks_fields(dataset, form):
                raise faults.Absent(f"{self.title} does not hold it") from None
            raise

    def find(self, request: Request) -> str | None:
        client, form = self._client.client, datastore_request(request)
        with suppress(ServiceError), self._translated():
            alive = ["accepted", "running", "successful"]
            for job in client.get_jobs(RECENT_JOBS, "-created", alive).request_ids:
                if _selection(client.get_remote(job).request) == _selection(form):
                    return job
        return None

    def can_collect(self, job: str) -> bool:
        return True

    def collect(self, job: str, path: Path) -> bool:
        with self._translated():
            remote = self._client.client.get_remote(job)
            if not remote.results_ready:
                return False
            results = remote.get_results()
            if results.content_length > MAX_REPLY_BYTES:
                raise faults.JobFailed(f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
        deadline = clock.now() + LONGEST_DOWNLOAD * math.ceil(results.content_length / 1e8)

        def watch() -> None:
            if clock.now() > deadline:
                raise faults.CutShort("the download took over an hour for each 100 MB")

        results.download_options["observer"] = watch
        try:
            results.download(str(path))
        except (DownloadError, AssertionError, FileNotFoundError, requests.RequestException) as cut:
            # Results come from another host, which a proxy may treat differently.
            if not (fault := connection_fault(results.location, cut)).may_pass:
                raise faults.unreached(f"{self.title}'s download server", fault) from None
            raise faults.CutShort("the download was cut short") from None
        return True

    def cancel(self, job: str) -> None:
        with suppress(InputError, ServiceError), self._translated():
            self._client.client.get_remote(job).delete()

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.session.close()

    @cached_property
    def _client(self) -> Any:
        """One try for each call: the client's own retries last 16 hours and repeat submissions."""
        with warnings.catch_warnings(action="ignore"):
            return cdsapi.Client(
                url=self._url,
                key=self._token,
                timeout=SILENCE_SECONDS,
                retry_max=1,
                wait_until_complete=False,
                delete=False,
                quiet=True,
                progress=False,
                warning_callback=self._notice,
                error_callback=self._notice,
            )

    def _notice(self, text: object, *_: object) -> None:
        log.debug("%s says: %s", self.title, faults.quoted(text, self._token))

    def _find_token(self) -> str:
        token = os.environ.get("ECDS_KEY") if self.title == "ECDS" else None
        # cdsapi raises a bare Exception when it finds none.
        with suppress(Exception):
            token = token or cdsapi.api.get_url_key_verify(self._url, None, True)[1]
        token = (token or "").strip().strip("\"'")
        if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
            cause = "is not one that it issues today" if token else "is missing"
            raise faults.Refused(
                f"The token for {self.title} {cause}",
                f"Copy it from {self._site}/profile, and put it in the variable CDSAPI_KEY or "
                "after `key:` in ~/.cdsapirc.",
            )
        return token

    def _lacks_fields(self, dataset: str, form: dict[str, Any]) -> bool:
        """Whether the store knows these fields, and says that it lacks some for these dates."""
        selection = {k: v for k, v in form.items() if k not in (*FIELD_KEYS, "data_format", "area")}
        # If the answer is unclear, assume that the data are there.
        with suppress(InputError, ServiceError), self._translated(dataset):
            ask = self._client.client.apply_constraints
            on_these_dates = ask(dataset, selection | {"variable": form["variable"]})
            if _offers(on_these_dates, form):
                return False
            return _offers(ask(dataset, {"origin": form["origin"]}), form)
        return False

    @contextmanager
    def _translated(self, dataset: str | None = None) -> Iterator[None]:
        try:
            yield
        except requests.HTTPError as error:
            raise self._fault(error.response, dataset) from None
        except ProcessingFailedError as error:
            raise faults.JobGone(f"the job ended: {faults.quoted(error, self._token)}") from None
        except requests.RequestException as error:
            raise faults.unreached(self._site, connection_fault(self._url, error)) from None
        except (KeyError, AssertionError, LinkError):
            raise faults.Outage(f"{self._site} gave an answer that is not its API's") from None

    def _fault(self, reply: Any, dataset: str | None) -> Exception:
        """`dataset` is given for a submission, and not for a question about a job."""
        status, body = reply.status_code, {}
        with suppress(ValueError, TypeError):
            body = dict(reply.json())
        whole = ". ".join(str(body[k]) for k in ("title", "detail", "traceback") if body.get(k))
        message = faults.quoted(f"HTTP {status} {whole}", self._token)

        def mentions(pattern: str) -> bool:
            return bool(re.search(pattern, whole, re.I))

        if mentions("queued requests"):
            return faults.QueueFull(message)
        if status in (408, 429) or status >= 500:
            pause = reply.headers.get("Retry-After", "")
            return faults.Outage(message, float(pause) if pause.isdecimal() else 0)
        if status == 403 and mentions("licen[cs]e|terms|policies"):
            page = f"datasets/{dataset}?tab=download#manage-licences" if dataset else "profile"
            return faults.Refused(
                f"{self.title} needs its licences accepted ({message})",
                f"Log in at {self._site}/{page} and accept them.",
            )
        if status == 401:
            return faults.Refused(
                f"{self.title} refused the token ({message})",
                f"Log in once at {self._site}, and copy the token from {self._site}/profile to "
                "CDSAPI_KEY or ~/.cdsapirc.",
            )
        if mentions("cost limits exceeded|too large"):
            return faults.TooLarge(message)
        if status == 400 and (mentions(NO_DATA) or mentions(faults.EMBARGO)):
            return faults.Absent(f"{self.title} does not hold it ({message})")
        if status == 400 and mentions("invalid request|valid combination"):
            return faults.InvalidRequest(
                f"it does not take the request ({message}). Compare the request in "
                "docs/providers.md with the dataset's own form"
            )
        if dataset and status == 404:
            return faults.Refused(
                f"{self._url} has no dataset {dataset} ({message})",
                f"Check providers.{self.title.lower()}_url.",
            )
        if status == 404:
            return faults.JobGone(message)
        return faults.Outage(message) if dataset and status == 403 else faults.JobFailed(message)
