"""What a user may choose in a study. The command line imports this, so it stays light."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Season(StrEnum):
    WINTER = "winter"
    SUMMER = "summer"
    ALL = "all"

    @property
    def months(self) -> str:
        return {"winter": "November to March", "summer": "April to October"}.get(self, "all months")


class Timing(StrEnum):
    """When drivers are read: the values of `postproc.cases.delays.Protocol`."""

    OPERATIONAL = "operational"
    PAPER = "paper"


class Resample(StrEnum):
    YEARS = "years"
    STARTS = "starts"


class Solver(StrEnum):
    EXACT = "exact"
    PAPER = "paper"
    TUNED = "tuned"


@dataclass(frozen=True)
class UserFiles:
    """A user's netCDF files, and the names in them that cannot be guessed."""

    file: Path
    observations: Path | None = None
    experiment: Path | None = None
    variable: str | None = None
    observed_variable: str | None = None
    start_dim: str | None = None
    member_dim: str | None = None
    lead_dim: str | None = None
    time_dim: str | None = None
    stride: int = 1
    periods: tuple[str, ...] = ()
