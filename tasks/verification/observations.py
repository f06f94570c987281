"""What was observed after each start, in the shape of a forecast's paths."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from postproc.calendar import values_on
from postproc.cases.bridging import with_short_gaps_bridged
from postproc.cases.inputs import Inputs
from postproc.names import REGIMES
from postproc.regimes.activity import WEEK_LEADS
from postproc.trajectories.classic import CLASSIC_REGIMES, label_classifier
from postproc.trajectories.paths import LEADS
from tasks.archive.loading import load_analysis
from tasks.base.settings import Settings
from tasks.base.store.derived import digest
from tasks.base.store.objects import Objects
from tasks.bulletin.parts import INDEX_DECIMALS
from tasks.bulletin.schema import Bulletin, Listing
from tasks.bulletin.views.view import Paths
from tasks.releases.stored import load_definition
from tasks.verification.observed import is_preliminary
from tasks.verification.series import LEFT_OUT, ObservedSeries


@dataclass(frozen=True, eq=False)
class Observed:
    """What followed one start."""

    paths: Paths  # of one member
    preliminary: np.ndarray  # by lead: whether the index may still be revised
    left_out: dict[str, np.ndarray]  # by series and lead: whether quality control refused it


class Observations:
    """The analyses and the impact series up to a day."""

    def __init__(self, settings: Settings, store: Objects, last_day: date) -> None:
        self._analysis = cache(lambda name: load_analysis(store, load_definition(store, name)))
        self._known = cache(lambda name: self.analysis(name, last_day))
        # ARCO's gaps are filled in time. A day that a user's files lack may have been withdrawn.
        self._bridges = settings.analysis.source == "open"
        self._series = ObservedSeries(settings, store, last_day)
        self.warnings = self._series.warnings

    def analysis(self, definition: str, last_day: date) -> Inputs:
        """The analyses up to a day, under an index definition."""
        inputs = self._analysis(definition).until(np.datetime64(last_day))
        return with_short_gaps_bridged(inputs) if self._bridges else inputs

    def has_a_week(self, listing: Listing) -> bool:
        """A start has no verification until one of its weeks is known."""
        index, _ = self._index(listing.start, listing.index_definition)
        return bool(np.isfinite(index[WEEK_LEADS]).all(axis=(1, 2)).any())

    def digest(self, listing: Listing) -> str:
        """It changes with any value that could be an outcome of a start, and with its listing."""
        index, preliminary = self._index(listing.start, listing.index_definition)
        newest = self._series.newest_days(listing.start)
        series = f"{self._series.ids} {newest}", self._series.after(listing.start)
        return digest(listing.model_dump_json(), index.round(INDEX_DECIMALS), preliminary, *series)

    def after(self, bulletin: Bulletin) -> Observed:
        index, preliminary = self._index(bulletin.start, bulletin.provenance.index_definition)
        path = xr.DataArray(index[None], {"member": [0], "lead": LEADS, "regime": list(REGIMES)})
        rows, after = self._series.forecast_by(bulletin), self._series.after(bulletin.start)
        found = {name: after[row] for name, row in rows.items()}
        left_out = {name: values == LEFT_OUT for name, values in found.items()}
        series = {name: np.where(left_out[name], np.nan, found[name])[None] for name in found}
        newest = self._series.newest_days(bulletin.start)
        until = {name: newest[row] for name, row in rows.items()}
        paths = Paths(bulletin.start, path, _classifier(bulletin), series, until)
        return Observed(paths, preliminary, left_out)

    def _index(self, start: date, definition: str) -> tuple[np.ndarray, np.ndarray]:
        inputs = self._known(definition)
        days = np.datetime64(start) + LEADS
        return values_on(inputs.index.values, inputs.days[0], days), is_preliminary(inputs, days)


def _classifier(bulletin: Bulletin) -> xr.Dataset | None:
    """The bulletin's own, since a later release clusters a longer record."""
    if not (bulletin.trajectories and bulletin.trajectories.four_regimes):
        return None
    by_name: dict[Any, Any] = bulletin.trajectories.four_regimes
    scores = [by_name[name] for name in CLASSIC_REGIMES]
    weights = [[score.weight[regime] for regime in REGIMES] for score in scores]
    offsets = [score.offset for score in scores]
    return label_classifier({"weight": np.array(weights), "offset": np.array(offsets)})
