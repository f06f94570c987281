"""Which archived runs belong to which of the settings' ensembles."""

import glob
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tasks.archive.catalogue import KEY, Catalogue, Delivery, read_catalogue
from tasks.base.settings import Settings
from tasks.base.settings.loading import FILE_NAME
from tasks.base.settings.sources import ANY_MODEL, EnsembleSettings, default_model
from tasks.base.store.formats import edit_record
from tasks.base.store.objects import Objects


def archived_ensembles(settings: Settings, store: Objects) -> list[Delivery]:
    """The deliveries of every model in use, each with the name that the settings give its model."""
    catalogue = assigned_catalogue(settings, store)
    return [d for table in settings.ensembles for d in model_deliveries(catalogue, table)]


def assigned_catalogue(settings: Settings, store: Objects) -> Catalogue:
    """The catalogue, with every run given to a model. Nothing is written."""
    catalogue = read_catalogue(store)
    assign_models(catalogue, settings.ensembles)
    return catalogue


def model_deliveries(catalogue: Catalogue, ensemble: EnsembleSettings) -> list[Delivery]:
    """One model's deliveries, in order of arrival."""
    deliveries = _from_source(catalogue, ensemble)
    if ensemble.source not in ANY_MODEL:
        # A provider has one model, whatever the settings call it.
        return [delivery.model_copy(update={"model": ensemble.name}) for delivery in deliveries]
    deliveries = [delivery for delivery in deliveries if delivery.model == ensemble.name]
    # Pointing the table at another model's files must mix nothing, so the patterns select.
    patterns = ensemble.files + ensemble.reforecasts
    return described_by(patterns, ensemble.folder, deliveries) or deliveries


def assign_models(catalogue: Catalogue, ensembles: Sequence[EnsembleSettings]) -> bool:
    """Complete the entries from before models had names, in place. Returns whether any changed.

    Runs under a source's default name go to the ensemble that `_owner` finds, unless that has runs
    under its own name already.
    """
    changed = False
    for default in dict.fromkeys(default_model(ensemble.source) for ensemble in ensembles):
        tables = [table for table in ensembles if default_model(table.source) == default]
        deliveries = _from_source(catalogue, tables[0])
        unnamed = [delivery for delivery in deliveries if delivery.model == default]
        name = _owner(unnamed, tables, default).name
        if unnamed and all(delivery.model != name for delivery in deliveries):
            catalogue.renamed[default], changed = name, True
            for delivery in unnamed:
                delivery.model = name
    for ensemble in (table for table in ensembles if table.source == "files"):
        for delivery in _from_source(catalogue, ensemble):
            if delivery.model == ensemble.name and not delivery.folder:
                delivery.folder, changed = str(_former_folder(delivery, ensemble)), True
    return changed


def record_models(store: Objects, ensembles: Sequence[EnsembleSettings]) -> None:
    """Store what `assign_models` finds, in one write, so that reordering cannot undo it."""
    edit_record(store, KEY, Catalogue, lambda catalogue: assign_models(catalogue, ensembles))


def described_by(
    patterns: Iterable[str], folder: Path, deliveries: list[Delivery]
) -> list[Delivery]:
    """The files that match a pattern where they were, or where they would be in `folder` now.

    They need not exist any more.
    """
    wildcards = _wildcards(patterns)
    return [
        delivery
        for delivery in deliveries
        if _matches(delivery.name, wildcards) or _matches(folder / delivery.place, wildcards)
    ]


def split_pattern(pattern: str) -> tuple[Path, Path]:
    """The part that exists, and the rest. Brackets in the first are not wildcards."""
    root = next(path for path in (Path(pattern), *Path(pattern).parents) if path.exists())
    return root, Path(pattern).relative_to(root)


def _owner(
    unnamed: list[Delivery], tables: list[EnsembleSettings], default: str
) -> EnsembleSettings:
    """The table that lists these files, or else one that is still unnamed, or else the first."""

    def rank(table: EnsembleSettings) -> tuple[bool, bool]:
        listed = described_by(table.files + table.reforecasts, table.folder, unnamed)
        return not listed, table.name != default

    return min(tables, key=rank) if len(tables) > 1 else tables[0]


def _from_source(catalogue: Catalogue, ensemble: EnsembleSettings) -> list[Delivery]:
    wanted = default_model(ensemble.source)
    return [d for d in catalogue.deliveries if d.model and default_model(d.source) == wanted]


def _former_folder(delivery: Delivery, ensemble: EnsembleSettings) -> Path:
    """Where the deployment was when it named this file. Version 1 did not record that."""
    path, wildcards = Path(delivery.name), _wildcards(ensemble.files + ensemble.reforecasts)
    if not path.is_relative_to(ensemble.folder):
        for parent in path.parents:
            was_deployment = not parent.exists() or (parent / FILE_NAME).exists()
            if was_deployment and _matches(ensemble.folder / path.relative_to(parent), wildcards):
                return parent
    return ensemble.folder


def _wildcards(patterns: Iterable[str]) -> list[str]:
    return [
        str(Path(glob.escape(str(root))) / str(rest).replace("**/", "*"))
        for root, rest in map(split_pattern, patterns)
    ]


def _matches(path: Path | str, wildcards: list[str]) -> bool:
    return any(fnmatchcase(str(path), wildcard) for wildcard in wildcards)
