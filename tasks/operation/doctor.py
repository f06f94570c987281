"""Checks of a deployment, each with its remedy. They leave the store as it is."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import numpy as np

from postproc.errors import InputError, ServiceError
from postproc.impacts.transform import plain_bounds
from tasks.archive.catalogue import read_catalogue
from tasks.archive.loading import load_analysis, load_drivers
from tasks.base import clock
from tasks.base.redaction import notify_addresses
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.bulletin.impacts.series import impacts_in_use, read_series
from tasks.operation.alerts import check_sentry
from tasks.operation.audit import check_objects
from tasks.operation.notifications import check_addresses
from tasks.readers.slabs import naming
from tasks.releases.binding import bind_ensembles
from tasks.releases.changes import describe_changes
from tasks.releases.index import read_releases
from tasks.releases.screening import changes_since
from tasks.releases.stored import load_release
from tasks.sources import sources_in_use
from tasks.sources.series import place_label
from tasks.sources.source import Check, Undecided


@dataclass(frozen=True)
class Finding:
    """The result of one check. Its verdict is "ok", "note" or "FAILED"."""

    subject: str
    verdict: str
    message: str
    fault: Exception | None = None


def diagnose(settings: Settings, store: Objects, wait_minutes: float) -> Iterator[Finding]:
    """The quick checks come first. Each request to a queue is given `wait_minutes`."""
    checks: dict[str, Check] = {
        "store": partial(_store, settings, store),
        "stored objects": partial(check_objects, store),
        "release": partial(_release, settings, store),
    }
    if os.environ.get("SENTRY_DSN", "").strip():
        checks["Sentry"] = check_sentry
    if notify_addresses():
        checks["notifications"] = check_addresses
    if impacts_in_use(settings):
        checks["impact series"] = partial(_impacts, settings, store)
    if settings.events:
        checks["events"] = partial(check_events, settings, store)
    for source in sorted(sources_in_use(settings, store), key=lambda source: source.has_queue):
        checks |= source.checks(timedelta(minutes=wait_minutes))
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


def _impacts(settings: Settings, store: Objects) -> str:
    today, all_series = clock.now().date(), read_series(settings, store)
    ensembles, start = SeriesEnsembles(settings, store), settings.schedule.newest_start(clock.now())
    notes: list[str] = []
    for series in all_series:
        checked = series.until(today)
        with naming(place_label(series.impact.file)):
            checked.require_known_level()
        ensembles.require_files(series.impact)
        notes += filter(None, [series.lateness(today), *checked.notes()])
        notes += filter(None, (model.note for model in ensembles.known_at(series.impact, start)))
    if notes:
        raise Undecided(" ".join(notes))
    return "they can be read, and are up to date."


def check_events(settings: Settings, store: Objects) -> str:
    """Thresholds against their series' records. A series that is faulty is reported as such."""
    for series in read_series(settings, store):
        values = np.empty(0)
        with suppress(InputError):
            values = series.until(clock.now().date()).sound.to_numpy(float)
        if not len(values):
            continue
        name, bounds = series.impact.name, series.impact.bounds or plain_bounds(values)
        for event in settings.events:
            try:
                event.condition.require_unit(name, (values.min(), values.max()))
                event.condition.require_bounds(name, bounds)
            except ValueError as error:
                raise InputError(f"The event {event.name!r}: {error}", "Change it.") from None
    return "their thresholds suit their series."


def _release(settings: Settings, store: Objects) -> str:
    if not (promoted := read_releases(store).promoted()):
        raise Undecided("there is none yet. Run `regimecast bootstrap`, then `regimecast train`.")
    release = load_release(store, promoted[-1].id)
    inputs = load_analysis(store, release.definition)
    release.require_same_inputs(replace(inputs, drivers=load_drivers(settings, store)))
    bind_ensembles(release.manifest, settings, read_catalogue(store))
    if changes := changes_since(settings, store, promoted[-1]):
        raise InputError(
            f"since {release.id} was trained, {describe_changes(changes)}",
            "Run `regimecast train`.",
        )
    return f"{release.id} loads, and fits the settings."
