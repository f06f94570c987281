"""The [[impacts.ensemble]] tables: models that forecast a series, or the weather that drives it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from postproc.regimes.grid import EAST, NORTH, SOUTH, WEST
from postproc.regimes.points import Point, checked_point
from postproc.regimes.regrid import wrapped
from tasks.base.settings.section import FOLDER, AnyCase, Label, Places, Section, is_url
from tasks.base.settings.source_facts import SOURCE_FACTS
from tasks.base.settings.sources import DimensionNames

MAX_POINTS = 1000


def _listed_points(at: Any) -> Any:
    is_one_point = isinstance(at, list) and at and isinstance(at[0], int | float)
    return [at] if is_one_point else at


Points = Annotated[
    tuple[Annotated[tuple[float, ...], AfterValidator(checked_point)], ...],
    Field(max_length=MAX_POINTS),
    BeforeValidator(_listed_points),
]


class ImpactEnsembleSettings(Section):
    """One model of one series."""

    source: Annotated[Literal["files", "gefs"], AnyCase] = "files"
    """Your own files, or NOAA's 2 m temperature from 30N to 90N and 80W to 40E."""
    name: Label = "files"
    """What readers see; by default the source. It need only be unique within its series."""
    files: Places = ()
    """Local paths, with wildcards. List past and new runs alike."""
    variable: str | None = Field(None, min_length=1)
    """Where the files have several. In GRIB, `t850` is `t` at 850 hPa."""
    at: Points = ()
    """For a grid: each point's latitude, longitude and an optional weight. Without it, the area
    mean."""
    names: DimensionNames = DimensionNames()
    """For netCDF names that are not recognised: a table of `variable`, `start`, `lead` and
    `member`."""
    delay_hours: int | None = Field(None, ge=0, le=720)
    """From a run's start until it is due. By default that is with the bulletin of its own day, or
    29 for GEFS."""
    _folder: Path = PrivateAttr(default_factory=lambda: FOLDER.get(Path.cwd()))

    @property
    def folder(self) -> Path:
        """The folder of the settings file, which relative paths start from."""
        return self._folder

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(Point(*numbers) for numbers in self.at)

    @property
    def run_delay_hours(self) -> int | None:
        """From a run's start until it is due. None means with the bulletin of its own start."""
        usual = SOURCE_FACTS[self.source].run_delay_hours
        return usual if self.delay_hours is None else self.delay_hours

    @model_validator(mode="before")
    @classmethod
    def _named_after_source(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {"name": str(table.get("source", "files")).strip().lower()} | table

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        if (self.source == "files") != bool(self.files):
            raise ValueError('give either a list of `files` or source = "gefs"')
        if any(map(is_url, self.files)):
            raise ValueError("`files` must be local; download the runs and give their paths")
        return self

    @model_validator(mode="after")
    def _gefs_has_it(self) -> Self:
        if self.source != "gefs":
            return self
        if (self.variable or "temperature").lower() not in ("temperature", "t2m", "2t"):
            raise ValueError(f'gefs has variable = "temperature" only, not {self.variable!r}')
        if not self.points:
            raise ValueError("gefs needs the places to read, such as at = [[52.5, -1.9]]")
        for point in self.points:
            longitude = wrapped(np.array(point.longitude))
            if not (SOUTH <= point.latitude <= NORTH and WEST <= longitude <= EAST):
                raise ValueError(
                    f"the point {point} lies outside what is kept of gefs, 30N to 90N and 80W to "
                    "40E; give the latitude first, and western longitudes as negative"
                )
        least = SOURCE_FACTS["gefs"].earliest_run_hours
        if self.delay_hours is not None and self.delay_hours < least:
            raise ValueError(
                f"delay_hours = {self.delay_hours} is too short: runs from gefs come about {least} "
                f"hours after their start, so back-tests would see the future. Give {least} or more"
            )
        return self


def _distinct_names(
    tables: tuple[ImpactEnsembleSettings, ...],
) -> tuple[ImpactEnsembleSettings, ...]:
    names = [table.name.lower() for table in tables]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two models of this series are called {twice[0]!r}; change one `name`")
    return tables


ImpactEnsembles = Annotated[
    tuple[ImpactEnsembleSettings, ...],
    # [impacts.ensemble], with single brackets, is one table.
    BeforeValidator(lambda tables: [tables] if isinstance(tables, dict) else tables),
    AfterValidator(_distinct_names),
]
