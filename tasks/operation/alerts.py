"""Tell Sentry what a person must know. Without SENTRY_DSN nothing is sent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import httpx
import sentry_sdk
from sentry_sdk.crons import capture_checkin
from sentry_sdk.integrations.dedupe import DedupeIntegration
from sentry_sdk.utils import BadDsn, Dsn
from urllib3.util import make_headers, parse_url

from postproc.errors import InputError, ServiceError
from tasks.base.network import proxy_for
from tasks.base.network_faults import connection_fault
from tasks.base.redaction import redact

FLUSH_SECONDS = 10
CHECK_IN_MARGIN = timedelta(hours=1)


def connect() -> None:
    """Set up Sentry from SENTRY_DSN, unless that has been done."""
    dsn = os.environ.get("SENTRY_DSN", "").strip()
    client = sentry_sdk.get_client()
    if dsn == (client.dsn or ""):
        return
    client.close()
    try:
        proxy = proxy_for(dsn) or ""
        sentry_sdk.init(
            dsn,
            http_proxy=proxy,
            https_proxy=proxy,
            proxy_headers=_proxy_login(proxy),
            release=f"regimecast@{version('regimecast')}",
            # The others would add the command line and every request.
            integrations=[DedupeIntegration()],
            default_integrations=False,
            auto_enabling_integrations=False,
            data_collection={"stack_frame_variables": False},
            before_send=lambda event, hint: _redacted(event),
        )
    except (BadDsn, ValueError):
        raise InputError(
            "SENTRY_DSN is not a DSN", "Copy it from the project's Client Keys, or unset it."
        ) from None


def check_sentry() -> str:
    """Raise unless Sentry's host answers. Its own client drops events in silence."""
    connect()
    dsn = Dsn(str(sentry_sdk.get_client().dsn))
    try:
        httpx.head(url := f"{dsn.scheme}://{dsn.netloc}/", timeout=FLUSH_SECONDS)
    except httpx.HTTPError as error:
        fault = connection_fault(url, error)
        remedy = fault.remedy or "Check the network and SENTRY_DSN, or try later."
        raise ServiceError(f"{url} cannot be reached ({fault.cause})", remedy) from None
    return f"{url} answers."


@contextmanager
def reporting(flow: str) -> Iterator[None]:
    """Tag all that is sent from within, and report the failure that ends it."""
    connect()
    with sentry_sdk.isolation_scope() as scope:
        scope.set_tag("flow", flow)
        try:
            yield
        except Exception as error:
            sentry_sdk.capture_exception(error)
            raise
        finally:
            sentry_sdk.flush(FLUSH_SECONDS)


def working_on(start: date | None = None, release: str | None = None) -> None:
    """Tag later events with the start and the release that they concern."""
    # Sentry keeps the tag `release` for the software's version.
    for tag, value in (("start", start), ("model_release", release)):
        if value:
            sentry_sdk.set_tag(tag, str(value))


def about(*subject: str) -> None:
    """Name the failure that follows. Events on one subject are one issue in Sentry."""
    sentry_sdk.get_isolation_scope().fingerprint = list(subject)


def warn(message: str, *subject: object) -> None:
    """Send a warning now. Warnings on one subject are one issue in Sentry."""
    sentry_sdk.capture_message(message, "warning", fingerprint=list(map(str, subject)))
    sentry_sdk.flush(FLUSH_SECONDS)


def alert_crash(flow: str, run: UUID, message: str) -> None:
    """A run and its runner may both report its death. Sentry keeps one event with an id."""
    with reporting(flow):
        sentry_sdk.capture_event(
            {
                "event_id": run.hex,
                "level": "error",
                "message": message,
                "fingerprint": ["crashed", flow],
            }
        )


@contextmanager
def checking_in(monitor: str, cron: str, longest: timedelta) -> Iterator[None]:
    """Sentry alerts when these stop coming, which is how a dead host is noticed."""
    minute = timedelta(minutes=1)
    expected: Any = {
        "schedule": {"type": "crontab", "value": cron},
        "timezone": "UTC",
        "checkin_margin": CHECK_IN_MARGIN // minute,
        "max_runtime": longest // minute,
    }
    check_in = capture_checkin(monitor, status="in_progress", monitor_config=expected)
    status = "error"
    try:
        yield
        status = "ok"
    finally:
        capture_checkin(monitor, check_in, status, monitor_config=expected)


def _proxy_login(proxy: str) -> dict[str, str]:
    """Sentry's client leaves out the user and password in an HTTP proxy's address."""
    if not proxy.startswith("http") or not (login := parse_url(proxy).auth):
        return {}
    return make_headers(proxy_basic_auth=unquote(login))


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value
