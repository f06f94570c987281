"""Local files as a source."""

import fnmatch
import glob
import logging
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Literal

from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue, Delivery
from tasks.archive.ensembles import ExaminedEnsemble
from tasks.archive.intake import Intake
from tasks.archive.local_paths import matching_files, split_pattern
from tasks.archive.models import model_deliveries
from tasks.archive.runs import require_one_forecast_a_start
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.settings.drivers import PROVIDER
from tasks.base.settings.section import is_url
from tasks.base.settings.sources import EnsembleSettings
from tasks.sources.patterns import read_pattern_file

READER_VERSION = 2  # raise it when the same file would give other starts, leads or members
RunKind = Literal["forecast", "reforecast"]
# A file that both settings name holds reforecasts, so those come first.
RUN_SETTINGS: dict[RunKind, str] = {"reforecast": "reforecasts", "forecast": "files"}

log = logging.getLogger(__name__)


def examine_local_files(settings: Settings, arrivals: Intake) -> list[str]:
    """Queue every local file that the settings name and that is new or has changed.

    Returns:
        A message for each file that is missing, though the archive has its data.

    Raises:
        InputError: If a file is bad, or is missing and was never read.
    """
    finder = _FileFinder(settings, arrivals.catalogue)
    finder.check_patterns()
    named = list(finder.deliveries())
    arrivals.amend(finder.follow_patterns)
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
    return finder.missing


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


class _FileFinder:
    """Finds the files that the settings name, and notes archived ones that have gone."""

    def __init__(self, settings: Settings, catalogue: Catalogue) -> None:
        self._settings, self._catalogue = settings, catalogue
        self._archived = [d for d in catalogue.deliveries if d.source == "files"]
        self.missing: list[str] = []
        # What `deliveries` found for the models: each one's folder, the slots of their files, and
        # each model and kind that has a pattern without a match.
        self._folders: dict[str, Path] = {}
        self._listed: set[tuple[str, str | None]] = set()
        self._unmatched: set[tuple[str, str]] = set()

    def check_patterns(self) -> None:
        if (place := self._settings.patterns) in ("official", "fit"):
            return
        if Path(place).exists() or not self._catalogue.deliveries:
            read_pattern_file(Path(place))
        else:
            self.missing.append(f"regimes.patterns: {place} is missing. Only training needs it.")

    def deliveries(self) -> Iterator[Delivery]:
        for driver, table in (self._settings.drivers or {}).items():
            if (place := table.file) == PROVIDER or is_url(place):
                continue
            last_read = self._catalogue.newest().get(("driver", driver))
            if last_read and last_read.name == place and not Path(place).exists():
                self._note_missing(f"drivers.{driver}", place)
            else:
                yield Delivery(name=place, source="files", kind="driver", driver=driver)
        analysis = self._settings.analysis
        for name in self._analyses():
            yield Delivery(name=name, source="files", kind="analysis", names=analysis.names)
        for ensemble in self._settings.ensembles:
            if ensemble.source == "files":
                yield from self._runs(ensemble)

    def follow_patterns(self, catalogue: Catalogue) -> bool:
        """Mark the files that a model's patterns no longer name. Returns whether any entry changed.

        A file that was cleared away stays in use, and so do all where a pattern matches nothing.
        """
        changed = False
        for delivery in (d for d in catalogue.deliveries if d.source == "files"):
            if (folder := self._folders.get(delivery.model)) is None:
                continue
            before = delivery.folder, delivery.unlisted
            if not delivery.folder and Path(delivery.name).is_relative_to(folder):
                delivery.folder = str(folder)
            if delivery.slot in self._listed:
                delivery.unlisted = False
            elif (delivery.model, delivery.kind) not in self._unmatched:
                delivery.unlisted |= (folder / delivery.place).exists()
            changed |= before != (delivery.folder, delivery.unlisted)
        return changed

    def _analyses(self) -> list[str]:
        archived = [d.name for d in self._archived if d.kind == "analysis"]
        names = []
        for pattern in self._settings.analysis.files:
            if not (found := matching_files(pattern)):
                if not fnmatch.filter(archived, _as_wildcard(pattern)):
                    raise _no_match("analysis.files", pattern)
                self._note_missing("analysis.files", pattern)
            names += found
        return list(dict.fromkeys(names))

    def _runs(self, ensemble: EnsembleSettings) -> Iterator[Delivery]:
        self._folders[ensemble.id] = ensemble.folder
        kinds: dict[str, RunKind] = {}
        for kind, key in RUN_SETTINGS.items():
            for pattern in getattr(ensemble, key):
                if found := matching_files(pattern):
                    kinds |= {name: kinds.get(name, kind) for name in found}
                    continue
                self._note_unmatched(ensemble, kind, pattern, set(kinds.values()))
        for name, kind in sorted(kinds.items()):
            delivery = Delivery(
                name=name,
                source="files",
                kind=kind,
                model=ensemble.id,
                folder=str(ensemble.folder),
                names=ensemble.names,
                cycle=ensemble.cycle,
                reader_version=READER_VERSION,
            )
            self._listed.add(delivery.slot)
            yield delivery

    def _note_unmatched(
        self, ensemble: EnsembleSettings, kind: RunKind, pattern: str, found: set[RunKind]
    ) -> None:
        """Warn of a pattern without a match, or refuse it if it can only be a mistake."""
        setting = f"ensemble.{RUN_SETTINGS[kind]}"
        self._unmatched.add((ensemble.id, kind))
        archived = model_deliveries(self._catalogue, ensemble)
        kinds = {delivery.kind for delivery in archived}
        is_wildcard = glob.has_magic(str(split_pattern(pattern)[1]))
        was_read = any(Path(delivery.name).name == Path(pattern).name for delivery in archived)
        # Archived reforecasts may be cleared away, and real-time runs may be yet to come.
        may_be_empty = "reforecast" in (kinds | found if kind == "forecast" else kinds)
        if is_wildcard and may_be_empty:
            message = "%s: no file matches %s, so %s has only its archived runs."
            log.warning(message, setting, pattern, ensemble.name)
        elif was_read or (is_wildcard and kind in kinds):
            self._note_missing(setting, pattern)
        else:
            raise _no_match(setting, pattern)

    def _note_missing(self, setting: str, place: str) -> None:
        self.missing.append(
            f"{setting}: {place} is missing, so what was last read from it is used. Restore it, "
            "or correct the path."
        )


def _as_wildcard(pattern: str) -> str:
    """For the names of files that no longer exist."""
    root, rest = split_pattern(pattern)
    return str(Path(glob.escape(str(root))) / str(rest).replace("**/", "*"))


def _no_match(setting: str, pattern: str) -> InputError:
    return InputError(f"{setting}: no file matches {pattern}", "Correct the path.")
