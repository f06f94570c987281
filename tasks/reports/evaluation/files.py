"""The files of an evaluation."""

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
