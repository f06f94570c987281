"""What readers are told, through Apprise and a real webhook."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from unittest.mock import patch

import pytest

from flows.issue import issue_flow
from flows.service import Service
from flows.watch import watch_flow
from tasks.base.redaction import notify_addresses, redact
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.bulletin.withdrawal import withdraw
from tasks.operation.messages import Notification
from tasks.operation.notifications import notify
from tests.operation.reader import Reader
from tests.operation.servers import told
from tests.operation.world import HOUR, STARTS, clock_at, issue_time
from tests.worlds import deploy, snapshot

TOKEN = "T0123456789abcdefghij"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = bool({self.path, message.get("topic")} & self.server.down)
        if not is_down:
            self.server.messages.append(message | {"path": self.path})
        self.send_response(503 if is_down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.messages, server.down = [], set()
        server.address = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        monkeypatch.setenv("REGIMECAST_NOTIFY", server.address)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


class Mailbox(StreamRequestHandler):
    """As much SMTP as it takes to accept or refuse a recipient."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            command, reply = line.decode().strip().lower(), b"250 ok\r\n"
            if command.startswith("rcpt"):
                recipient = command.partition("<")[2].partition("@")[0]
                if recipient in self.server.full:
                    reply = b"550 mailbox full\r\n"
            elif command == "data":
                self.wfile.write(b"354 go on\r\n")
                list(iter(self.rfile.readline, b".\r\n"))
                self.server.delivered.append(recipient)
            self.wfile.write(reply)


@pytest.fixture
def mail(monkeypatch):
    # smtplib would look up this machine's name, to greet the server with.
    monkeypatch.setattr("socket.getfqdn", lambda: "sender.example.org")
    with ThreadingTCPServer(("127.0.0.1", 0), Mailbox) as server:
        server.delivered, server.full = [], set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def example(world_folder):
    service = Service.open(world_folder / "regimecast.toml")
    with clock_at(issue_time(STARTS[0])):
        forecaster = Forecaster(service.settings, service.store, STARTS[:1])
        return forecaster.draft(STARTS[0], preview=True).bulletin


@pytest.fixture
def publish_as(world, time, example):
    """Publish the example under a start and a headline, by default at that start's issue time."""

    def publish_one(start, title="Calm", degraded=(), at=None):
        time.moment = at or issue_time(start)
        changes = {
            "start": start,
            "issued_at": time.moment,
            "degraded": list(degraded),
            "outlook": example.outlook.model_copy(update={"title": title}),
        }
        publish(world.store, example.model_copy(update=changes), None)

    return publish_one


@pytest.mark.parametrize(("every", "told_of"), [("false", [0, 2, 3]), ("true", [0, 1, 2, 3, 4])])
def test_readers_hear_once_of_a_new_headline_and_of_a_degraded_bulletin(
    publish_as, hook, monkeypatch, every, told_of
):
    monkeypatch.setenv("REGIMECAST_OPERATION__NOTIFY_EVERY_BULLETIN", every)
    monkeypatch.setenv("REGIMECAST_SITE__URL", "https://regimes.example.org/")
    service = Service.open(None)
    cycles = [
        ("Calm", []),
        ("Calm", []),
        ("Blocked", []),
        ("Blocked", ["No MJO."]),
        ("Blocked", []),
    ]
    for start, cycle in zip(STARTS, cycles, strict=False):
        publish_as(start, *cycle)
        assert (
            notify(service.settings, service.store) == notify(service.settings, service.store) == []
        )
    bodies = dict(zip(told_of, (message["message"] for message in hook.messages), strict=True))
    for number, body in bodies.items():
        assert body.endswith(f"https://regimes.example.org/bulletins/{STARTS[number]}.html")
    assert "was: Calm." in bodies[2] and "Degraded: No MJO." in bodies[3]
    assert all("SIMULATED" in message["title"] for message in hook.messages)


def test_a_replay_is_no_news(world, publish_as, hook):
    publish_as(STARTS[0], "Blocked", ["No MJO."], at=issue_time(STARTS[1]))
    assert notify(world.settings, world.store) == []
    withdraw(world.store, STARTS[0], "Wrong.")
    assert (notify(world.settings, world.store), hook.messages) == ([], [])


def test_a_withdrawal_is_told_once_and_the_next_bulletin_is_news(
    world, publish_as, hook, offline_cli
):
    publish_as(STARTS[0])
    for reason in ("A <b>wrong</b> date.", "Corrected."):
        offline_cli("withdraw", "--start", STARTS[0], "--reason", reason).succeeded()
    publish_as(STARTS[1])
    notify(world.settings, world.store)
    withdrawn, following = hook.messages
    assert "withdrawn" in withdrawn["title"] and "A <b>wrong</b> date." in withdrawn["message"]
    assert str(STARTS[1]) in following["title"]


def test_a_failed_send_stops_nothing_shows_no_secret_and_is_made_good_by_the_watch(
    world, time, run, hook, sentry, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("REGIMECAST_NOTIFY", f"{hook.address}-a, {hook.address}-b\nnone://{TOKEN}")
    hook.down = {f"/{TOKEN}-a"}
    issue_flow.fn()
    assert Reader(world.store).look() == [str(STARTS[0])]
    (warning,) = sentry.events
    assert "Address 1 " in told(warning) and "Address 3 " in told(warning)
    hook.down = set()
    for _ in range(2):
        time.moment += HOUR
        watch_flow.fn()
    assert [message["path"][-1] for message in hook.messages] == ["b", "a"]
    assert TOKEN not in f"{sentry.items}{caplog.text}"
    assert not any(TOKEN.encode() in content for content in snapshot(tmp_path / "store").values())


def test_one_full_mailbox_does_not_repeat_the_mail_to_the_others(mail, tmp_path, monkeypatch):
    world = deploy(tmp_path, "")
    due = [Notification("2024-01-01-bulletin", "Blocked", "Likely.", is_warning=False)]
    monkeypatch.setattr("tasks.operation.notifications.messages_due", lambda *_: due)
    people = "from=desk@example.org&to=a@example.org,b@example.org,c@example.org"
    monkeypatch.setenv("REGIMECAST_NOTIFY", f"mailto://127.0.0.1:{mail.server_address[1]}?{people}")
    mail.full = {"b"}
    for _ in range(2):
        (fault,) = notify(world.settings, world.store)
        assert "Address 1 " in fault and "example.org" not in fault
    mail.full = set()
    assert notify(world.settings, world.store) == notify(world.settings, world.store) == []
    assert sorted(mail.delivered) == ["a", "b", "c"]


def test_one_refusing_topic_does_not_repeat_the_message_to_the_other(hook, tmp_path, monkeypatch):
    world = deploy(tmp_path, "")
    due = [Notification("2024-01-01-bulletin", "Blocked", "Likely.", is_warning=False)]
    monkeypatch.setattr("tasks.operation.notifications.messages_due", lambda *_: due)
    monkeypatch.setenv("REGIMECAST_NOTIFY", f"ntfy://127.0.0.1:{hook.server_port}/desk/night")
    hook.down = {"night"}
    assert [len(notify(world.settings, world.store)) for _ in range(2)] == [1, 1]
    hook.down = set()
    assert notify(world.settings, world.store) == []
    assert [message["topic"] for message in hook.messages] == ["desk", "night"]


def test_racing_runs_send_once_and_a_dead_ones_message_is_not_lost(world, time, publish_as, hook):
    publish_as(STARTS[0])
    with patch("apprise.Apprise.notify", side_effect=SystemExit), pytest.raises(SystemExit):
        notify(world.settings, world.store)
    for minutes, count in ((1, 0), (60, 1)):
        time.moment += timedelta(minutes=minutes)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: notify(world.settings, world.store), range(4)))
        assert len(hook.messages) == count


def test_addresses_are_secrets_and_a_bad_one_is_refused_at_start_up(
    world, offline_cli, monkeypatch
):
    mail = "mailtos://me:hunter2222@example.org?to=a@example.org,b@example.org"
    monkeypatch.setenv("REGIMECAST_NOTIFY", f" {mail},\n slak://{TOKEN}/room \n")
    assert notify_addresses() == [mail, f"slak://{TOKEN}/room"]
    assert redact(f"{mail} {TOKEN} hunter2222 example.org") == "[hidden] " * 3 + "example.org"
    assert TOKEN not in offline_cli("serve").refused("Address 2 of REGIMECAST_NOTIFY").err
