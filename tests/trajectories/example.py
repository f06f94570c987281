"""The starts that these tests share."""

from datetime import date

import pandas as pd

from postproc.trajectories.views import four_regimes
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tests.shared_data import shared

STARTS = [date(2009, 10, 15), date(2009, 12, 14), date(2010, 1, 4)]
LAST_ANALYSIS = date(2010, 2, 5)


def draft(service, start):
    return Forecaster(service.settings, service.store, [start]).draft(start, preview=True)


def issue(service, starts):
    for drafted in map(Forecaster(service.settings, service.store, starts).draft, starts):
        publish(service.store, drafted.bulletin, drafted.members)


def classic_agreement(classifier, index):
    """The share of winter days on which our classic regime is that of an independent clustering."""
    path = shared("record/four-regime-labels.csv")
    theirs = pd.read_csv(path, index_col="date", parse_dates=True)["regime"]
    ours = four_regimes(index.dropna("day"), classifier).idxmax("regime").to_series()
    ours, theirs = ours.align(theirs, join="inner")
    assert len(ours) > 2500
    return float((ours == theirs).mean())
