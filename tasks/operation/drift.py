"""Whether GEFS's live runs drift as its reforecasts did, which the bias correction assumes."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pandas as pd

from postproc.calendar import DAY, calendar_day, calendar_offset
from postproc.regimes.grid import cell_areas
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import batches
from tasks.archive.deliveries import delivery_file
from tasks.archive.models import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects

RECENT_RUNS = timedelta(120)
SHOWN_LEADS = [1, 7, 14, 21, 28, 35]
# Reforecasts are compared if they start this close to a live run's time of year.
SAME_SEASON_DAYS = 14
TITLE = f"GEFS less ERA5: mean height of the box, in runs of the last {RECENT_RUNS.days} days"


def gefs_drift(settings: Settings, store: Objects) -> list[dict[str, str]]:
    """A row for each lead that a live run has been verified at. Errors are in metres."""
    deliveries = [
        delivery
        for delivery in archived_ensembles(settings, store)
        if delivery.source == "gefs" and "height" in delivery.fields
    ]
    since = clock.now().date() - RECENT_RUNS
    if not (runs := [d for d in deliveries if d.kind == "forecast" and d.starts[0] >= since]):
        return []
    analysed = pd.concat(
        pd.Series(_box_means(year["values"]), year["day"])
        for year in archived_years(store, "height")
    )
    live = _errors(store, runs, analysed)
    starts = [run.starts[0] for run in runs]
    reforecasts = (d for d in deliveries if d.kind == "reforecast" and _in_season(d.starts, starts))
    past = _errors(store, reforecasts, analysed)
    rows = []
    for lead, errors in live.groupby("lead"):
        others = past[past["lead"] == lead]
        others = others.loc[[_in_season([start], errors["start"]) for start in others["start"]]]
        rows.append(
            {
                "lead, days": str(lead),
                "live runs": str(len(errors)),
                "live error, m": _mean(errors["error"]),
                "reforecasts": str(len(others)),
                "their error, m": _mean(others["error"]) if len(others) else "",
            }
        )
    return rows


def _errors(store: Objects, deliveries: Iterable[Delivery], analysed: pd.Series) -> pd.DataFrame:
    """The `error` of the members' mean for each `start` and shown `lead` that has an analysis."""
    rows: list[tuple] = []
    for delivery in deliveries:
        with delivery_file(store, delivery) as path:
            for batch in batches(path, delivery, "height"):
                observed = analysed.reindex(batch["day"] + batch["lead"] * DAY).to_numpy()
                errors = _box_means(batch["values"]) - observed
                rows += zip(batch["day"].tolist(), batch["lead"], errors, strict=True)
    table = pd.DataFrame(rows, columns=["start", "lead", "error"]).dropna()
    return table[table["lead"].isin(SHOWN_LEADS)].groupby(["start", "lead"], as_index=False).mean()


def _box_means(heights: np.ndarray) -> np.ndarray:
    return np.tensordot(heights, cell_areas(), 2)


def _in_season(days: list[date], starts: Iterable[date]) -> bool:
    offsets = calendar_offset(calendar_day(days)[:, None], calendar_day(list(starts)))
    return bool((abs(offsets) <= SAME_SEASON_DAYS).any())


def _mean(errors: pd.Series) -> str:
    return f"{errors.mean():+.1f}"
