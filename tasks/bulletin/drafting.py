"""Forecast a start from the archive, ready for publication."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, partial

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, one_thread, unnest
from postproc.calendar import as_days
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases
from postproc.model.forecast import forecast, plume
from postproc.trajectories.generation import PathModel
from postproc.trajectories.paths import Trajectories
from tasks.archive.fresh import as_known_at_issue, first_filled_day, read_fresh
from tasks.archive.loading import with_true_dates
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.change import bulletin_before
from tasks.bulletin.composing import compose
from tasks.bulletin.degraded import awaited
from tasks.bulletin.ensembles import ensemble_uses
from tasks.bulletin.impacts.forecasting import ImpactForecaster, ImpactForecasts
from tasks.bulletin.impacts.regimes import RegimeHistory, release_history
from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.bulletin.impacts.series import read_series
from tasks.bulletin.lean_records import lean_records
from tasks.bulletin.maps import height_maps
from tasks.bulletin.publishing import Members
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.state import RegimeState, regime_state
from tasks.bulletin.views.forecasting import with_views
from tasks.bulletin.wording import with_meaning
from tasks.releases.binding import load_release_inputs
from tasks.releases.index import read_releases
from tasks.releases.paths import load_paths
from tasks.releases.stored import Release, load_release


@dataclass(frozen=True, eq=False)
class Draft:
    """A bulletin that is not published yet, and what goes with it."""

    bulletin: Bulletin
    members: Members
    trajectories: Trajectories | None
    awaited: list[str]  # the inputs that are due and have not come


class Drafter:
    """Drafts bulletins with one release and its inputs. Nothing is written."""

    def __init__(
        self, settings: Settings, store: Objects, release: Release, archived: Inputs
    ) -> None:
        self._settings, self._store = settings, store
        self.release, self.archived = release, archived
        self._lean_records = cache(partial(lean_records, store, release.id))

    @cached_property
    def paths(self) -> PathModel | None:
        return load_paths(self.release, self.archived)

    @cached_property
    def regimes(self) -> RegimeHistory:
        return release_history(self._store, self.release, self.archived)

    def draft(
        self,
        start: date,
        state: RegimeState | None = None,
        forecaster: ImpactForecaster | None = None,
    ) -> Draft:
        """One start's draft. `state` saves working it out."""
        settings, store, release = self._settings, self._store, self.release
        basis, fresh = release.model.basis, read_fresh(store, start)
        inputs = with_true_dates(as_known_at_issue(self.archived, fresh), basis.delays, [start])
        starts = as_days([start])
        last_day = basis.delays.last_analysis_day(starts)[0]
        state = state or regime_state(basis, inputs, last_day)
        case = build_cases(inputs, starts, basis, states=state.carried_forward[None])
        table = forecast(release.model, case)
        trajectories = self.paths.trajectories(case, table) if self.paths else None
        ensembles = ensemble_uses(settings, store, release, case, table)
        bulletin = compose(
            settings,
            release,
            inputs,
            case,
            table,
            ensembles,
            state=state,
            earlier=bulletin_before(store, start, release.definition.id),
            filled_from=first_filled_day(fresh, last_day.item()),
            records=self._lean_records(case["season"].item()),
        )
        impacts, series = ImpactForecasts(), None
        if forecaster and forecaster.all_series:
            impacts = forecaster.forecast(start, self.regimes, trajectories)
            series = forecaster.labelled(start, impacts)
        bulletin = impacts.added_to(bulletin)
        bulletin.outlook = with_meaning(bulletin.outlook, bulletin.impacts)
        bulletin = with_views(
            settings, bulletin, trajectories, impacts.forecast, impacts.climatology
        )
        return Draft(
            bulletin=_with_maps(bulletin, trajectories, release),
            members=Members(_raw_members(release, case), trajectories, series),
            trajectories=trajectories,
            awaited=awaited(case, ensembles),
        )


def _with_maps(bulletin: Bulletin, trajectories: Trajectories | None, release: Release) -> Bulletin:
    if not (trajectories and (regression := unnest("maps", release.extras))):
        return bulletin
    maps = height_maps(bulletin.start, trajectories, regression, release.definition)
    return bulletin.model_copy(update={"height_maps": maps})


def _raw_members(release: Release, case: xr.Dataset) -> Arrays | None:
    if (shown := plume(release.model, case)) is None:
        return None
    method, index = shown
    return {"method": np.array(method), "index": index.astype(np.float32)}


class Forecaster:
    """Drafts these starts from the archive as it is now, loading each release's inputs once."""

    def __init__(self, settings: Settings, store: Objects, starts: Sequence[date]) -> None:
        self._settings, self._store = settings, store
        releases = read_releases(store)
        self._serving = {start: releases.serving(start).id for start in starts}
        self._drafter: Drafter | None = None

    def regime_state(self, start: date) -> RegimeState:
        """The Bayesian state, updated with the analyses known at the start's issue time."""
        release, inputs = self.load(start)
        basis = release.model.basis
        known = as_known_at_issue(inputs, read_fresh(self._store, start))
        return regime_state(basis, known, basis.delays.last_analysis_day([start])[0])

    def draft(
        self, start: date, state: RegimeState | None = None, *, preview: bool = False
    ) -> Draft:
        """The start's draft, with its impacts.

        Unless it is a preview, the series' values are saved for the next start.
        """
        drafter = self.drafter_of(start)
        with one_thread():
            draft = drafter.draft(start, state, self._impacts)
        if not preview:
            self._impacts.save()
        return draft

    @cached_property
    def _impacts(self) -> ImpactForecaster:
        settings, store = self._settings, self._store
        return ImpactForecaster(
            store, read_series(settings, store), SeriesEnsembles(settings, store)
        )

    def load(self, start: date) -> tuple[Release, Inputs]:
        """The release that serves a start, and its inputs."""
        drafter = self.drafter_of(start)
        return drafter.release, drafter.archived

    def drafter_of(self, start: date) -> Drafter:
        identifier = self._serving[start]
        if self._drafter is None or self._drafter.release.id != identifier:
            release = load_release(self._store, identifier)
            inputs = load_release_inputs(
                self._settings, self._store, release, self.served_with(start)
            )
            self._drafter = Drafter(self._settings, self._store, release, inputs)
        return self._drafter

    def served_with(self, start: date) -> list[date]:
        """The starts that share this one's release."""
        return [other for other in self._serving if self._serving[other] == self._serving[start]]
