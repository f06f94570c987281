"""Which runs NOAA holds, and the file that each field is in."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from tasks.archive.catalogue import VariableName
from tasks.base.settings.providers import ProviderSettings
from tasks.readers.variables import GEFS_VARIABLES

Kind = Literal["forecast", "reforecast"]

LAST_LEAD = 35
# Reforecasts have no step 0.
LEADS: dict[Kind, range] = {"forecast": range(LAST_LEAD + 1), "reforecast": range(1, LAST_LEAD + 1)}
FIRST_FORECAST = date(2020, 10, 1)
# The 35-day reforecasts start on every Wednesday from the first of these to the second.
FIRST_REFORECAST, LAST_REFORECAST = date(2000, 1, 5), date(2019, 12, 25)
# Reforecast files are split after this lead.
LAST_EARLY_LEAD = 10
VERSION, VERSION_PROCESS = "GEFSv12", 107
# Typical sizes in bytes, for plans. A reforecast member has two indexes; a forecast one a step.
FIELD_BYTES = 210_000
INDEX_BYTES: dict[Kind, int] = {"forecast": 6_000, "reforecast": 150_000}


@dataclass(frozen=True)
class FieldId:
    """One field at 00 UTC. Member 0 is the control."""

    kind: Kind
    variable: VariableName
    start: date
    member: int
    lead: int

    def __str__(self) -> str:
        return f"{self.variable} of {self.start}, member {self.member}, day {self.lead}"

    def urls(self, providers: ProviderSettings) -> list[str]:
        """Its file at each mirror, in the order of preference."""
        member = f"p{self.member:02}" if self.member else "c00"
        if self.kind == "forecast":
            path = providers.gefs_path.format(start=self.start, member=member, hours=24 * self.lead)
            return [f"{root}/{path}" for root in providers.gefs_urls]
        start, (name, level) = f"{self.start:%Y%m%d}00", GEFS_VARIABLES[self.variable].gefs_words
        # Up to day 10 the levels above 700 hPa have a file of their own.
        early = self.lead <= LAST_EARLY_LEAD
        levels = "pres_abv700mb" if early else "pres"
        if level.endswith("above ground"):
            levels = f"{level.split()[0]}m"
        file = f"Days:{'1-10' if early else '10-35'}/{name.lower()}_{levels}"
        path = f"GEFSv12/reforecast/{self.start.year}/{start}/{member}/{file}_{start}_{member}"
        return [f"{root}/{path}.grib2" for root in providers.gefs_reforecast_urls]


def reforecast_starts(years: int, stride: int) -> list[date]:
    """Every `stride`-th Wednesday of the newest `years` years."""
    days = range(0, (LAST_REFORECAST - FIRST_REFORECAST).days + 1, 7 * stride)
    starts = (FIRST_REFORECAST + timedelta(day) for day in days)
    return [start for start in starts if start.year > LAST_REFORECAST.year - years]
