"""The starts that these tests share."""

from datetime import date

from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish

STARTS = [date(2009, 10, 15), date(2009, 12, 14), date(2010, 1, 4)]
LAST_ANALYSIS = date(2010, 2, 5)


def draft(service, start):
    return Forecaster(service.settings, service.store, [start]).draft(start, preview=True)


def issue(service, starts):
    for drafted in map(Forecaster(service.settings, service.store, starts).draft, starts):
        publish(service.store, drafted.bulletin, drafted.members)
