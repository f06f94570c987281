"""A bulletin's forecasts that are read off its trajectories."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import xarray as xr

from postproc.names import WEEKS, week_leads
from postproc.trajectories.paths import LAST_LEAD, Trajectories
from tasks.base.settings import Settings
from tasks.base.store.kinds import TRAJECTORIES
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import ClassicScore, TrajectoryFile
from tasks.bulletin.views import VIEWS
from tasks.bulletin.views.view import Paths

NO_TRAJECTORIES = (
    "There are no trajectories, days, calendar periods, spells or events: the analysis record "
    "has too many gaps to draw them from."
)
NO_PATH_MODEL = (
    "This release has no trained model of daily paths. Until the next training, the maps and "
    "the four classic regimes are left out, and ensembles reach the trajectories only through "
    "weeks 2 to 4."
)


def with_views(
    settings: Settings,
    bulletin: Bulletin,
    trajectories: Trajectories | None,
    series: Mapping[str, np.ndarray] | None = None,
    usual_series: Mapping[str, np.ndarray] | None = None,
) -> Bulletin:
    """A copy with all that follows from its trajectories, or a note of what is left out.

    Args:
        series: The impact series' paths, by name, with the trajectories' members.
        usual_series: The same for climatology.
    """
    if trajectories is None:
        return bulletin.model_copy(update={"notes": [*bulletin.notes, NO_TRAJECTORIES]})
    file = TrajectoryFile(
        file=TRAJECTORIES.file_name,
        members=trajectories.forecast.sizes["member"],
        last_day=bulletin.start + timedelta(LAST_LEAD),
        ensembles=list(trajectories.ensembles),
        skill_horizon=_skill_horizon(bulletin),
        four_regimes=_classic_scores(trajectories.classifier),
    )
    notes = bulletin.notes + ([NO_PATH_MODEL] if trajectories.classifier is None else [])
    bulletin = bulletin.model_copy(update={"notes": notes, "trajectories": file})
    start, classifier = bulletin.start, trajectories.classifier
    forecast = Paths(start, trajectories.forecast, classifier, series or {})
    climatology = Paths(start, trajectories.climatology, classifier, usual_series or {})
    for view in VIEWS:
        bulletin.notes += view.notes(settings, bulletin)
        targets = view.targets(settings, bulletin)
        if entries := [view.forecast(fields, forecast, climatology) for fields in targets]:
            setattr(bulletin, view.name, entries)
    return bulletin


def _skill_horizon(bulletin: Bulletin) -> int:
    """The last lead before the first week whose skill's interval does not lie above zero."""
    if bulletin.outlook.is_climatology:
        return 0
    proven = {s.week for s in bulletin.skill if s.reference == "climatology" and (s.low or 0) > 0}
    unproven = next((week for week in WEEKS if week not in proven), WEEKS[-1] + 1)
    return week_leads(unproven)[0] - 1


def _classic_scores(classifier: xr.Dataset | None) -> dict[Any, ClassicScore] | None:
    if classifier is None:
        return None
    names, weights, offsets = (classifier[name].values for name in ("classic", "weight", "offset"))
    return {
        str(name): ClassicScore(offset=round(offset, DECIMALS), weight=by_regime(weight))
        for name, weight, offset in zip(names, weights, offsets, strict=True)
    }
