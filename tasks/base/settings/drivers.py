"""The [drivers] table: which slow predictors are used, and where each comes from."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator, model_validator

from postproc.names import DRIVERS, ENSEMBLE_NEEDS
from tasks.base.settings.addresses import web_address
from tasks.base.settings.section import Section, is_url, resolve

IN_DRIVERS = 'in [drivers], where every other driver to be kept must then be listed, as "default"'
# The usual index from its usual source, which for the vortex is the analysis.
PROVIDER = "default"
MAX_DRIVERS = 50
NAME = re.compile(r"[^\W_][\w -]{0,39}")
# Bulletins and methods name these inputs beside the drivers.
OTHER_INPUTS = ("analysis", *ENSEMBLE_NEEDS)


class DriverSettings(Section):
    """One driver. Its `file` alone may stand in place of the table."""

    file: str = Field(min_length=1)
    """A path, an address, or `"default"` for a built-in driver's provider."""
    delay_days: int | None = Field(None, ge=0, le=366)
    """The days from the end of a value's period until a start may use it."""

    @model_validator(mode="before")
    @classmethod
    def _file_alone(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @field_validator("file")
    @classmethod
    def _keyword_address_or_path(cls, place: str) -> str:
        if place.strip().lower() == PROVIDER:
            return PROVIDER
        return web_address(place) if is_url(place) else resolve(place)


def _checked_names(table: dict[str, DriverSettings]) -> dict[str, DriverSettings]:
    """The table with the built-in drivers in lower case. Other names stay as they were written."""
    checked: dict[str, DriverSettings] = {}
    for name, driver in table.items():
        if not NAME.fullmatch(name) or name.lower() in OTHER_INPUTS:
            raise ValueError(
                f"{name!r} cannot name a driver; use up to 40 letters, digits, spaces, hyphens and "
                'underscores, and neither "analysis" nor "ensemble"'
            )
        if name.lower() in map(str.lower, checked):
            raise ValueError(f"{name!r} is listed twice, in upper and lower case; keep one")
        is_built_in = name.lower() in DRIVERS
        if driver.file == PROVIDER and not is_built_in:
            raise ValueError(
                f'{name!r} has no "default" source, as only {", ".join(DRIVERS)} do; correct the '
                "name, or give its file"
            )
        checked[name.lower() if is_built_in else name] = driver
    return checked


DriverTable = Annotated[
    dict[str, DriverSettings], Field(max_length=MAX_DRIVERS), AfterValidator(_checked_names)
]
