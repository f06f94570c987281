"""What the impacts learn from the regimes: the observed index, and the forecasts of past years."""

import logging
from datetime import date
from functools import lru_cache
from importlib.metadata import version

import numpy as np
import xarray as xr

from postproc.cases.delays import Delays
from postproc.cases.inputs import Inputs
from tasks.base.store.derived import digest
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
        self.departures: xr.DataArray | None = None  # of `share_active`, by start, week and regime
        if out_of_fold is not None:
            shares = out_of_fold.sel(quantity="share_active").reset_coords(drop=True)
            self.departures = shares["forecast"] - shares["climatology"]
        self.until = lru_cache(4)(self._until)

    def _until(self, last_day: date) -> tuple[xr.DataArray, str]:
        """The index as it was known on a day, and a digest of all that a fit takes from here."""
        index = self._inputs.until(np.datetime64(last_day)).index
        departures = "none" if self.departures is None else self.departures.values
        return index, digest(index.values, departures, version("regimecast"))


def release_history(store: Objects, release: Release, inputs: Inputs) -> RegimeHistory:
    try:
        out_of_fold = load_out_of_fold(store, release.id)
    except Damaged as fault:
        log.warning("The impacts' skill is unknown. %s", fault)
        out_of_fold = None
    return RegimeHistory(
        inputs, release.model.basis.delays, out_of_fold, held_out=release.manifest.skill_held_out
    )
