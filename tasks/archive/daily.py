"""Which of a file's fields are used: one a day, for each member. The rest are reported.

Of each day's analyses, the one nearest to 00 UTC is used. Of a forecast, the fields valid at one
hour are used: the earliest hour that most of the run has. Members that begin later on the same day
belong to that day's run.
"""

import logging

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.errors import InputError
from tasks.archive.decoding import take

# Two packings of one field differ by less than this, in metres or m/s.
SAME_FIELD = 1.0
# Runs from different hours of one day reuse the members' numbers. To tell them apart, this is
# added to a number for each hour by which the member starts after the first with that number.
LAGGED_MEMBER_STEP = 1000

log = logging.getLogger(__name__)


def daily_forecasts(fields: Arrays, name: str | None = None) -> Arrays:
    """The fields that are valid at the runs' main hour, whenever in the day their member began.

    Args:
        name: The file's name, to report what is left out.
    """
    hours, counts = np.unique(fields["hour"], return_counts=True)
    # An hour that only the first few steps have would lose the rest of the run.
    hour = hours[2 * counts > counts.max()][0]
    used = fields["hour"] == hour
    if name and not used.all():
        log.info("%s: %d field(s) not valid at %02d UTC are left out.", name, (~used).sum(), hour)
    fields = take(fields, used)
    starts = pd.Series(fields["start_hour"]).groupby([fields["day"], fields["member"]])
    lag = fields["start_hour"] - starts.transform("min").to_numpy()
    return fields | {"member": fields["member"] + LAGGED_MEMBER_STEP * lag}


def daily_analyses(fields: Arrays, name: str) -> Arrays:
    """Each day's field that is nearest to 00 UTC, final before preliminary, in order of day.

    Raises:
        InputError: If two such fields differ.
    """
    labels = [fields[label] for label in ("preliminary", "member", "hour", "day")]
    order = np.lexsort(labels)
    fields = take(fields, order)
    same_labels = np.all([label[order][1:] == label[order][:-1] for label in labels], axis=0)
    for row in np.flatnonzero(same_labels):
        if np.abs(fields["values"][row] - fields["values"][row + 1]).max() > SAME_FIELD:
            raise InputError(
                f"{name} has two different fields for {fields['day'][row]}", "Remove one."
            )
    return take(fields, np.unique(fields["day"], return_index=True)[1])
