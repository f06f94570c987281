"""The delays that the settings give the sources."""

from postproc.cases.delays import Delays
from tasks.base.settings import Settings


def source_delays(settings: Settings) -> Delays:
    """The delays that the next training builds its cases by, and stores in its release."""
    offsets = {table.name: settings.run_offset(table) for table in settings.ensembles}
    tables = (settings.drivers or {}).items()
    drivers = {name: table.delay_days for name, table in tables if table.delay_days is not None}
    return Delays(settings.analysis_delay, offsets, drivers)
