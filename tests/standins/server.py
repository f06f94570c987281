"""A loopback server whose faults a test can script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

FOR_EVER = float("inf")


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False  # the connection closes half way


class Rejection(Exception):
    def __init__(self, status, title, detail="", headers=None):
        body = {"type": title, "title": title, "status": status, "detail": detail}
        self.reply = Reply(body, status, headers or {})


class Server:
    def __init__(self, weather):
        self.weather = weather
        self.calls = []  # method and path
        self._scripts = []
        self._lock = threading.RLock()

    def fail(self, stage, status, title="error", detail="", *, times=1, headers=None):
        """Answer the next calls of a stage with an error. The stage "any" is every call."""
        self.script(stage, Rejection(status, title, detail, headers), times)

    def script(self, stage, action, times=1):
        self._scripts.append([stage, action, times])

    def recover(self):
        self._scripts.clear()

    def scripted(self, stage):
        """The action scripted for this stage, if any. A rejection is raised."""
        for script in self._scripts:
            if script[0] == stage and script[2] > 0:
                script[2] -= 1
                if isinstance(script[1], Rejection):
                    raise script[1]
                return script[1]
        return None

    def answer(self, method, path, headers, body):
        raise NotImplementedError

    def __enter__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = urlsplit(self.path).path
                with owner._lock:
                    owner.calls.append((self.command, path))
                    try:
                        owner.scripted("any")
                        body = json.loads(content or "{}")
                        reply = owner.answer(self.command, path, self.headers, body)
                    except Rejection as rejection:
                        reply = rejection.reply
                is_file = isinstance(reply.body, bytes)
                content = reply.body if is_file else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in (reply.headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content[: len(content) // 2] if reply.cut else content)

            do_GET = do_HEAD = do_POST = do_DELETE = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
