"""What the settings, the archive and the site know of each source, without importing it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class SourceFacts:
    """One value of `source`, in the settings or the catalogue.

    Attributes:
        title: What readers see.
        analyses: It can be the source in [analysis].
        runs: It can be the source in [[ensemble]].
        is_era5: Its analyses are ERA5's, whose final days no other source may replace.
        model: The provider's own model, whose runs it delivers. None means any model.
        run_delay_hours: From a run's start until it is due, by default. None means that it is
            due with the bulletin of its own start.
        earliest_run_hours: A shorter delay is refused, or back-tests would use runs too early.
        is_gridded: The archive keeps its fields on the product grid, and not its files.
    """

    title: str
    analyses: bool = False
    runs: bool = False
    is_era5: bool = False
    model: str | None = None
    run_delay_hours: int | None = None
    earliest_run_hours: int = 0
    is_gridded: bool = False


SOURCE_FACTS = {
    "era5": SourceFacts("ERA5", analyses=True, is_era5=True),
    "open": SourceFacts("ERA5, from a public copy", analyses=True, is_era5=True, is_gridded=True),
    "ecds": SourceFacts("ECMWF Data Store", runs=True, model="ecmwf", earliest_run_hours=52),
    "mars": SourceFacts("ECMWF's MARS archive", runs=True, model="ecmwf", earliest_run_hours=52),
    "gefs": SourceFacts(
        "NOAA GEFS",
        runs=True,
        model="gefs",
        run_delay_hours=29,  # its last members are complete 26 to 28 hours after the start
        earliest_run_hours=28,
        is_gridded=True,
    ),
    "files": SourceFacts("the operator's files", analyses=True, runs=True),
    "simulated": SourceFacts("simulated", analyses=True, runs=True),
    "url": SourceFacts("the web"),  # a driver's index
    "none": SourceFacts("none", runs=True),  # no ensemble
}
ERA5_SOURCES = tuple(name for name, facts in SOURCE_FACTS.items() if facts.is_era5)

# Pydantic checks a name against these. mypy cannot follow a `Literal` that is computed.
if TYPE_CHECKING:
    SourceName = str
    AnalysisSource = str
    EnsembleSource = str
else:
    SourceName = Literal[tuple(SOURCE_FACTS)]
    AnalysisSource = Literal[tuple(name for name, facts in SOURCE_FACTS.items() if facts.analyses)]
    EnsembleSource = Literal[tuple(name for name, facts in SOURCE_FACTS.items() if facts.runs)]
