"""The delays that the settings give the sources."""

from datetime import date, datetime, timedelta

from postproc.cases.delays import Delays
from postproc.cases.inputs import Inputs
from tasks.base.settings import Settings


def source_delays(settings: Settings) -> Delays:
    """The delays that the next training builds its cases by, and stores in its release."""
    offsets = {table.id: settings.run_offset(table) for table in settings.ensembles}
    tables = (settings.drivers or {}).items()
    drivers = {name: table.delay_days for name, table in tables if table.delay_days is not None}
    return Delays(settings.analysis_delay, offsets, drivers, issue_day=settings.schedule.issue_day)


def known_at(settings: Settings, trained: Delays, inputs: Inputs, start: date) -> datetime:
    """When all that a start's case may hold had arrived, if it is built by the `trained` delays.

    That is the issue time, unless the release was trained for a later one than the settings give.
    """
    late = trained.days_ahead_of(inputs.delays.with_drivers(inputs.drivers))
    return settings.schedule.issue_time(start) + timedelta(late)
