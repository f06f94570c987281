"""What the impacts learn from the regimes: the observed index, and the forecasts of past years."""

import logging
from datetime import date
from functools import lru_cache

import numpy as np
import xarray as xr

from postproc.cases.delays import Delays
from postproc.cases.inputs import Inputs
from postproc.impacts.model import NO_REGIMES, RegimeRecord
from tasks.base.store.objects import Damaged, Objects
from tasks.releases.out_of_fold import load_out_of_fold
from tasks.releases.stored import Release

log = logging.getLogger(__name__)


class RegimeHistory:
    """The regimes' past, as one regime model knows it.

    Args:
        delays: Those that the model was trained with.
        out_of_fold: Its `forecast` and `climatology` of its own training years, if it has them.
        held_out: Whether those were calibrated and blended without their years, as proof needs.
    """

    def __init__(
        self,
        inputs: Inputs,
        delays: Delays,
        out_of_fold: xr.Dataset | None,
        *,
        held_out: bool = True,
    ) -> None:
        self._inputs, self.delays, self.held_out = inputs, delays, held_out
        self._shares = None if out_of_fold is None else out_of_fold.sel(quantity="share_active")
        self.until = lru_cache(4)(self._until)

    def _until(self, last_day: date) -> RegimeRecord:
        """With the index as it was known on that day."""
        known = self._inputs.until(np.datetime64(last_day))
        return RegimeRecord.of(known.index, self._shares) if len(known.days) else NO_REGIMES


def release_history(store: Objects, release: Release, inputs: Inputs) -> RegimeHistory:
    try:
        out_of_fold = load_out_of_fold(store, release.id)
    except Damaged as fault:
        log.warning("The impacts' skill is unknown. %s", fault)
        out_of_fold = None
    return RegimeHistory(
        inputs, release.model.basis.delays, out_of_fold, held_out=release.manifest.skill_held_out
    )
