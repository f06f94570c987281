"""`impact_scores.csv`: the impact forecasts beside each of their sources alone.

The regime paths are a fold's held-out ones. Each series and model is fitted on its past alone, as
for a bulletin.
"""

from collections.abc import Iterable, Iterator
from datetime import date

import numpy as np
import pandas as pd

from postproc.calendar import winter_year
from postproc.cases.inputs import Inputs
from postproc.impacts.periods import period_means
from postproc.impacts.sources import sources_alone
from postproc.impacts.terciles import tercile
from postproc.model.training import Training
from postproc.trajectories.paths import Trajectories
from postproc.verification.bootstrap import skill_with_interval
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impact_schema import ImpactPeriod, ImpactPeriodOutcome
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.parts import TERCILES
from tasks.bulletin.views.impacts import ImpactPeriods
from tasks.bulletin.views.view import Paths
from tasks.releases.out_of_fold import label_out_of_fold, out_of_fold_arrays
from tasks.verification.table import target_rows

LABELS = ["series", "period", "method"]
CASE_COLUMNS = ["start", *LABELS, "error", "reference", "inside"]
SCORES = ["cases", "rps", "rps_climatology", "skill", "skill_low", "skill_high", "inside_90"]


def fold_cases(
    hindcast: ImpactHindcast,
    inputs: Inputs,
    training: Training,
    starts: Iterable[tuple[date, Trajectories]],
) -> pd.DataFrame:
    """The `impact_cases` of starts that a fold's training left out."""
    out_of_fold = label_out_of_fold(out_of_fold_arrays(training))
    regimes = RegimeHistory(inputs, training.model.basis.delays, out_of_fold)
    return impact_cases(hindcast, regimes, starts)


def impact_cases(
    hindcast: ImpactHindcast,
    regimes: RegimeHistory,
    starts: Iterable[tuple[date, Trajectories]],
) -> pd.DataFrame:
    """A row for each start, series, period and method that has an outcome."""
    rows: list[tuple] = []
    for start, trajectories in starts:
        forecasts, observed = (
            hindcast.forecast(start, regimes, trajectories),
            hindcast.observed(start),
        )
        for name, paths in forecasts.paths.items():
            methods = {"forecast": paths.forecast}
            methods |= sources_alone(paths, trajectories, forecasts.signals[name])
            for period in forecasts.periods:
                # A calendar week is a forecast week again, at another lead.
                if period.series == name and period.kind != "week":
                    rows += _cases(Paths(start, series=observed), period, methods)
    return pd.DataFrame(rows, columns=CASE_COLUMNS)


def impact_scores(cases: pd.DataFrame) -> pd.DataFrame:
    """The ranked probability score, its skill with a 90% interval, and the 90% range's coverage."""
    rows = []
    for (series, period, method), part in cases.groupby(LABELS):
        errors, reference = part["error"].to_numpy(float), part["reference"].to_numpy(float)
        skill = skill_with_interval(errors, reference, winter_year(part["start"].to_numpy(str)))
        scores = len(part), errors.mean(), reference.mean(), *skill, part["inside"].mean()
        rows.append((spreadsheet_text(str(series)), period, method, *scores))
    return pd.DataFrame(rows, columns=[*LABELS, *SCORES])


def _cases(
    observed: Paths, period: ImpactPeriod, methods: dict[str, np.ndarray]
) -> Iterator[tuple]:
    """Every method is scored on the thirds that the forecast published."""
    view, start = ImpactPeriods(), observed.start
    outcome = view.measure(observed, period)
    if np.isnan(outcome["mean"]):
        return
    (row,) = target_rows(view, start, period, ImpactPeriodOutcome.model_construct(**outcome))
    label = period.period if period.kind == "forecast_week" else period.kind
    limits = np.array([period.lower_limit, period.upper_limit])
    has_day = np.isfinite(methods["forecast"][0])
    for method, values in methods.items():
        means = period_means(values, view.leads(start, period), has_day, least_share=1)
        if len(means := means[np.isfinite(means)]):
            chances = np.bincount(tercile(means, limits), minlength=len(TERCILES)) / len(means)
            error = row.score(dict(zip(TERCILES, chances, strict=True)))
            low, high = np.quantile(means, [0.05, 0.95])
            inside = low <= outcome["mean"] <= high
            yield start, period.series, label, method, error, row.score(row.reference), inside
