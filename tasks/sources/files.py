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
from tasks.base.settings.drivers import PROVIDER
from tasks.base.settings.section import is_url
from tasks.base.settings.sources import EnsembleSettings
from tasks.readers.zarr_folder import is_zarr
from tasks.sources.patterns import read_pattern_file

READER_VERSION = 2  # raise it when the same file would give other starts, leads or members


def examine_local_files(settings: Settings, arrivals: Intake) -> list[str]:
    """Queue every local file that the settings name and that is new or has changed.

    Returns:
        A message for each file that is missing, though the archive has its data.

    Raises:
        InputError: If a file is bad, or is missing and was never read.
    """
    arrivals.assign_models(settings.ensembles)
    finder = _FileFinder(settings, arrivals.catalogue)
    finder.check_patterns()
    named = list(finder.deliveries())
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


def _data_files(paths: list[Path]) -> list[Path]:
    """The files and Zarr folders among these, less hidden ones and the folders' own contents."""
    folders = set(filter(is_zarr, paths))
    return [
        path
        for path in paths
        if (path in folders or path.is_file())
        and folders.isdisjoint(path.parents)
        and not path.name.startswith(".")
    ]


class _FileFinder:
    """Finds the files that the settings name, and notes archived ones that have gone."""

    def __init__(self, settings: Settings, catalogue: Catalogue) -> None:
        self._settings, self._catalogue = settings, catalogue
        self._archived = [d for d in catalogue.deliveries if d.source == "files"]
        self.missing: list[str] = []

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
        archived = [delivery for delivery in self._archived if delivery.kind == "analysis"]
        for name in self._matches(analysis.files, "analysis.files", Path(), archived):
            yield Delivery(name=name, source="files", kind="analysis", names=analysis.names)
        for ensemble in self._settings.ensembles:
            if ensemble.source == "files":
                yield from self._runs(ensemble)

    def _runs(self, ensemble: EnsembleSettings) -> Iterator[Delivery]:
        folder, archived = ensemble.folder, model_deliveries(self._catalogue, ensemble)
        # Runs that are archived may be cleared away, down to the last.
        cleared = [p for p in ensemble.reforecasts if described_by([p], folder, archived)]
        reforecasts = self._matches(
            ensemble.reforecasts, "ensemble.reforecasts", folder, archived, optional=cleared
        )
        # With reforecasts to train on, the folder of real-time forecasts may still be empty.
        optional = ensemble.files if reforecasts or cleared else ()
        forecasts = self._matches(ensemble.files, "ensemble.files", folder, archived, optional)
        for name in sorted({*reforecasts, *forecasts}):
            yield Delivery(
                name=name,
                source="files",
                kind="reforecast" if name in reforecasts else "forecast",
                model=ensemble.name,
                folder=str(folder),
                names=ensemble.names,
                cycle=ensemble.cycle,
                reader_version=READER_VERSION,
            )

    def _matches(
        self,
        patterns: Iterable[str],
        setting: str,
        folder: Path,
        archived: list[Delivery],
        optional: Container[str] = (),
    ) -> list[str]:
        """The files that the patterns name. An optional one with a wildcard may match none."""
        names: list[str] = []
        for pattern in patterns:
            root, rest = split_pattern(pattern)
            found = sorted(root.glob(str(rest))) if rest.parts else [root]
            found = _data_files(found)
            if not found and not (pattern in optional and glob.has_magic(str(rest))):
                if not described_by([pattern], folder, archived):
                    raise InputError(f"{setting}: no file matches {pattern}. Correct the path.")
                self._note_missing(setting, pattern)
            names += map(str, found)
        return list(dict.fromkeys(names))

    def _note_missing(self, setting: str, place: str) -> None:
        self.missing.append(
            f"{setting}: {place} is missing, so what was last read from it is used. Restore it, "
            "or correct the path."
        )
