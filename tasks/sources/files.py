"""Local files as a source."""

import glob
from collections.abc import Container, Iterable, Iterator
from datetime import date
from pathlib import Path

from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue, Delivery
from tasks.archive.ensembles import ExaminedEnsemble
from tasks.archive.intake import Intake
from tasks.archive.models import described_by, model_deliveries, split_pattern
from tasks.archive.runs import require_one_forecast_a_start
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.settings.section import is_url
from tasks.base.settings.sources import PROVIDER, EnsembleSettings
from tasks.sources.patterns import read_pattern_file


def examine_local_files(settings: Settings, arrivals: Intake) -> None:
    """Queue every local file that the settings name and that is new or has changed."""
    if settings.patterns not in ("official", "fit"):
        read_pattern_file(Path(settings.patterns))
    arrivals.assign_models(settings.ensembles)
    named = list(_deliveries(settings, arrivals.catalogue))
    displaced = _analyses_displaced(arrivals.catalogue, {delivery.name for delivery in named})
    new_runs = []
    for delivery in track(named, "Checking", lambda d: d.name):
        again = displaced and delivery.kind == "analysis"
        examined = arrivals.examine(Path(delivery.name), delivery, again=again)
        if isinstance(examined, ExaminedEnsemble):
            new_runs.append((delivery, examined))
    for model, kind in sorted({(delivery.model, delivery.kind) for delivery, _ in new_runs}):
        new = [pair for pair in new_runs if (pair[0].model, pair[0].kind) == (model, kind)]
        listed = [d for d in named if (d.model, d.kind) == (model, kind)]
        require_one_forecast_a_start(_sharing_a_start(arrivals.catalogue, listed, new) + new)


def _sharing_a_start(
    catalogue: Catalogue, listed: list[Delivery], new: list[tuple[Delivery, ExaminedEnsemble]]
) -> list[tuple[Delivery, ExaminedEnsemble]]:
    """The listed files that are archived already and share a start with a new one, read again."""
    newest = catalogue.newest()
    new_names = {delivery.name for delivery, _ in new}
    starts = {start for delivery, _ in new for start in delivery.starts}
    return [
        (delivery, ExaminedEnsemble(Path(delivery.name), delivery))
        for delivery in listed
        if delivery.name not in new_names and not starts.isdisjoint(newest[delivery.slot].starts)
    ]


def _analyses_displaced(catalogue: Catalogue, named: set[str]) -> bool:
    """Whether a source that is no longer in the settings has overwritten days of one that is."""
    newest = catalogue.newest()
    spans: list[tuple[date, date]] = []
    for delivery in catalogue.deliveries:
        if delivery.kind != "analysis" or delivery is not newest[delivery.slot]:
            continue
        first, last = delivery.starts
        if delivery.name in named:
            spans.append((first, last))
        elif any(first <= end and begin <= last for begin, end in spans):
            return True
    return False


def _deliveries(settings: Settings, catalogue: Catalogue) -> Iterator[Delivery]:
    for driver, place in settings.drivers or ():
        if place and place != PROVIDER and not is_url(place):
            yield Delivery(name=place, source="files", kind="driver", driver=driver)
    analysis = settings.analysis
    for name in _matches(analysis.files, "analysis.files"):
        yield Delivery(name=name, source="files", kind="analysis", names=analysis.names)
    for ensemble in settings.ensembles:
        if ensemble.source == "files":
            yield from _run_files(ensemble, model_deliveries(catalogue, ensemble))


def _run_files(ensemble: EnsembleSettings, archived: list[Delivery]) -> Iterator[Delivery]:
    # Files that are archived may be cleared away, down to the last.
    cleared = [p for p in ensemble.reforecasts if described_by([p], ensemble.folder, archived)]
    reforecasts = _matches(ensemble.reforecasts, "ensemble.reforecasts", optional=cleared)
    # With reforecasts to train on, the folder of real-time forecasts may still be empty.
    optional = ensemble.files if reforecasts or cleared else ()
    forecasts = _matches(ensemble.files, "ensemble.files", optional=optional)
    for name in sorted({*reforecasts, *forecasts}):
        yield Delivery(
            name=name,
            source="files",
            kind="reforecast" if name in reforecasts else "forecast",
            model=ensemble.name,
            folder=str(ensemble.folder),
            names=ensemble.names,
            cycle=ensemble.cycle,
        )


def _matches(patterns: Iterable[str], setting: str, *, optional: Container[str] = ()) -> list[str]:
    """The files that the patterns name. Only an optional one with a wildcard may match none."""
    names: list[str] = []
    for pattern in patterns:
        root, rest = split_pattern(pattern)
        found = sorted(root.glob(str(rest))) if rest.parts else [root]
        found = [path for path in found if path.is_file() and not path.name.startswith(".")]
        if not found and not (pattern in optional and glob.has_magic(str(rest))):
            raise InputError(f"{setting}: no file matches {pattern}. Correct the path.")
        names += map(str, found)
    return list(dict.fromkeys(names))
