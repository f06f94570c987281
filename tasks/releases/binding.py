"""Which of the settings' ensembles is which of a release's models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue
from tasks.archive.loading import load_inputs
from tasks.archive.models import assigned_catalogue
from tasks.base.settings import Settings
from tasks.base.settings.sources import ANY_MODEL, EnsembleSettings, default_model
from tasks.base.store.objects import Objects
from tasks.releases.screening import screened
from tasks.releases.stored import Manifest, Release, TrainedEnsemble


def bind_ensembles(
    manifest: Manifest, settings: Settings, catalogue: Catalogue
) -> dict[str, EnsembleSettings]:
    """Every ensemble in use, under the name that it has in the release, or else its own.

    Raises:
        InputError: If another model has taken the place of one that the release learned from.
    """
    listed = {table.name for table in settings.ensembles}

    def same_name(trained: TrainedEnsemble, table: EnsembleSettings) -> bool:
        # A model that was given a name after the training has left its old one free for another.
        moved_to = catalogue.renamed.get(trained.name)
        if moved_to in listed - {model.name for model in manifest.ensembles}:
            return False
        return trained.source == default_model(table.source) and trained.name == table.name

    def renamed(trained: TrainedEnsemble, table: EnsembleSettings) -> bool:
        return trained.source == default_model(table.source) and (
            table.source not in ANY_MODEL or catalogue.renamed.get(trained.name) == table.name
        )

    def only_shown(trained: TrainedEnsemble, table: EnsembleSettings) -> bool:
        return not trained.learned

    bound: dict[str, EnsembleSettings] = {}
    free = list(settings.ensembles)
    rules: list[Callable[..., bool]] = [same_name, renamed, only_shown]
    for matches in rules:
        for trained in (model for model in manifest.ensembles if model.name not in bound):
            if table := next((table for table in free if matches(trained, table)), None):
                bound[trained.name] = table
                free.remove(table)
    for trained in manifest.ensembles:
        if table := next((t for t in free if t.name == trained.name or not bound), None):
            raise InputError(
                f"Release {manifest.id} was trained with the ensemble {trained.name!r} from "
                f"{trained.source}, and the settings now give {table.name!r} from {table.source}. "
                "Restore the setting, or run `regimecast train`."
            )
    return bound | {table.name: table for table in free}


def load_release_inputs(
    settings: Settings, store: Objects, release: Release, starts: Sequence[date]
) -> Inputs:
    """The screened inputs of these starts, each model under the name that the release knows."""
    tables = bind_ensembles(release.manifest, settings, assigned_catalogue(settings, store))
    offsets = {name: settings.run_offset(table) for name, table in tables.items()}
    trained = offsets | release.model.basis.delays.run_offsets
    names = {table.name: name for name, table in tables.items()}
    inputs = load_inputs(
        settings,
        store,
        release.definition,
        starts,
        run_offsets={listed: trained[name] for listed, name in names.items()},
    )
    inputs = replace(
        inputs,
        runs=tuple(replace(run, model=names[run.model]) for run in inputs.runs),
        delays=replace(inputs.delays, run_offsets=offsets),
    )
    release.require_same_inputs(inputs)
    return screened(settings, store, release, inputs)
