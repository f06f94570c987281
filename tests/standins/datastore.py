"""CDS and ECDS.

Stages for `fail`: "submit", "poll", "results" and "download". Stages for `script`:
  "contents"     a function from the reply's messages to other messages
  "job"          the text with which the job fails
  "cut"          True: the download breaks half way
  "acknowledge"  a Rejection, sent although the job has been queued
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import product
from uuid import uuid4

from tasks.base import clock
from tests.standins.server import Rejection, Reply, Server

TOKEN = "0a1b2c3d-stand-in-token-9f8e7d6c"
EMBARGO = "AccessError: Restricted access to S2S data. For more information, visit the wiki."
NO_COMBINATION = "Request has not produced a valid combination of values"
GLOBE = (90, -180, -90, 180)
LEVELS = (10, 50, 100, 200, 300, 500, 700, 850, 925, 1000)
DATES = {"year": r"\d{4}", "month": r"0[1-9]|1[0-2]", "day": r"0[1-9]|[12]\d|3[01]"}


@dataclass
class Job:
    dataset: str
    request: dict
    ready_at: datetime
    failure: tuple | None = None
    content: bytes | None = None
    deleted: bool = False
    downloaded: bool = False


def listed(value):
    return value if isinstance(value, list) else [value]


def dates(request, prefix=""):
    """As the real services do, it passes over days that do not exist."""
    found = []
    for parts in product(*(listed(request[prefix + name]) for name in DATES)):
        with suppress(ValueError):
            found.append(date(*map(int, parts)))
    return found


def invalid(detail):
    return Rejection(400, "invalid request", detail)


class DataStore(Server):
    forms: dict

    def __init__(self, weather):
        super().__init__(weather)
        self.jobs = {}
        self.queue_time = timedelta(0)
        self.results_last = timedelta(days=2)
        self.licence_accepted = True
        self.cost_limit = 1_000_000
        self.queue_limit = 8
        self.most_at_once = 0
        self.single_valued = ()  # keys for which the form takes no list

    @property
    def submitted(self):
        return [job.request for job in self.jobs.values()]

    @property
    def outstanding(self):
        return [j for j in self.jobs.values() if not (j.downloaded or j.deleted or j.failure)]

    def answer(self, method, path, headers, body):
        if path == "/api/catalogue/v1/messages":
            return Reply({"messages": []})
        if found := re.fullmatch(r"/cache/([\w-]+)\.grib", path):
            return self._download(method, self.jobs[found[1]])
        if found := re.fullmatch(r"/api/retrieve/v1/processes/([\w-]+)(?:/(\w+))?", path):
            dataset, action = found.groups()
            if dataset not in self.forms:
                raise Rejection(404, "process not found", f"dataset {dataset} not found")
            if action is None:
                return Reply({"id": dataset})
            if action == "constraints":
                return Reply(self.constraints(body["inputs"]))
        if headers.get("PRIVATE-TOKEN") != TOKEN:
            raise Rejection(401, "permission denied", f"no user has {headers['PRIVATE-TOKEN']}")
        if found and (method, action) == ("POST", "execution"):
            return self._submit(dataset, body["inputs"])
        if path == "/api/retrieve/v1/jobs":
            alive = [name for name, job in self.jobs.items() if not (job.deleted or job.failure)]
            return Reply({"jobs": [{"jobID": name} for name in alive[::-1][:8]]})
        found = re.fullmatch(r"/api/retrieve/v1/jobs/([\w-]+)(/results)?", path)
        if not found or found[1] not in self.jobs or self.jobs[found[1]].deleted:
            raise Rejection(404, "job not found", f"{path} not found")
        if method == "DELETE":
            self.jobs[found[1]].deleted = True
            return Reply({"status": "dismissed"})
        return self._results(found[1]) if found[2] else self._status(found[1])

    def _submit(self, dataset, request):
        self.scripted("submit")
        if not self.licence_accepted:
            page = f"{self.url}/datasets/{dataset}?tab=download#manage-licences"
            raise Rejection(403, "required licences not accepted", f"Please visit {page}")
        form = self.forms[dataset]
        if odd := (request.keys() ^ form.keys()) - {"area", "grid"}:
            raise invalid(f"unknown or missing keys: {sorted(odd)}")
        for key, pattern in form.items():
            values = listed(request[key])
            if not values or not all(
                isinstance(v, str) and re.fullmatch(pattern, v) for v in values
            ):
                raise invalid(f"{key} has an invalid value: {values}")
            if key in self.single_valued and len(values) > 1:
                raise invalid(f"{key} takes one value")
        north, _, south, _ = request.get("area", GLOBE)
        if north <= south or any(edge % 1.5 for edge in request.get("area", GLOBE)):
            raise invalid("the area is empty or off the grid")
        if self.cost(request) > self.cost_limit:
            detail = "Your request is too large, please reduce your selection."
            raise Rejection(403, "cost limits exceeded", detail)
        job = Job(dataset, request, clock.now() + self.queue_time)
        if len(self.outstanding) >= self.queue_limit:
            detail = "Maximum number queued requests for this dataset has been reached."
            job.failure = "The job has been rejected", detail
        elif failure := self.scripted("job"):
            job.failure = "The job has failed", failure
        self.jobs[name := str(uuid4())] = job
        self.most_at_once = max(self.most_at_once, len(self.outstanding))
        self.scripted("acknowledge")
        return Reply({"jobID": name, "links": [self._link("monitor", name)]}, 201)

    def _link(self, relation, name):
        return {"rel": relation, "href": f"{self.url}/api/retrieve/v1/jobs/{name}"}

    def _status(self, name):
        self.scripted("poll")
        job = self.jobs[name]
        status = "accepted" if clock.now() < job.ready_at else "successful"
        if job.failure:
            status = "rejected" if "rejected" in job.failure[0] else "failed"
        metadata = {"request": {"ids": {key: listed(v) for key, v in job.request.items()}}}
        return Reply({"status": status, "metadata": metadata, "links": [self._link("self", name)]})

    def _results(self, name):
        self.scripted("results")
        job = self.jobs[name]
        if job.failure:
            raise Rejection(400, *job.failure)
        if clock.now() > job.ready_at + self.results_last:
            raise Rejection(404, "results expired", f"results of job {name} expired")
        if job.content is None:
            tamper = self.scripted("contents") or list
            job.content = b"".join(tamper(self.messages(job.request)))
        asset = {"href": f"/cache/{name}.grib", "file:size": len(job.content)}
        return Reply({"asset": {"value": asset | {"type": "application/x-grib"}}})

    def _download(self, method, job):
        if method == "HEAD":
            return Reply(job.content)
        self.scripted("download")
        cut = bool(self.scripted("cut"))
        job.downloaded = not cut
        return Reply(job.content, cut=cut)


class Cds(DataStore):
    forms = {
        "reanalysis-era5-pressure-levels": DATES
        | {
            "product_type": "reanalysis",
            "variable": "geopotential|u_component_of_wind",
            "pressure_level": "|".join(map(str, LEVELS)),
            "time": "00:00",
            "data_format": "grib",
            "download_format": "unarchived",
        }
    }

    def cost(self, request):
        if not (days := self._days(request)):
            raise invalid("None of the data you have requested is available yet")
        return len(days)

    def messages(self, request):
        is_wind = request["variable"] == ["u_component_of_wind"]
        assert request["pressure_level"] == ["10" if is_wind else "500"]
        return self.weather.analyses(is_wind, self._days(request), request.get("area", GLOBE))

    def _days(self, request):
        return list(filter(self.weather.has_analysis, dates(request)))


class Ecds(DataStore):
    forecasts = DATES | {
        "origin": "ecmwf",
        "forecast_type": "control_forecast|perturbed_forecast",
        "level_type": "pressure",
        "variable": "geopotential_height|u_component_of_wind",
        "level_value": "|".join(f"{level}_hpa" for level in LEVELS),
        "time": "00:00",
        "leadtime_hour": "|".join(map(str, range(0, 1105, 24))),
        "data_format": "grib",
    }
    forms = {
        "s2s-forecasts": forecasts,
        "s2s-reforecasts": forecasts | {f"h{name}": form for name, form in DATES.items()},
    }

    def constraints(self, request):
        keys = ("variable", "level_value", "leadtime_hour")
        held = "day" not in request or self._runs(request)
        return {key: self.forecasts[key].split("|") if held else [] for key in keys}

    def cost(self, request):
        if not (runs := self._runs(request)):
            raise invalid(NO_COMBINATION)
        return 101 * sum(map(len, runs.values())) * len(request["leadtime_hour"])

    def messages(self, request):
        is_wind = request["variable"] == ["u_component_of_wind"]
        assert request["level_value"] == ["10_hpa" if is_wind else "500_hpa"]
        leads = [int(hours) // 24 for hours in request["leadtime_hour"]]
        area = request.get("area", GLOBE)
        return [
            message
            for kind in listed(request["forecast_type"])
            for set_date, starts in self._runs(request).items()
            for message in self.weather.runs(
                int(is_wind), starts, leads, kind == "control_forecast", area, set_date
            )
        ]

    def _runs(self, request):
        """The starts that it holds, by set. Combinations that do not exist are passed over."""
        sets, starts = [None], dates(request)
        if "hyear" in request:
            sets, starts = starts, dates(request, "h")
        runs = {day: [s for s in starts if self.weather.has_run(s, day)] for day in sets}
        return {day: held for day, held in runs.items() if held}
