"""The list of deliveries."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from postproc.errors import InputError
from tasks.base import clock
from tasks.base.settings.source_facts import SourceName
from tasks.base.settings.sources import DimensionNames, default_model
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import CATALOGUE, DELIVERY
from tasks.base.store.objects import Objects

KEY = CATALOGUE.key()
DELIVERIES = DELIVERY.folder()
VariableName = str  # a name in `tasks.readers.variables.VARIABLES`


class Delivery(BaseModel):
    """One file from a source. A later one with the same name is a newer version of it."""

    name: str  # a path, a URL without its secrets, or a provider's request in a few words
    source: SourceName
    kind: Literal["analysis", "forecast", "reforecast", "driver"]
    driver: str | None = None
    # The id of the model that its runs belong to. By default, the source's own.
    model: str = ""
    # For an ensemble's local file, the folder of the settings that named it.
    folder: str = ""
    # Whether that file is out of use, since the model's patterns have come to name others.
    unlisted: bool = False
    cycle: str | None = None
    set_date: date | None = None
    names: DimensionNames = DimensionNames()
    reader_version: int = 1  # a local file is read again when the readers understand it better
    members: list[int] = []  # for GEFS, whose runs arrive a few members at a time
    # The rest is found when the file is examined.
    sha256: str = ""
    fields: list[VariableName] = []
    starts: list[date] = []  # of its runs; for other kinds, its first and last day
    forgotten: list[date] = []  # the starts that the operator has taken out of use
    preliminary: bool = False
    cycles: list[str] = []  # of its heights
    index: str = ""  # which index of its driver it is
    # A local file's size and times, which show that it is unchanged without reading it.
    signature: str = ""
    fetched_at: datetime = Field(default_factory=lambda: clock.now())

    @model_validator(mode="after")
    def _runs_have_a_model(self) -> Self:
        if self.kind in ("forecast", "reforecast") and not self.model:
            self.model = default_model(self.source)
        return self

    @property
    def place(self) -> str:
        """Its name, less the deployment's folder, so that it survives a move of the deployment."""
        return self.name.removeprefix(f"{self.folder}/") if self.folder else self.name

    @property
    def key(self) -> str:
        return DELIVERY.key(sha256=self.sha256)

    @property
    def is_kept(self) -> bool:
        """Whether the store has its bytes. A user's analyses may be huge and rewritten daily."""
        return self.kind != "analysis" or self.source not in ("files", "simulated")

    @property
    def starts_in_use(self) -> list[date]:
        return [start for start in self.starts if start not in self.forgotten]

    @property
    def slot(self) -> tuple[str, str | None]:
        """What its versions share. A driver has one series, wherever that comes from."""
        if self.driver:
            return self.kind, self.driver
        return f"runs of {self.model}" if self.model else "analysis", self.place

    def labelled_as(self, other: "Delivery") -> bool:
        labels = ("source", "kind", "cycle", "set_date", "names", "reader_version")
        return all(getattr(self, label) == getattr(other, label) for label in labels)


class Catalogue(Record):
    """Every delivery, in order of arrival."""

    deliveries: list[Delivery] = []
    # By an id under which a release may know a model, the id that its runs have moved to. Nothing
    # adds to it. No migration can resolve it, since that takes the settings.
    renamed: dict[str, str] = {}

    def newest(self) -> dict[tuple[str, str | None], Delivery]:
        return {delivery.slot: delivery for delivery in self.deliveries}

    def names(self) -> set[str]:
        return {delivery.name for delivery in self.deliveries}

    def require_world(self, *, simulated: bool) -> None:
        """Simulated data must never end up in a bulletin that is not labelled so."""
        analyses = [d for d in self.deliveries if d.kind == "analysis"]
        if any((delivery.source == "simulated") != simulated for delivery in analyses):
            stored, asked = ("real", "simulated") if simulated else ("simulated", "real")
            raise InputError(
                f"The store holds {stored} data, and the settings ask for {asked} data",
                "Set `store` to another place.",
            )


def read_catalogue(store: Objects) -> Catalogue:
    """The catalogue. It is empty before the first delivery."""
    return read_record(store, KEY, Catalogue)


def list_deliveries(store: Objects, deliveries: list[Delivery]) -> None:
    """Add deliveries to the catalogue, which is what puts them in use."""

    def edit(catalogue: Catalogue) -> None:
        # The same bytes listed again, perhaps under new labels, replace their old entry.
        again = {(delivery.slot, delivery.sha256): delivery for delivery in deliveries}
        kept = []
        for old in catalogue.deliveries:
            if new := again.get((old.slot, old.sha256)):
                new.forgotten = old.forgotten
            else:
                kept.append(old)
        catalogue.deliveries = kept + deliveries

    edit_record(store, KEY, Catalogue, edit)
