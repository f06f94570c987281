"""Settings for the published site and the impact series."""

import zoneinfo
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from tasks.base.settings.addresses import PublicAddress, web_address
from tasks.base.settings.impact_ensembles import ImpactEnsembles
from tasks.base.settings.section import Label, Place, Section, is_url


def known_timezone(name: str) -> str:
    """The zone's name as the time zone database spells it."""
    spellings = {known.lower(): known for known in zoneinfo.available_timezones()}
    if name.strip().lower() not in spellings:
        raise ValueError(f'{name!r} is no time zone; write one such as "Europe/Berlin" or "UTC"')
    return spellings[name.strip().lower()]


Timezone = Annotated[str, AfterValidator(known_timezone)]
DecimalMark = Literal[".", ","]


class SiteSettings(Section):
    """The [site] table."""

    title: Label = "regimecast"
    # Where readers find `public/`. Only the feed needs it, for readers that want whole addresses.
    url: PublicAddress | None = None
    # Attribution for the operator's own files, shown with each bulletin's inputs.
    credit: str | None = Field(None, max_length=2000)


Bound = Annotated[float, Field(allow_inf_nan=True)]


class ImpactSettings(Section):
    """One [[impacts]] table."""

    name: Label
    file: Place
    column: str | None = None
    # The zone whose days are meant, where the stamps are its midnights in UTC, or are hourly.
    timezone: Timezone | None = None
    decimal: DecimalMark | None = None
    # The newest value that a forecast may use is from this many days before its start.
    delay_days: int = Field(2, ge=0, le=366)
    unit: Label | None = None
    # What the lowest and the highest third of weeks are called, such as "cold" and "warm".
    low: Label = "low"
    high: Label = "high"
    # The days on which the level really did change: each is the first at its new level.
    breaks: tuple[date, ...] = ()
    ensemble: ImpactEnsembles = ()
    # No value can lie outside these. Either may be inf or -inf.
    bounds: tuple[Bound, Bound] | None = None

    @field_validator("bounds")
    @classmethod
    def _rising(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and not bounds[0] < bounds[1]:
            raise ValueError("give the lower bound and then the upper, such as [0, inf]")
        return bounds

    @field_validator("file")
    @classmethod
    def _address_or_path(cls, place: str) -> str:
        return web_address(place) if is_url(place) else place


# The simulated world's own series.
TEMPERATURE = ImpactSettings(
    name="Simulated temperature", file="simulated", unit="°C", low="cold", high="warm"
)
WIND = ImpactSettings(
    name="Simulated wind power", file="simulated", unit="GW", low="calm", high="windy"
)
SIMULATED_IMPACTS = (TEMPERATURE, WIND)
