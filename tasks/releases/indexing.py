"""The regime index of a user's own files."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import DAY
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.index import PROJECTION, Definition
from postproc.regimes.lowpass import HALF_WIDTH
from tasks.archive.daily import SAME_FIELD
from tasks.archive.decoding import join, take
from tasks.archive.inspection import daily_fields, label_table
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition

DECIMALS = 4

log = logging.getLogger(__name__)


def index_table(
    settings: Settings, store: Objects, paths: Sequence[Path], forecast: bool
) -> pd.DataFrame:
    """A row for each field. Analyses join across files, and so do the leads of one member."""
    release = read_releases(store).current()
    definition = load_definition(store, release.definition)

    def reduce(batch: Arrays) -> np.ndarray:
        return definition.reduce(batch["values"], batch["day"] + batch["lead"] * DAY)[:, PROJECTION]

    fields = _once_each(
        join([daily_fields(settings, path, "height", forecast, reduce) for path in paths])
    )
    valid = fields["day"] + fields["lead"] * DAY
    index = _low_passed(definition, fields, valid)
    log.info("Index definition %s, of release %s.", definition.id, release.id)
    if fields["is_forecast"].any():
        log.info("Forecasts are taken as they come, with no bias correction.")
    if np.isnan(index).all():
        log.warning(
            "The index needs the %d days on either side of a day, so only its unfiltered columns "
            "are filled.",
            HALF_WIDTH,
        )
    values = np.hstack([index, definition.unfiltered_index(fields["values"], valid)])
    names = [*REGIMES, *(f"{regime}_unfiltered" for regime in REGIMES)]
    return label_table(fields).join(pd.DataFrame(values.round(DECIMALS), columns=names))


def _once_each(fields: Arrays) -> Arrays:
    labels = [fields[name] for name in ("is_forecast", "member", "lead", "day")]
    order = np.lexsort(labels)
    fields = take(fields, order)
    again = np.append(False, np.all([x[order][1:] == x[order][:-1] for x in labels], axis=0))
    for row in np.flatnonzero(again):
        if np.abs(fields["values"][row] - fields["values"][row - 1]).max() > SAME_FIELD:
            raise InputError(
                f"The files have two different fields for {fields['day'][row]}, lead "
                f"{fields['lead'][row]}, member {fields['member'][row]}",
                "Give one model or reforecast set at a time.",
            )
    return take(fields, ~again)


def _low_passed(definition: Definition, fields: Arrays, valid: np.ndarray) -> np.ndarray:
    index = np.full(fields["values"].shape, np.nan)
    run = np.where(fields["is_forecast"], fields["day"].astype(str), "analysis")
    series = pd.DataFrame({"run": run, "member": fields["member"]}).groupby(["run", "member"])
    for rows in series.indices.values():
        days = np.arange(valid[rows].min(), valid[rows].max() + DAY)
        places = (valid[rows] - days[0]).astype(int)
        daily = np.full((len(days), len(REGIMES)), np.nan)
        daily[places] = fields["values"][rows]
        index[rows] = definition.index(daily, days)[places]
    return index
