"""The fixed vocabulary: regimes, weeks, quantities and drivers."""

from collections.abc import Sequence

from regimecast.names import REGIMES as REGIMES
from regimecast.names import THRESHOLD as THRESHOLD
from regimecast.names import week_leads as week_leads

REGIME_NAMES = {
    "AT": "Atlantic trough",
    "ZO": "Zonal regime",
    "ScTr": "Scandinavian trough",
    "AR": "Atlantic ridge",
    "EuBL": "European blocking",
    "ScBL": "Scandinavian blocking",
    "GL": "Greenland blocking",
}
# The seven regimes overlap, so a case holds about this many independent outcomes.
INDEPENDENT_REGIMES = 4
WEEKS = (2, 3, 4)
MAIN_WEEK = 3
QUANTITIES = ("mean_active", "share_active", "dominant")
DRIVER_NAMES = {
    "mjo": "MJO",
    "spv": "polar vortex",
    "qbo": "QBO",
    "nao": "NAO",
    "ao": "Arctic Oscillation",
    "aao": "Antarctic Oscillation",
    "enso": "ENSO",
    "sst": "Atlantic sea temperature",
}
DRIVERS = tuple(DRIVER_NAMES)
ENSEMBLE_NEEDS = ("ensemble", "corrected ensemble")
# Reforecasts have 11 members. In training, real-time runs are cut to match, which bounds memory.
TRAINING_MEMBERS = 11
HEADLINE = "blend"


def first_model(models: Sequence[str]) -> str:
    """The model that a name without a model stands for, such as the method `ensemble`."""
    return next(iter(models), "")
