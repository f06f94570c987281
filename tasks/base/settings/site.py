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
    """On every page and in the feed."""
    url: PublicAddress | None = None
    """The address of `public/`, for the links in the feed and in messages."""
    credit: str | None = Field(None, max_length=2000)
    """Attribution for your own files, shown with each bulletin's inputs."""


Bound = Annotated[float, Field(allow_inf_nan=True)]


class ImpactSettings(Section):
    """One [[impacts]] table."""

    name: Label
    """What readers see, and what events call it."""
    file: Place
    """A path, or an address that is fetched in every cycle."""
    column: str | None = None
    """The column or variable, if the file has several."""
    timezone: Timezone | None = None
    """The zone whose days are meant, where the stamps are hourly or are its midnights in UTC."""
    decimal: DecimalMark | None = None
    """The decimal mark, where numbers read both ways."""
    delay_days: int = Field(2, ge=0, le=366)
    """The newest value that a forecast may use is from this many days before its start."""
    unit: Label | None = None
    """Shown beside the values."""
    low: Label = "low"
    """The word for the lowest third, such as `cold`."""
    high: Label = "high"
    """The word for the highest third, such as `warm`."""
    breaks: tuple[date, ...] = ()
    """The days on which the level really did change: each is the first at its new level."""
    ensemble: ImpactEnsembles = ()
    """Each `[[impacts.ensemble]]` is one model of the series, or of the weather that drives it."""
    bounds: tuple[Bound, Bound] | None = None
    """No value can lie outside these, such as `[0, 100]`. Either may be `inf` or `-inf`."""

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
