"""The files of an evaluation.

- `report.html`: plots and the main tables.
- `scores.csv`: MSE or Brier score, and skill against climatology and the raw ensemble, by method,
  week, season, quantity and regime.
- `ranking.csv`: each method's skill less the best method's, on the starts that both have, with its
  paired interval.
- `contingency.csv`: the probabilistic and the traditional table, with hit rate, false alarm rate,
  Peirce score, precision and F1.
- `reliability.csv`, `accuracy.csv`: reliability bins with the Brier score's parts; how often the
  likeliest regime dominated.
- `weights.csv`, `predictors.csv`: each fold's weights, and the predictors that its networks chose.
- `day_scores.csv`, `day_reliability.csv`, `skill_horizon.csv`: the daily views' Brier skill by lead
  day, their reliability by week, and the skill horizon.
- `period_scores.csv`, `spell_scores.csv`, `spell_reliability.csv`: the skill of calendar periods;
  how often spells were forecast and came.
- `ranks.csv`, `agreement.csv`: the trajectories' rank histograms; their difference from the
  headline, and their skill against it.
- `impact_scores.csv`: with impact series: by `series`, `period` and `method`, the ranked
  probability score, its skill with a 90% interval, and the share `inside_90` of the 90% range.
- `cases.csv`, `forecasts.csv`: each start's inputs and outcomes; every out-of-fold forecast, about
  5 MB a year.

The impacts are scored on the first start of each month, with each series and its models fitted on
their past alone. Beside the `forecast` stand the `regimes` alone, the series' `own_past` alone, and
each model alone: `calibrated_NAME`, and `raw_NAME`, its own members with only their bias, unit and
sign put right. All are scored on the forecast's thirds; a model has fewer `cases` if it lacks runs.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.calendar import SEASONS
from postproc.evaluation.result import HeldOut
from postproc.evaluation.tables import score_tables
from postproc.evaluation.trajectory_tables import trajectory_tables
from postproc.names import QUANTITIES
from tasks.base.outputs import write_csv
from tasks.base.settings import Settings
from tasks.bulletin.hindcast import forecast_rows
from tasks.reports.evaluation.impact_scores import impact_scores
from tasks.reports.evaluation.plan import Plan
from tasks.reports.evaluation.report import headline, write_report
from tasks.reports.evaluation.trajectory_report import horizon_sentence

log = logging.getLogger(__name__)


def write_evaluation(folder: Path, settings: Settings, held_out: HeldOut, plan: Plan) -> str:
    """Write every table and the report, and return the main result in words."""
    protocol = plan.protocol
    log.info("Scoring, and writing the tables")
    tables = score_tables(held_out)
    daily = {} if held_out.views is None else trajectory_tables(held_out.views)
    labels = {"protocol": protocol.value} | ({"data": "simulated"} if settings.simulated else {})
    impacts = {} if held_out.impacts is None else {"impact_scores": impact_scores(held_out.impacts)}
    for name, table in (tables | daily | impacts | {"cases": _case_rows(held_out)}).items():
        table.assign(**labels).to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")

    # Year by year, since the whole has millions of rows.
    years = held_out.table["year"].values
    parts = (
        forecast_rows(held_out.table["forecast"][:, :, rows], held_out.outcomes.isel(start=rows))
        for rows in (years == year for year in np.unique(years))
    )
    write_csv(folder / "forecasts.csv", (part.assign(**labels) for part in parts))
    write_report(folder / "report.html", settings, held_out, tables, daily, protocol, plan.only)
    result = headline(tables, protocol, plan.only, simulated=settings.simulated)
    return f"{result}\n{horizon_sentence(daily)}" if daily else result


def _case_rows(held_out: HeldOut) -> pd.DataFrame:
    """One row a start, with a column for each thing known then and each outcome."""
    table = held_out.table
    columns = {
        "start": table["start"].values,
        "fold": table["fold"].values,
        "year": table["year"].values,
        "season": np.array(SEASONS)[table["season"]],
    }
    known = held_out.cases.drop_vars(["past", "label"])
    observed = {f"observed_{quantity}": held_out.outcomes[quantity] for quantity in QUANTITIES}
    for name, values in (dict(known) | observed).items():
        values = values.transpose("start", ...)
        for place in np.ndindex(values.shape[1:]):
            parts = (values[dim].values[n] for dim, n in zip(values.dims[1:], place, strict=True))
            columns["_".join(map(str, (name, *parts)))] = values.values[:, *place]
    return pd.DataFrame(columns)
