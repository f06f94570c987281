"""Local files as a source."""

import glob
from collections.abc import Iterable, Iterator
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue, Delivery
from tasks.archive.intake import Intake
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.settings.section import is_url
from tasks.base.settings.sources import PROVIDER
from tasks.sources.patterns import read_pattern_file


def examine_local_files(settings: Settings, arrivals: Intake) -> None:
    """Queue every local file that the settings name and that is new or has changed."""
    if settings.patterns not in ("official", "fit"):
        read_pattern_file(Path(settings.patterns))
    named = list(_deliveries(settings))
    displaced = _analyses_displaced(arrivals.catalogue, {delivery.name for delivery in named})
    for delivery in track(named, "Checking", lambda d: d.name):
        again = displaced and delivery.kind == "analysis"
        arrivals.examine(Path(delivery.name), delivery, again=again)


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


def still_named(settings: Settings, deliveries: list[Delivery]) -> list[Delivery]:
    """The ensemble files that the settings still describe, whether or not they still exist.

    So a change to another model's files mixes nothing. If none is described, the deployment has
    moved, and all are kept.
    """
    patterns = [
        str(Path(glob.escape(str(root))) / str(rest).replace("**/", "*"))
        for root, rest in map(_split, settings.ensemble.files + settings.ensemble.reforecasts)
    ]
    return [d for d in deliveries if any(fnmatchcase(d.name, p) for p in patterns)] or deliveries


def _split(pattern: str) -> tuple[Path, Path]:
    """Folders that exist are taken literally, so brackets in their names are not wildcards."""
    root = next(path for path in (Path(pattern), *Path(pattern).parents) if path.exists())
    return root, Path(pattern).relative_to(root)


def _deliveries(settings: Settings) -> Iterator[Delivery]:
    for driver, place in settings.drivers or ():
        if place and place != PROVIDER and not is_url(place):
            yield Delivery(name=place, source="files", kind="driver", driver=driver)
    analysis, ensemble = settings.analysis, settings.ensemble
    for name in _matches(analysis.files, "analysis.files"):
        yield Delivery(name=name, source="files", kind="analysis", names=analysis.names)
    if ensemble.source == "files":
        reforecasts = _matches(ensemble.reforecasts, "ensemble.reforecasts")
        # With reforecasts to train on, the folder of real-time forecasts may still be empty.
        forecasts = _matches(ensemble.files, "ensemble.files", may_be_empty=bool(reforecasts))
        for name in sorted({*reforecasts, *forecasts}):
            yield Delivery(
                name=name,
                source="files",
                kind="reforecast" if name in reforecasts else "forecast",
                names=ensemble.names,
                cycle=ensemble.cycle,
            )


def _matches(patterns: Iterable[str], setting: str, *, may_be_empty: bool = False) -> list[str]:
    names: list[str] = []
    for pattern in patterns:
        root, rest = _split(pattern)
        found = sorted(root.glob(str(rest))) if rest.parts else [root]
        found = [path for path in found if path.is_file() and not path.name.startswith(".")]
        if not found and not (may_be_empty and glob.has_magic(str(rest))):
            raise InputError(f"{setting}: no file matches {pattern}. Correct the path.")
        names += map(str, found)
    return list(dict.fromkeys(names))
