"""What the archive lacks of ERA5, whether it comes from CDS or from the public copies."""

from datetime import date, timedelta

from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import VariableName
from tasks.archive.driver_places import driver_places
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects


def wanted_variables(settings: Settings) -> list[VariableName]:
    """The vortex wind is wanted only as a driver that has no file of its own."""
    return ["height", "wind"] if driver_places(settings).get("spv", "") is None else ["height"]


def lacking_days(
    store: Objects, variable: VariableName, first: date, last: date
) -> tuple[set[date], set[date]]:
    """A span's days with no field of 00 UTC, and the preliminary days from its first year on."""
    missing = {first + timedelta(number) for number in range((last - first).days + 1)}
    preliminary: set[date] = set()
    for year in archived_years(store, variable, first.year):
        missing -= set(year["day"][year["hour"] == 0].tolist())
        preliminary |= set(year["day"][year["preliminary"]].tolist())
    return missing, preliminary
