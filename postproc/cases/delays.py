"""How old each input is by the time a forecast is issued. Nothing else knows about delays.

The newest value of each input that a case uses:

- an ensemble's earlier run: the newest that is 3 or 4 days older than the run in use.
- model bias, by lead: reforecasts of the same model and cycle, from 45 days before the start's date
  to 14 after, never of the start's own season.
- the vortex index: start - 4.
- ROMI, whose later rows are still revised: start - 6, and no later than the issue day - 8.
- RMM: start - 2, and no later than the issue day - 3.
- daily NAO, AO, AAO: start - 1, and no later than the issue day - 3. So with GEFS alone, start - 2.
- weekly ENSO: the week labelled start - 4 or earlier, and no later than the issue day - 6.
- monthly indices, such as the QBO: the last month that ended 45 days or more before the start; for
  the TNA index, 90.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum

import numpy as np
import xarray as xr

from postproc.calendar import DAY, Days, as_days
from postproc.names import DRIVERS

ANALYSIS_DELAY = 4
MAX_ANALYSIS_AGE = 10
DRIVER_DELAY = 4
BIAS_WINDOW = (-45, 14)
MONTHLY_DELAY = 45
# PSL makes the TNA index from HadISST, which itself appears over a month late.
TNA_DELAY = 90
# ROMI is a centred nine-day mean.
ROMI_LOOK_AHEAD = 4
# The days from a value's date until the morning on which its provider has it, for good. ROMI comes
# up to four days late, and its last four rows are still revised.
PUBLICATION_LAGS = {"mjo": 8, "nao": 3, "ao": 3, "aao": 3, "enso": 6}
RMM_LAG = 3
ERA5_LAG = 6
# How much older than its newest allowed value a driver may be before it counts as absent.
GRACE_DAYS = {"daily": 3, "weekly": 13, "monthly": 61, "seasonal": 61}


class Protocol(StrEnum):
    """Whether cases hold what was known at the time, or what the paper's did."""

    OPERATIONAL = "operational"
    # No publication delays and a centred index, so it sees the future. For comparison only.
    PAPER = "paper"


@dataclass(frozen=True)
class Delays:
    """The sources' delays, in days. A release keeps those that it was trained with."""

    # From the newest analysis that a case may use to its start. Negative if that comes later.
    analysis: int = ANALYSIS_DELAY
    # By model, in the order listed: from a start to the newest run that is due by its issue time.
    run_offsets: dict[str, int] = field(default_factory=dict)
    # By driver: from the end of a value's period to the first start that may use it. A driver that
    # is not listed has the usual delay of its index.
    drivers: dict[str, int] = field(default_factory=dict)
    # How much older than the newest possible one a run may be. A weekly model always has one.
    max_run_age: int = 6
    max_reforecast_age: int = 3
    # Reforecasts may be two days apart, but twice-weekly runs are not, so two is left out.
    earlier_run_ages: tuple[int, ...] = (3, 4)
    # From a start to the day of its issue. The usual delays of the drivers suit an issue this late.
    issue_day: int = 2

    def last_analysis_day(self, starts: Days) -> np.ndarray:
        """For each start, the newest day whose analysis its case may hold."""
        return as_days(starts) - self.analysis * DAY

    def with_drivers(self, drivers: dict[str, xr.DataArray]) -> "Delays":
        """These delays with every driver's spelled out, so that no later default can move them."""
        days = {}
        for name, series in drivers.items():
            if len(series):
                usable, ended = (
                    first_usable_start(name, series[-1:], Protocol.OPERATIONAL, delay)[0]
                    for delay in (None, 0)
                )
                days[name] = max(int((usable - ended) / DAY), self._least_delay(name, series))
        return replace(self, drivers=days | self.drivers)

    def provider_delay(self, name: str) -> int:
        """The shortest delay that a built-in driver can have when it comes from its provider."""
        if name in PUBLICATION_LAGS:
            return PUBLICATION_LAGS[name] - self.issue_day
        return {"spv": self.analysis, "qbo": MONTHLY_DELAY, "sst": TNA_DELAY}[name]

    def _least_delay(self, name: str, series: xr.DataArray) -> int:
        index = series.attrs["index"]
        if index == "rmm":
            return RMM_LAG - self.issue_day
        follows_provider = name in PUBLICATION_LAGS or index == "analysed-wind"
        return self.provider_delay(name) if follows_provider else 0

    def days_ahead_of(self, other: "Delays") -> int:
        """By how many days, at most, an input that both list is newer under these delays."""
        runs, drivers = self.run_offsets, self.drivers
        return max(
            0,
            other.analysis - self.analysis,
            *(runs[model] - other.run_offsets[model] for model in runs.keys() & other.run_offsets),
            *(other.drivers[name] - drivers[name] for name in drivers.keys() & other.drivers),
        )

    def contradicts(self, other: "Delays") -> bool:
        """Whether the analysis, or a model or driver that both list, has another delay there."""
        pairs = (self.run_offsets, other.run_offsets), (self.drivers, other.drivers)
        return self.analysis != other.analysis or any(
            first[name] != second[name] for first, second in pairs for name in first.keys() & second
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Delays":
        values = json.loads(text)
        return cls(**values | {"earlier_run_ages": tuple(values["earlier_run_ages"])})


def first_usable_start(
    name: str, series: xr.DataArray, protocol: Protocol, delay: int | None = None
) -> np.ndarray:
    """For each value of a driver, the earliest start whose case may hold it.

    Args:
        delay: The days from the end of a value's period until then, in place of the usual ones.
    """
    labels = as_days(series["day"])
    cadence = series.attrs["cadence"]
    if protocol is Protocol.PAPER:
        return labels
    if delay is None and series.attrs["index"] == "tna":
        delay = TNA_DELAY
    if delay is None and name not in DRIVERS:
        delay = DRIVER_DELAY
    if cadence in ("monthly", "seasonal"):
        # A seasonal value is labelled with the middle of its three months.
        months = 1 if cadence == "monthly" else 2
        last_day = as_days(labels.astype("datetime64[M]") + months) - DAY
        return last_day + (MONTHLY_DELAY if delay is None else delay) * DAY
    if delay is not None:
        return labels + delay * DAY
    if name == "mjo":
        # ROMI's last rows are still revised; a table of unknown origin is treated like it.
        return labels + (2 if series.attrs["index"] == "rmm" else 6) * DAY
    if name in ("nao", "ao", "aao") and cadence == "daily":
        return labels + DAY
    return labels + DRIVER_DELAY * DAY
