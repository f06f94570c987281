"""CDS and ECDS, which speak one protocol, through cdsapi."""

import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import cdsapi
import requests
from ecmwf.datastores.processing import DownloadError, LinkError, ProcessingFailedError

from postproc.errors import InputError, ServiceError
from tasks.base import clock
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.orders import AREAS, GRID_STEP, Order
from tasks.sources.ecmwf.provider import MAX_REPLY_BYTES, Provider

DATASETS = {
    "analysis": "reanalysis-era5-pressure-levels",
    "forecast": "s2s-forecasts",
    "reforecast": "s2s-reforecasts",
}
LEVELS = {"height": 500, "wind": 10}
NO_DATA = r"no data|available yet|valid combination|invalid request|expected \d+, got 0\b"
SILENCE_SECONDS = 60
LONGEST_DOWNLOAD = timedelta(hours=1)
RECENT_JOBS = 8

log = logging.getLogger(__name__)


def datastore_request(order: Order) -> dict[str, Any]:
    wind, level = order.variable == "wind", LEVELS[order.variable]
    common = {"time": ["00:00"], "area": list(AREAS[order.variable]), "data_format": "grib"}
    dates = {
        name: sorted({f"{getattr(day, name):02}" for day in order.days})
        for name in ("year", "month", "day")
    }
    if order.kind == "analysis":
        return (common | dates) | {
            "product_type": ["reanalysis"],
            "variable": ["u_component_of_wind" if wind else "geopotential"],
            "pressure_level": [str(level)],
            "grid": [GRID_STEP, GRID_STEP],
            "download_format": "unarchived",
        }
    if order.set_date:
        version = {name: [f"{getattr(order.set_date, name):02}"] for name in dates}
        dates = version | {f"h{name}": values for name, values in dates.items()}
    return (common | dates) | {
        "origin": "ecmwf",
        "forecast_type": "control_forecast" if 0 in order.members else "perturbed_forecast",
        "level_type": "pressure",
        "variable": ["u_component_of_wind" if wind else "geopotential_height"],
        "level_value": [f"{level}_hpa"],
        "leadtime_hour": [str(24 * lead) for lead in order.leads],
    }


def _selection(request: dict[str, Any]) -> dict[str, set[Any]]:
    """A store may hand a request back with its values listed and reordered."""
    return {key: set(v) if isinstance(v, list) else {v} for key, v in request.items()}


class DataStore(Provider):
    def __init__(self, title: str, url: str) -> None:
        self.title, self._url = title, url
        self._site = url.removesuffix("/api")
        self._token = self._find_token()

    def submit(self, order: Order) -> str:
        dataset, request = DATASETS[order.kind], datastore_request(order)
        if order.kind != "analysis" and order.is_young:
            self._require_published(dataset, request)
        with self._translated(dataset):
            return self._client.retrieve(dataset, request).request_id

    def find(self, order: Order) -> str | None:
        client, request = self._client.client, datastore_request(order)
        with suppress(ServiceError), self._translated():
            alive = ["accepted", "running", "successful"]
            for job in client.get_jobs(RECENT_JOBS, "-created", alive).request_ids:
                if _selection(client.get_remote(job).request) == _selection(request):
                    return job
        return None

    def collect(self, job: str, path: Path) -> bool:
        with self._translated():
            remote = self._client.client.get_remote(job)
            if not remote.results_ready:
                return False
            results = remote.get_results()
            if results.content_length > MAX_REPLY_BYTES:
                raise faults.Spoiled(f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
        deadline = clock.now() + LONGEST_DOWNLOAD

        def watch() -> None:
            if clock.now() > deadline:
                raise faults.CutShort("the download took over an hour")

        results.download_options["observer"] = watch
        try:
            results.download(str(path))
        except (DownloadError, AssertionError, FileNotFoundError, requests.RequestException):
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
                f"The token for {self.title} {cause}. Copy it from {self._site}/profile, and put "
                "it in the variable CDSAPI_KEY or after `key:` in ~/.cdsapirc."
            )
        return token

    def _require_published(self, dataset: str, request: dict[str, Any]) -> None:
        """A start appears piece by piece, and a job for half of it would queue in vain."""
        left_out = ("leadtime_hour", "level_value", "data_format", "area")
        selection = {key: value for key, value in request.items() if key not in left_out}
        held = {}
        # With no clear answer here, the submission itself will tell.
        with suppress(InputError, ServiceError), self._translated(dataset):
            held = self._client.client.apply_constraints(dataset, selection)
        for key in ("variable", "level_value", "leadtime_hour"):
            if key in held and not set(request[key]) <= set(held[key]):
                raise faults.Absent(f"{self.title} has not published it yet")

    @contextmanager
    def _translated(self, dataset: str | None = None) -> Iterator[None]:
        try:
            yield
        except requests.HTTPError as error:
            raise self._fault(error.response, dataset) from None
        except ProcessingFailedError as error:
            raise faults.Spoiled(f"the job ended: {faults.quoted(error, self._token)}") from None
        except requests.RequestException as error:
            raise faults.Outage(f"{type(error).__name__} from {self._site}") from None
        except (KeyError, AssertionError, LinkError):
            raise faults.Outage(f"{self._site} gave an answer that is not its API's") from None

    def _fault(self, reply: Any, dataset: str | None) -> Exception:
        """`dataset` is given for a submission, and not for a question about a job."""
        status, body = reply.status_code, {}
        with suppress(ValueError, TypeError):
            body = dict(reply.json())
        whole = ". ".join(str(body[k]) for k in ("title", "detail", "traceback") if body.get(k))
        said = faults.quoted(f"HTTP {status} {whole}", self._token)

        def says(pattern: str) -> bool:
            return bool(re.search(pattern, whole, re.I))

        if status in (408, 429) or status >= 500:
            pause = reply.headers.get("Retry-After", "")
            return faults.Outage(said, float(pause) if pause.isdecimal() else 0)
        if status == 403 and says("licen[cs]e|terms|policies"):
            page = f"datasets/{dataset}?tab=download#manage-licences" if dataset else "profile"
            return faults.Refused(
                f"{self.title} needs its licences accepted ({said}). Log in at "
                f"{self._site}/{page} and accept them."
            )
        if status == 401:
            return faults.Refused(
                f"{self.title} refused the token ({said}). Log in once at {self._site}, and copy "
                f"the token from {self._site}/profile to CDSAPI_KEY or ~/.cdsapirc."
            )
        if says("cost limits exceeded|too large"):
            return faults.TooLarge(said)
        if says("queued requests"):
            return faults.Crowded(said)
        if status == 400 and (says(NO_DATA) or says(faults.EMBARGO)):
            return faults.Absent(f"{self.title} does not hold it ({said})")
        if dataset and status == 404:
            return faults.Refused(
                f"{self._url} has no dataset {dataset} ({said}). "
                f"Check providers.{self.title.lower()}_url."
            )
        return faults.Outage(said) if dataset and status == 403 else faults.Spoiled(said)
