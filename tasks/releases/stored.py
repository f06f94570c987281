"""One release, as it is saved and loaded."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from pydantic import BaseModel

from postproc.arrays import Arrays, nest, unnest
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.model.forecast import Model
from postproc.regimes.index import Definition
from tasks.base.store.formats import Record, encode_arrays, require_arrays, write_once
from tasks.base.store.kinds import DEFINITION, ERRORS, MANIFEST, MODEL
from tasks.base.store.objects import Damaged, Objects


class Skill(BaseModel):
    """Out-of-fold skill of the headline's `share_active`: 1 - MSE / the reference's MSE."""

    week: int
    season: str
    reference: str
    skill: float
    # The 90% interval from resampling whole years; null from fewer than five.
    low: float | None
    high: float | None
    cases: int
    years: int


class TrainedEnsemble(BaseModel):
    """One model, as the training saw it."""

    id: str
    source: str  # the provider's model, or "files" or "simulated"
    learned: bool  # whether anything was fitted to its reforecasts
    verified_runs: int = 0  # those that its weight was tested on, reforecasts or not
    wind: bool  # whether its reforecasts had the stratospheric wind
    last_lead: int  # of a typical one; 0 if that is not known
    months: list[int]  # those that they cover, at least in part


class Manifest(Record):
    """What a release was trained on, and how well it scored."""

    id: str
    cut_off: date
    definition: str
    software: str
    simulated: bool
    options: dict[str, Any]
    methods: list[str]
    left_out: dict[str, str]  # method: why
    drivers: dict[str, str]  # driver: which index of it
    ensembles: list[TrainedEnsemble]
    cycles: list[str]
    skill: list[Skill]
    # False if the calibration and the blend were scored on years that they were fitted to.
    skill_held_out: bool
    height_trend: float  # the rise that climatology follows, in metres a year


@dataclass(frozen=True, eq=False)
class Release:
    """A trained model with its index definition, loaded and ready to forecast."""

    manifest: Manifest
    definition: Definition
    model: Model
    # What training learned beside the forecast, by the name of the bulletin's part that shows it.
    extras: Arrays

    @property
    def id(self) -> str:
        return self.manifest.id

    def require_same_inputs(self, inputs: Inputs) -> None:
        """What was learned from one index is wrong for another."""
        now = {name: series.attrs["index"] for name, series in inputs.drivers.items()}
        pairs = [(name, then, now.get(name)) for name, then in self.manifest.drivers.items()]
        for name, trained, given in pairs:
            if trained and given and trained != given:
                raise InputError(
                    f"Release {self.id} was trained with {trained!r} for {name}, and the settings "
                    f"now give {given!r}",
                    "Restore the setting, or run `regimecast train`.",
                )


def release_keys(identifier: str, definition: str) -> list[str]:
    """The objects without which a release cannot serve."""
    parts = (kind.key(release=identifier) for kind in (MANIFEST, MODEL))
    return [*parts, DEFINITION.key(definition=definition)]


def save_release(store: Objects, release: Release, errors: Arrays) -> None:
    """Write a release's objects, or mend them if the same release was trained before."""
    definition = release.definition
    arrays = nest("model", release.model.to_arrays()) | nest("extras", release.extras)
    write_once(
        store, DEFINITION.key(definition=definition.id), encode_arrays(definition.to_arrays())
    )
    write_once(store, MODEL.key(release=release.id), encode_arrays(arrays, compress=True))
    write_once(store, ERRORS.key(release=release.id), encode_arrays(errors))
    write_once(store, MANIFEST.key(release=release.id), release.manifest.encode())


def load_definition(store: Objects, identifier: str) -> Definition:
    """The index definition with this id. Raises `Damaged` if it is lost."""
    arrays = require_arrays(store, DEFINITION.key(definition=identifier))
    return Definition.from_arrays(arrays, stored_as=identifier)


def load_manifest(store: Objects, identifier: str) -> Manifest:
    """The manifest of the release with this id. Raises `Damaged` if it is lost."""
    key = MANIFEST.key(release=identifier)
    if (content := store.read(key)) is None:
        raise store.missing(key)
    return Manifest.decode(content, key)


def load_errors(store: Objects, identifier: str) -> Arrays | None:
    """A release's `headline_errors`, or None if they are lost or damaged."""
    with suppress(Damaged):
        return require_arrays(store, ERRORS.key(release=identifier))
    return None


def load_release(store: Objects, identifier: str) -> Release:
    """The release with this id. Raises `Damaged` if a part of it is lost."""
    manifest = load_manifest(store, identifier)
    arrays = require_arrays(store, MODEL.key(release=identifier))
    model = Model.from_arrays(unnest("model", arrays))
    definition = load_definition(store, manifest.definition)
    return Release(manifest, definition, model, unnest("extras", arrays))
