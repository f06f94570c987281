"""doi.org and Zenodo, as one server. Its stages are "doi", "record" and "package"."""

from tests.standins.server import Rejection, Reply, Server
from tests.standins.sites import package

RECORD, FILE = 18154492, "wr_data_package_V1.1.zip"
CONTENT = f"/api/records/{RECORD}/files/{FILE}/content"


class Zenodo(Server):
    def __init__(self):
        super().__init__(weather=None)
        self.agents = set()

    def answer(self, method, path, headers, body):
        self.agents.add(headers["User-Agent"].partition("/")[0])
        if path == f"/10.5281/zenodo.{RECORD}":
            self.scripted("doi")
            return Reply(b"", 302, {"Location": f"https://zenodo.org/records/{RECORD}"})
        if path == f"/records/{RECORD}":
            return Reply(b"<html></html>")
        if path == f"/api/records/{RECORD}":
            self.scripted("record")
            listed = {"key": FILE, "links": {"self": f"https://zenodo.org{CONTENT}"}}
            return Reply({"id": RECORD, "files": [listed]})
        if path == CONTENT:
            return Reply(package(), cut=self.scripted("package") == "cut")
        raise Rejection(404, "not found")
