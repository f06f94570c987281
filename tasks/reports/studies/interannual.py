"""The interannual study, from the archive to its tables.

Six regimes are fitted by k-means to unfiltered December-to-March days over our box (30-90N,
80W-40E). The paper's box is 20-80N, 90W-30E, so they are not its regimes, nor the bulletin's seven.
A winter is named for its January, and classed by the December-to-February mean of the `enso`
driver. Without that driver, the paper's events are used.

- `regimes.nc`: The six patterns, and each one's correlation with an idealised pattern of its name.
- `interannual.csv`: Frequency and persistence under hard and sequential assignment.
- `winters.csv`, `enso.csv`: Frequencies by winter, and by ENSO class.
- `detection.csv`: Probability of detection and false alarm *ratio* over 50 subsets of 10 members;
  needs 11 members.
- `regressions.csv`: Observed frequency on ENSO and on the model's, with Bayes factors.

The model's days are leads 15 to 46 of runs started throughout the winter. The paper's come from one
seasonal start on 1 November, so its regressions test a much longer forecast than ours.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.studies.interannual import (
    LEADS,
    SUBSET_MEMBERS,
    WinterEnsemble,
    enso_classes,
    paper_classes,
    regress,
    subset_detection,
    winter_enso,
    winter_means,
)
from postproc.studies.winter_regimes import MIN_WINTERS, NAMES, WinterRegimes, assign, whole_winters
from tasks.archive.decoding import join, take
from tasks.archive.loading import load_heights
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.reports.studies.archive import study_inputs
from tasks.reports.studies.choices import Season
from tasks.reports.studies.runs import WantedDelivery, daily_fields, study_runs, wanted_deliveries

OBSERVED, UPDATED = "observed", "model with ensemble update"
# An index above this is a temperature, not an anomaly.
LARGEST_ANOMALY = 10


@dataclass(eq=False)
class Interannual:
    """What the study has found. `gaps` says what it could not do, and why."""

    regimes: WinterRegimes
    probability: xr.DataArray
    frequencies: dict[str, pd.DataFrame]  # by source; winter, regime
    enso: pd.Series | None
    classes: pd.Series
    wanted: list[WantedDelivery]
    detection: pd.DataFrame = field(default_factory=pd.DataFrame)
    members: int = 0
    gaps: list[str] = field(default_factory=list)


def observed_winters(
    settings: Settings, store: Objects, el_nino: float, la_nina: float
) -> Interannual:
    inputs = study_inputs(settings, store)
    heights = whole_winters(load_heights(store, inputs.days[-1]))
    regimes = WinterRegimes.fit(heights.dropna("day").values)
    probability = assign(regimes.distances(regimes.reduce(heights.values)), as_days(heights["day"]))
    observed = winter_means(probability.sel(assignment="sequential", drop=True))
    enso, gaps = winter_enso(inputs.drivers["enso"]) if "enso" in inputs.drivers else None, []
    if enso is not None and len(enso.index.intersection(observed.index)) >= MIN_WINTERS:
        enso = enso - enso.mean() if enso.mean() > LARGEST_ANOMALY else enso
        classes = enso_classes(enso, el_nino, la_nina)
    else:
        enso, classes = None, pd.Series() if settings.simulated else paper_classes()
        gaps.append(
            f"The archive has no `enso` driver for {MIN_WINTERS} winters or more, so there is no "
            "regression on ENSO. For real data, the events are the paper's (1982 to 2017)."
        )
    runs = study_runs(inputs, Season.WINTER)
    wanted = wanted_deliveries(settings, store, runs) if runs else []
    return Interannual(regimes, probability, {OBSERVED: observed}, enso, classes, wanted, gaps=gaps)


def reduced_delivery(settings: Settings, item: tuple[WantedDelivery, WinterRegimes]) -> Arrays:
    return daily_fields(settings, item[0], item[1].reduce)


def add_model(found: Interannual, deliveries: list[Arrays]) -> Interannual:
    """Add the ensemble's winter frequencies, and what its 10-member subsets detect."""
    ensemble = _ensemble(found, deliveries) if deliveries else None
    model = ensemble.frequencies(update=False) if ensemble else pd.DataFrame()
    winters = len(model.index.intersection(found.frequencies[OBSERVED].index))
    if ensemble is None or winters < MIN_WINTERS:
        found.gaps.append(
            f"Too few cases for the model's part: the archive has ensembles for {winters} whole "
            f"winters, and {MIN_WINTERS} are needed. Detection and the regressions on the "
            "model are left out."
        )
        return found
    found.members = ensemble.evidence.shape[1]
    found.frequencies |= {"model": model, UPDATED: ensemble.frequencies(update=True)}
    if found.members > SUBSET_MEMBERS:
        found.detection = subset_detection(ensemble.subsets(), found.classes)
    if found.detection.empty:
        found.gaps.append(
            f"Detection is left out: it needs more than {SUBSET_MEMBERS} members (there are "
            f"{found.members}) and an ENSO event in the model's winters. --el-nino and --la-nina "
            "set the limits for an event."
        )
    return found


def regressions(found: Interannual) -> pd.DataFrame:
    """Each regime's observed winter frequency, regressed on ENSO and on the model's."""
    observed, parts = found.frequencies[OBSERVED], []
    fits = []
    if found.enso is not None:
        fits += [("ENSO", name, found.enso.to_frame("ENSO")) for name in NAMES]
    for source, model in found.frequencies.items():
        if source != OBSERVED:
            fits += [(source, name, model[[name]]) for name in NAMES]
            fits.append((source, "NAO-", model[["NAO+", "SB-"]]))
    for source, name, predictors in fits:
        rows = regress(observed[name], predictors)
        rows.insert(0, "regression", f"{name} on {' and '.join(predictors.columns)}")
        rows.insert(0, "source", source)
        parts.append(rows)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _ensemble(found: Interannual, deliveries: list[Arrays]) -> WinterEnsemble:
    fields = join(deliveries)
    fields = take(fields, np.isin(fields["lead"], LEADS))
    _, member, counts = np.unique(fields["member"], return_inverse=True, return_counts=True)
    starts = found.wanted[0].starts
    reduced = np.full((len(starts), len(counts), len(LEADS), len(NAMES) + 1), np.nan)
    reduced[fields["row"], member, fields["lead"] - LEADS[0]] = fields["values"]
    return WinterEnsemble.fit(found.regimes, reduced[:, counts >= 0.9 * counts.max()], starts)
