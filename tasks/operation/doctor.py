"""Checks of a deployment, each with its remedy. They leave the store as it is."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.calendar import as_date
from postproc.errors import InputError, ServiceError
from tasks.archive.drivers import read_driver_file
from tasks.archive.intake import Intake
from tasks.archive.loading import load_analysis, load_drivers
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.sources import IN_DRIVERS
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.series import impacts_in_use, read_impact
from tasks.releases.index import read_releases
from tasks.releases.stored import load_release
from tasks.sources import live_sources
from tasks.sources.drivers import download, driver_urls, stopped, without_secrets
from tasks.sources.ecmwf.faults import Outage
from tasks.sources.ecmwf.orders import Order
from tasks.sources.ecmwf.trials import trial_orders, try_order
from tasks.sources.files import examine_local_files
from tasks.sources.patterns import load_patterns

log = logging.getLogger(__name__)


class Undecided(Exception):
    """Nothing is wrong so far as could be seen."""


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: str
    words: str
    fault: Exception | None = None


def diagnose(settings: Settings, store: Objects, wait_minutes: float) -> Iterator[Finding]:
    """The quick checks come first. Each request to a queue is given `wait_minutes`."""
    checks: dict[str, Callable[[], str]] = {
        "store": partial(_store, settings, store),
        "local files": partial(_local_files, settings, store),
        "release": partial(_release, settings, store),
    }
    if settings.patterns == "official":
        checks["official patterns"] = partial(_patterns, settings, store)
    for name, url in driver_urls(settings).items():
        checks[f"{name} index"] = partial(_driver, settings, name, url)
    for source in live_sources(settings):
        for order in trial_orders(settings, source):
            subject = "ERA5" if source == "era5" else f"{source.upper()} {order.kind}s"
            checks[subject] = partial(_request, settings, source, order, wait_minutes)
    for subject, check in checks.items():
        try:
            yield Finding(subject, "ok", check())
        except Undecided as note:
            yield Finding(subject, "note", str(note))
        except (InputError, ServiceError) as fault:
            yield Finding(subject, "FAILED", str(fault), fault)


def _store(settings: Settings, store: Objects) -> str:
    store.check()
    return f"{settings.store} can be written."


def _local_files(settings: Settings, store: Objects) -> str:
    with TemporaryDirectory(prefix="regimecast-") as scratch:
        examine_local_files(settings, Intake(store, Path(scratch)))
    for impact in impacts_in_use(settings):
        read_impact(settings, impact, clock.now().date())
    return "any that the settings name can be read."


def _release(settings: Settings, store: Objects) -> str:
    if not (promoted := read_releases(store).promoted()):
        raise Undecided("there is none yet. Run `regimecast bootstrap`, then `regimecast train`.")
    release = load_release(store, promoted[-1].id)
    inputs = load_analysis(store, release.definition)
    release.require_same_inputs(replace(inputs, drivers=load_drivers(settings, store)), settings)
    return f"{release.id} loads, and fits the settings."


def _patterns(settings: Settings, store: Objects) -> str:
    load_patterns(settings, store, keep=False)
    return "they pass their hash and their self-check."


def _driver(settings: Settings, name: str, url: str) -> str:
    with TemporaryDirectory(prefix="regimecast-") as scratch:
        download(url, path := Path(scratch) / name)
        series = read_driver_file(name, path, without_secrets(url))
    if not series.attrs["causal"]:
        raise InputError(f"it depends on later days. Name ROMI or RMM {IN_DRIVERS}.")
    if words := stopped(settings, name, series):
        raise ServiceError(words)
    return f"{series.attrs['index']}, up to {as_date(series['day'].values[-1])}."


def _request(settings: Settings, source: str, order: Order, wait_minutes: float) -> str:
    log.info("Asking for the %s", order.name)
    deadline = clock.now() + timedelta(minutes=wait_minutes)
    try:
        arrived = try_order(settings, source, order, deadline)
    except Outage as fault:
        raise ServiceError(
            f"no answer ({fault}). Check the network and the provider's status page, or try later."
        ) from None
    except ServiceError as fault:
        raise ServiceError(
            f"the {order.name} failed: {fault}. Try later. If it lasts, compare the request in "
            "docs/providers.md with the dataset's own form."
        ) from None
    if not arrived:
        raise Undecided(
            f"not refused, but still queued after {wait_minutes:g} minutes. To see the reply, "
            "give a longer --wait."
        )
    return "the token and the licence are accepted, and the reply is as ordered."
