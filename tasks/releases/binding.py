"""Which of the settings' ensembles is which of a release's models."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from tasks.archive.catalogue import Catalogue, read_catalogue
from tasks.archive.loading import load_inputs
from tasks.base.settings import Settings
from tasks.base.settings.sources import ANY_MODEL, EnsembleSettings, default_model
from tasks.base.store.objects import Objects
from tasks.releases.screening import screened
from tasks.releases.stored import Manifest, Release


def bind_ensembles(
    manifest: Manifest, settings: Settings, catalogue: Catalogue
) -> dict[str, EnsembleSettings]:
    """Every ensemble in use, under the id that it has in the release, or else its own.

    Raises:
        InputError: If another model has taken the place of one that the release learned from.
    """
    added_ids = {table.id for table in settings.ensembles} - {m.id for m in manifest.ensembles}
    moved = {old: new for old, new in catalogue.renamed.items() if new in added_ids}
    trained = {_identity(m.source, moved.get(m.id, m.id)): m.id for m in manifest.ensembles}
    bound, added = {}, []
    for table in settings.ensembles:
        if model := trained.get(_identity(default_model(table.source), table.id)):
            bound[model] = table
        else:
            added.append(table)
    # Nothing can be mistaken for a model that the release never saw, so any may have its place.
    unseen = (m.id for m in manifest.ensembles if not (m.learned or m.verified_runs))
    vacant = [model for model in unseen if model not in bound]
    bound |= {model: added.pop(0) for model in vacant if added}
    for expected in manifest.ensembles:
        if other := next((t for t in added if t.id == expected.id or not bound), None):
            raise InputError(
                f"Release {manifest.id} was trained with the ensemble {expected.id!r} from "
                f"{expected.source}, and the settings now give {other.id!r} from {other.source}",
                f'If it is the same model, give it `id = "{expected.id}"`. Otherwise restore the '
                "setting, or run `regimecast train`.",
            )
    return bound | {table.id: table for table in added}


def _identity(source: str, model: str) -> tuple[str, ...]:
    """A provider has one model, so its id makes no difference."""
    return (source, model) if source in ANY_MODEL else (source,)


def load_release_inputs(
    settings: Settings, store: Objects, release: Release, starts: Sequence[date]
) -> Inputs:
    """The screened inputs of these starts, each model under the id that the release knows."""
    tables = bind_ensembles(release.manifest, settings, read_catalogue(store))
    offsets = {model: settings.run_offset(table) for model, table in tables.items()}
    trained = offsets | release.model.basis.delays.run_offsets
    in_release = {table.id: model for model, table in tables.items()}
    inputs = load_inputs(
        settings,
        store,
        release.definition,
        starts,
        run_offsets={listed: trained[model] for listed, model in in_release.items()},
    )
    inputs = replace(
        inputs,
        runs=tuple(replace(run, model=in_release[run.model]) for run in inputs.runs),
        delays=replace(inputs.delays, run_offsets=offsets),
    )
    release.require_same_inputs(inputs)
    return screened(settings, store, release, inputs)
