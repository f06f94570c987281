"""Forecast a start from the archive, ready for publication."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np

from postproc.arrays import unnest
from postproc.calendar import DAY
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases
from postproc.impacts.periods import regime_outlooks
from postproc.model.forecast import forecast, plume
from tasks.archive.fresh import as_known_at_issue, first_filled_day, read_fresh
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.change import bulletin_before
from tasks.bulletin.composing import compose
from tasks.bulletin.degraded import awaited
from tasks.bulletin.ensembles import ensemble_uses
from tasks.bulletin.impacts.forecasting import ImpactForecaster
from tasks.bulletin.impacts.regimes import release_history
from tasks.bulletin.impacts.series import read_series
from tasks.bulletin.maps import height_maps
from tasks.bulletin.publishing import Members
from tasks.bulletin.state import advance_state, last_analysed_day
from tasks.bulletin.views import add_views
from tasks.releases.binding import load_release_inputs
from tasks.releases.index import read_releases
from tasks.releases.paths import load_paths
from tasks.releases.stored import Release, load_release


class Draft:
    def __init__(
        self,
        settings: Settings,
        store: Objects,
        release: Release,
        inputs: Inputs,
        start: date,
        *,
        preview: bool,
    ) -> None:
        paths = load_paths(release, inputs)
        fresh = read_fresh(store, start)
        inputs = as_known_at_issue(inputs, fresh)
        day = np.datetime64(start)
        last_day = day - release.model.basis.delays.analysis * DAY
        states = advance_state(store, release, inputs, last_day, save=not preview)
        case = build_cases(inputs, np.array([day]), release.model.basis, states=states[-1:])
        table = forecast(release.model, case)
        if (analysed := last_analysed_day(inputs, last_day)) < last_day:
            # The forecast carries the state over the missing days. Readers get the last known one.
            states = advance_state(store, release, inputs, analysed, save=False)
        ensembles = ensemble_uses(settings, store, release, case, table)
        earlier = bulletin_before(store, start, release.definition.id)
        self.bulletin = compose(settings, release, inputs, case, table, ensembles, states, earlier)
        self.bulletin.provenance.analysis_filled_from = first_filled_day(fresh, last_day.item())
        self.trajectories = paths.trajectories(case, table) if paths else None
        add_views(self.bulletin, self.trajectories)
        if self.trajectories and (regression := unnest("maps", release.extras)):
            self.bulletin.height_maps = height_maps(
                start, self.trajectories, regression, release.definition
            )
        self.outlooks = regime_outlooks(start, table["forecast"].isel(start=0), self.trajectories)
        self.awaited = awaited(case, ensembles)
        raw = None
        if shown := plume(release.model, case):
            raw = {"method": np.array(shown[0]), "index": shown[1].astype(np.float32)}
        self.members = Members(raw, self.trajectories)


class Forecaster:
    """Drafts these starts from the archive as it is now, loading each release's inputs once."""

    def __init__(self, settings: Settings, store: Objects, starts: Sequence[date]) -> None:
        self._settings, self._store = settings, store
        releases = read_releases(store)
        self._serving = {start: releases.serving(start).id for start in starts}
        self._loaded: tuple[Release, Inputs] | None = None

    def draft(self, start: date, *, preview: bool = False) -> Draft:
        """The start's draft, with its impacts. A preview leaves the store as it is."""
        release, inputs = self.load(start)
        draft = Draft(self._settings, self._store, release, inputs, start, preview=preview)
        if self._impacts.all_series:
            regimes = release_history(self._store, release, inputs)
            self._impacts.forecast(start, regimes, draft.outlooks).add_to(draft.bulletin)
            if not preview:
                self._impacts.save()
        return draft

    @cached_property
    def _impacts(self) -> ImpactForecaster:
        return ImpactForecaster(self._store, read_series(self._settings, self._store))

    def load(self, start: date) -> tuple[Release, Inputs]:
        identifier = self._serving[start]
        if self._loaded is None or self._loaded[0].id != identifier:
            release = load_release(self._store, identifier)
            inputs = load_release_inputs(
                self._settings, self._store, release, self.served_with(start)
            )
            self._loaded = release, inputs
        return self._loaded

    def served_with(self, start: date) -> list[date]:
        """The starts that share this one's release."""
        return [other for other, own in self._serving.items() if own == self._serving[start]]
