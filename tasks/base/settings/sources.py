"""Settings for where the data come from."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from tasks.base.settings.providers import web_address
from tasks.base.settings.section import AnyCase, Places, Section, is_url, resolve

IN_DRIVERS = 'in [drivers], where every other driver to be kept must then be listed, as "default"'
# In [drivers]: the usual index from its usual source, which for the vortex is the analysis.
PROVIDER = "default"


class DimensionNames(Section):
    """For netCDF files whose names are not recognised."""

    variable: str | None = None
    start: str | None = None
    lead: str | None = None
    member: str | None = None


class AnalysisSettings(Section):
    source: Annotated[Literal["era5", "files", "simulated"], AnyCase] = "era5"
    files: Places = ()
    names: DimensionNames = DimensionNames()

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        _require_files(self.source, bool(self.files), "files")
        return self


class EnsembleSettings(Section):
    source: Annotated[Literal["ecds", "mars", "files", "simulated", "none"], AnyCase] = "ecds"
    files: Places = ()
    reforecasts: Places = ()
    names: DimensionNames = DimensionNames()
    cycle: str | None = None

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        if self.source != "none":
            _require_files(
                self.source, bool(self.files or self.reforecasts), "files or reforecasts"
            )
        return self


class RegimeSettings(Section):
    patterns: str = Field("official", min_length=1)

    @field_validator("patterns")
    @classmethod
    def _keyword_or_path(cls, value: str) -> str:
        return value.lower() if value.lower() in ("official", "fit") else resolve(value)


def _driver_place(place: str) -> str:
    if place.strip().lower() == PROVIDER:
        return PROVIDER
    return web_address(place) if is_url(place) else resolve(place)


DriverPlace = Annotated[str, Field(min_length=1), AfterValidator(_driver_place)]


class DriverSettings(Section):
    mjo: DriverPlace | None = None
    spv: DriverPlace | None = None
    qbo: DriverPlace | None = None
    nao: DriverPlace | None = None
    ao: DriverPlace | None = None
    aao: DriverPlace | None = None
    enso: DriverPlace | None = None
    sst: DriverPlace | None = None


class SimulationSettings(Section):
    seed: int = Field(0, ge=0)
    first_day: date = date(1996, 7, 1)
    # None means that the world keeps up with the clock, as a provider would.
    last_day: date | None = None
    # Real-time runs begin with the last July-to-June year, or on this day if it is later.
    first_forecast: date = date.min
    reforecast_years: int = Field(20, ge=0, le=100)
    members: int = Field(101, ge=2, le=500)
    predictable: bool = True


def _require_files(source: str, given: bool, names: str) -> None:
    if source == "files" and not given:
        raise ValueError(f'source = "files" needs a list of {names}')
    if source != "files" and given:
        raise ValueError(f'{names} are listed, so set source = "files" or remove them')
