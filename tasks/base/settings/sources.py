"""Settings for where the data come from."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from tasks.base.settings.schedule import Weekdays
from tasks.base.settings.section import FOLDER, AnyCase, Places, Section, resolve
from tasks.base.settings.source_facts import SOURCE_FACTS, AnalysisSource, EnsembleSource

# The sources that can deliver any model. Each other source is one provider's route to its own.
ANY_MODEL = ("files", "simulated")
# The hour by which GEFS's step 0 of 00 UTC has arrived.
STEP_ZERO_HOUR = 5


def default_model(source: str) -> str:
    """The name of a source's model where the settings give none. ECDS and MARS serve the same."""
    facts = SOURCE_FACTS.get(source)  # it may be a misspelling that is yet to be refused
    return facts.model if facts and facts.model else source


class DimensionNames(Section):
    """For netCDF files whose names are not recognised."""

    variable: str | None = None
    start: str | None = None
    lead: str | None = None
    member: str | None = None


class AnalysisSettings(Section):
    """The [analysis] table."""

    source: Annotated[AnalysisSource, AnyCase] = "era5"
    """`era5` needs a token, and `open` is its public copies."""
    files: Places = ()
    """GRIB, netCDF or Zarr, with wildcards."""
    names: DimensionNames = DimensionNames()
    """For netCDF names that are not recognised: a table of `variable`, `start`, `lead` and
    `member`."""
    delay_days: int | None = Field(None, ge=-10, le=60)
    """For files: the newest heights used are from this many days before the start; 4 by default."""

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        _require_files(self.source, bool(self.files), "files")
        if self.delay_days is not None and self.source != "files":
            raise ValueError(
                f'delay_days is for source = "files", and {self.source} has its own. Remove it'
            )
        return self


class EnsembleSettings(Section):
    """One model."""

    source: Annotated[EnsembleSource, AnyCase] = "ecds"
    """`ecds` and `mars` are ECMWF's model. `none` in the first table turns all ensembles off."""
    files: Places = ()
    """Its real-time runs, with wildcards. `train` needs none."""
    reforecasts: Places = ()
    """Its past runs, to train on and to take the bias from."""
    names: DimensionNames = DimensionNames()
    """For netCDF names that are not recognised: a table of `variable`, `start`, `lead` and
    `member`."""
    cycle: str | None = None
    """The model version of those files."""
    name: str = ""
    """What readers see; by default `ecmwf` or the source."""
    id: str = ""
    """What its runs, its fits and its scores are kept under; by default its name."""
    delay_hours: int | None = Field(None, ge=0, le=240)
    """From a run's start until it is due; by default the provider's, or for files the
    schedule's."""
    weekdays: Weekdays | None = None
    """Of its real-time runs; by default those on which it has been seen to run."""
    length_days: int = Field(42, ge=31, le=46)
    """Of a simulated model's runs."""
    reforecast_weekdays: Weekdays = ("monday", "thursday")
    """Of a simulated model's reforecasts."""
    members: int | None = Field(None, ge=2, le=101)
    """Of a simulated model; by default `simulation.members`."""
    _folder: Path = PrivateAttr(default_factory=lambda: FOLDER.get(Path.cwd()))

    @property
    def folder(self) -> Path:
        """The folder of the settings file, which relative paths start from."""
        return self._folder

    @property
    def run_delay_hours(self) -> int | None:
        """From a run's start until it is due. None means the schedule's delay."""
        usual = SOURCE_FACTS[self.source].run_delay_hours
        return usual if self.delay_hours is None else self.delay_hours

    @model_validator(mode="before")
    @classmethod
    def _named_after_source(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        name = table.get("name", default_model(str(table.get("source", "ecds")).strip().lower()))
        return {"name": name, "id": name} | table

    @field_validator("name", "id")
    @classmethod
    def _fits_a_method_name(cls, name: str, info: ValidationInfo) -> str:
        if info.field_name == "id" and "name" not in info.data:
            return name  # the name is refused already
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", name):
            raise ValueError(
                "it becomes part of method names, so use up to 40 letters, digits, '_', '-' or '.'"
            )
        return name

    @model_validator(mode="after")
    def _shape_is_for_simulation(self) -> Self:
        given = sorted({"length_days", "reforecast_weekdays", "members"} & self.model_fields_set)
        if given and self.source not in ("simulated", "none"):
            raise ValueError(f"{given[0]} is read from the runs, unless simulated. Remove it")
        return self

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        if self.source != "none":
            _require_files(
                self.source, bool(self.files or self.reforecasts), "files or reforecasts"
            )
        return self


class RegimeSettings(Section):
    """The [regimes] table."""

    patterns: str = Field("official", min_length=1)
    """`official`, `fit`, or the path of a netCDF file or of the official zip."""

    @field_validator("patterns")
    @classmethod
    def _keyword_or_path(cls, value: str) -> str:
        return value.lower() if value.lower() in ("official", "fit") else resolve(value)


class SimulationSettings(Section):
    """The [simulation] table."""

    seed: int = Field(0, ge=0)
    """Which world."""
    first_day: date = date(1996, 7, 1)
    """When it begins."""
    last_day: date | None = None
    """When it ends. Without it, it keeps up with the clock."""
    first_forecast: date = date.min
    """Real-time runs begin with the last July-to-June year, or on this day if it is later."""
    reforecast_years: int = Field(20, ge=0, le=100)
    """Of each model."""
    members: int = Field(101, ge=2, le=500)
    """Of a real-time run."""
    predictable: bool = True
    """False leaves nothing to forecast at week 3."""
    trend: float = Field(0, ge=-10, le=10)
    """The rise in height everywhere, in metres a year. The real world's is about 1."""


def _require_files(source: str, given: bool, names: str) -> None:
    if source == "files" and not given:
        raise ValueError(f'source = "files" needs a list of {names}')
    if source != "files" and given:
        raise ValueError(f'{names} are listed, so set source = "files" or remove them')
