"""`history.csv` and `bulletin.csv`: a row for each thing forecast, and a column for each method.

Cells are kept as text, so that a row read back and written again is the same row.
"""

import io
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

import pandas as pd

from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.impacts import Impacts
from tasks.bulletin.views.weeks import Weeks
from tasks.verification.table import Row, outcome_rows

FORECAST_COLUMNS = (
    *("start", "issued_at", "kind", "release", "index_definition", "degraded"),
    *("week", "first_day", "last_day", "quantity", "regime"),
    *("series", "tercile", "unit", "lower_limit", "upper_limit", "forecast"),
)
OUTCOME_COLUMNS = (
    *("observed", "observed_mean", "verified_at", "preliminary", "withdrawn", "revised_at"),
)
STAMPS = ("verified_at", "preliminary", "revised_at")
# These two are always there. The other methods follow by name.
REFERENCES = ("climatology", "ensemble")

Cells = dict[str, object]


def bulletin_csv(bulletin: Bulletin) -> bytes:
    return encode(_table(list(_lines(bulletin, None)), FORECAST_COLUMNS))


def history_rows(
    bulletin: Bulletin, verification: Verification | None, withdrawn: str | None
) -> pd.DataFrame:
    notice = {"withdrawn": spreadsheet_text(withdrawn)}
    lines = [cells | notice for cells in _lines(bulletin, verification)]
    return _table(lines, FORECAST_COLUMNS + OUTCOME_COLUMNS)


def read_history(content: bytes | None) -> pd.DataFrame:
    if content is None:
        return _table([], FORECAST_COLUMNS + OUTCOME_COLUMNS)
    return pd.read_csv(io.BytesIO(content), dtype=object, na_filter=False)


def merged(history: pd.DataFrame, starts: list[pd.DataFrame]) -> pd.DataFrame:
    """The history with these starts' rows in place of any that they had, oldest start first."""
    kept = history[~history["start"].isin([rows["start"].iloc[0] for rows in starts])]
    table = pd.concat([kept, *starts]).sort_values("start", kind="stable", ignore_index=True)
    return _ordered(table, FORECAST_COLUMNS + OUTCOME_COLUMNS)


def encode(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def _lines(bulletin: Bulletin, verification: Verification | None) -> Iterator[Cells]:
    about: Cells = {
        "start": bulletin.start,
        "issued_at": bulletin.issued_at,
        "kind": bulletin.kind,
        "release": bulletin.provenance.release,
        "index_definition": bulletin.provenance.index_definition,
        "degraded": bool(bulletin.degraded),
    }
    for view, column in ((Weeks(), "regime"), (Impacts(), "tercile")):
        rows = outcome_rows(view, bulletin, verification)
        for _, group in groupby(rows, lambda row: (row.target, row.quantity)):
            by_method = {row.method: row for row in group}
            row = by_method.pop(view.headline)
            numbers: dict[str, Any] = {method: own.forecast for method, own in by_method.items()}
            numbers |= {"forecast": row.forecast, "climatology": row.reference}
            numbers |= {"observed": row.observed} if row.outcome else {}
            shared = about | _target_cells(row)
            for label in numbers["forecast"]:
                yield shared | {column: label} | {name: v[label] for name, v in numbers.items()}


def _target_cells(row: Row) -> Cells:
    target, outcome = vars(row.target), vars(row.outcome) if row.outcome else {}
    cells = {name: target[name] for name in FORECAST_COLUMNS if name in target}
    cells |= {name: outcome[name] for name in STAMPS if outcome}
    if "name" in target:
        cells["series"], cells["unit"] = map(spreadsheet_text, (target["name"], target["unit"]))
    if "mean" in outcome:
        cells["observed_mean"] = outcome["mean"]
    return cells | {"quantity": row.quantity}


def _table(rows: list[Cells], columns: tuple[str, ...]) -> pd.DataFrame:
    cells = [{name: cell(value) for name, value in row.items()} for row in rows]
    return _ordered(pd.DataFrame(cells, dtype=object), columns)


def _ordered(table: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    names = [*columns, *REFERENCES, *sorted(set(table) - {*columns, *REFERENCES})]
    cells = table.reindex(columns=names).to_numpy(object, na_value="")
    return pd.DataFrame(cells, columns=names, dtype=object)


def cell(value: object) -> str:
    """A value as a table has it. None is an empty cell."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else str(value)
