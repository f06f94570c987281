"""Which drivers the settings put in use, and where each comes from."""

from postproc.names import DRIVERS
from tasks.base.settings import Settings
from tasks.base.settings.drivers import PROVIDER
from tasks.base.settings.source_facts import ERA5_SOURCES
from tasks.base.settings.sources import ANY_MODEL

SIMULATED_DRIVERS = ("mjo", "spv", "enso")
# Each driver's setting in [providers], and its path there.
ADDRESSES = {
    "mjo": ("psl_url", "mjo/mjoindex/romi.cpcolr.1x.txt"),
    "qbo": ("cpc_url", "data/indices/qbo.u50.index"),
    "nao": ("cpc_daily_url", "cwlinks/norm.daily.nao.cdas.z500.19500101_current.csv"),
    "ao": ("cpc_daily_url", "cwlinks/norm.daily.ao.cdas.z1000.19500101_current.csv"),
    "aao": ("cpc_daily_url", "cwlinks/norm.daily.aao.cdas.z700.19790101_current.csv"),
    "enso": ("cpc_url", "data/indices/wksst9120.for"),
    "sst": ("psl_url", "data/correlation/tna.data"),
}


def driver_places(settings: Settings) -> dict[str, str | None]:
    """The drivers in use and where each comes from; None is the analysis's own vortex wind."""
    if settings.drivers is not None:
        chosen = {name: driver.file for name, driver in settings.drivers.items()}
    elif settings.simulated:
        return dict.fromkeys(SIMULATED_DRIVERS, "simulated")
    elif settings.analysis.source in ERA5_SOURCES:
        chosen = dict.fromkeys(DRIVERS, PROVIDER)
    else:
        # Local files may have no wind, and a deployment on files alone stays off the network.
        online = any(table.source not in ANY_MODEL for table in settings.ensembles)
        chosen = dict.fromkeys(ADDRESSES if online else (), PROVIDER)
    addresses = {
        name: f"{getattr(settings.providers, root)}/{path}"
        for name, (root, path) in ADDRESSES.items()
    }
    return {
        name: addresses.get(name) if place == PROVIDER else place for name, place in chosen.items()
    }
