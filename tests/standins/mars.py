"""The ECMWF Web API's MARS service. Stages as in the data stores: "any", "job" and "contents"."""

from datetime import date

from tests.standins.server import Reply, Server

KEY, EMAIL = "5e4d3c2b1a-stand-in-mars-key", "operator@example.org"
FIXED = {
    "class": "s2",
    "origin": "ecmf",
    "model": "glob",
    "expver": "prod",
    "levtype": "pl",
    "time": "00:00:00",
}


class Mars(Server):
    def __init__(self, weather):
        super().__init__(weather)
        self.submitted = []
        self.is_stuck = False
        self._results = {}

    def answer(self, method, path, headers, body):
        if path.startswith("/data/"):
            return Reply(self._results[path.removeprefix("/data/")])
        if (headers["X-ECMWF-KEY"], headers["From"]) != (KEY, EMAIL):
            return Reply({"error": f"Invalid API key {headers['X-ECMWF-KEY']}"}, 403)
        if path == "/v1/who-am-i":
            return Reply({"uid": "operator", "full_name": ""})
        if path in ("/v1/info", "/v1/services/mars/info"):
            return Reply({"info": {}})
        name = path.rpartition("/")[2]
        if (method, path) == ("POST", "/v1/services/mars/requests"):
            self.submitted.append(body)
            name = str(len(self.submitted))
        elif method == "DELETE":
            return Reply({})
        elif not self.is_stuck:
            return self._finish(name)
        where = {"Location": f"{self.url}/v1/services/mars/requests/{name}"}
        where["Retry-After"] = int(self.is_stuck)
        return Reply({"name": name, "status": "queued"}, 202, where)

    def _finish(self, name):
        try:
            messages = self._messages(self.submitted[int(name) - 1])
        except (KeyError, ValueError) as error:
            log = [f"mars - ERROR - {error}"]
            return Reply({"status": "aborted", "messages": log, "error": "Task failed"}, 400)
        content = self._results[name] = b"".join((self.scripted("contents") or list)(messages))
        return Reply({"status": "complete", "href": f"/data/{name}", "size": len(content)}, 303)

    def _messages(self, request):
        if failure := self.scripted("job"):
            raise ValueError(failure)
        control, reforecast = request["type"] == "cf", request["stream"] == "enfh"
        keys = {*FIXED, "stream", "type", "param", "levelist", "date", "step", "area", "grid"}
        keys |= {"hdate"} if reforecast else set()
        keys |= set() if control else {"number"}
        if request.keys() != keys or FIXED.items() - request.items():
            raise ValueError("Ambiguous or undefined keyword")
        is_wind = {("156", "500"): 0, ("131", "10"): 1}[request["param"], request["levelist"]]
        set_date = date.fromisoformat(request["date"]) if reforecast else None
        starts = [date.fromisoformat(d) for d in request.get("hdate", request["date"]).split("/")]
        leads = [int(hours) // 24 for hours in request["step"].split("/")]
        size = self.weather.reforecast_members if reforecast else self.weather.members
        if not all(self.weather.has_run(start, set_date) for start in starts):
            raise ValueError(f"Expected {len(starts) * len(leads)}, got 0.")
        if not control and request["number"] != f"1/to/{size - 1}":
            raise ValueError("Expected other members")
        area = [float(edge) for edge in request["area"].split("/")]
        return self.weather.runs(is_wind, starts, leads, control, area, set_date)
