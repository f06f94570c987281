"""The CSV files: a row for each thing forecast, and a column for each method.

Cells are kept as text, so that a row read back and written again is the same row.
"""

import io
from collections.abc import Iterator
from datetime import datetime

import pandas as pd

from postproc.names import HEADLINE, QUANTITIES
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.parts import DECIMALS
from tasks.bulletin.schema import Bulletin
from tasks.site.issues import Issue

FORECAST_COLUMNS = (
    *("start", "issued_at", "kind", "release", "index_definition", "degraded"),
    *("week", "first_day", "last_day", "quantity", "regime"),
    *("series", "tercile", "unit", "lower_limit", "upper_limit", "forecast"),
)
OUTCOME_COLUMNS = (
    "observed",
    "observed_mean",
    "verified_at",
    "preliminary",
    "withdrawn",
    "revised_at",
)
# These two are always there. The other methods follow by name.
REFERENCES = ("climatology", "ensemble")
IMPACT = "tercile"

Row = dict[str, object]


def bulletin_csv(bulletin: Bulletin) -> bytes:
    return encode(_table(list(_forecast_rows(bulletin)), FORECAST_COLUMNS))


def history_rows(issue: Issue) -> pd.DataFrame:
    verified, withdrawn = issue.verified, spreadsheet_text(issue.listing.withdrawn)
    outcomes = {spreadsheet_text(name): outcome for name, outcome in issue.outcomes.items()}
    rows = list(_forecast_rows(issue.bulletin))
    for row in rows:
        row["withdrawn"] = withdrawn
        if row["quantity"] == IMPACT:
            if outcome := outcomes.get(str(row["series"])):
                row["observed"] = float(outcome.tercile == row["tercile"])
                row["observed_mean"] = outcome.mean
                row["verified_at"], row["preliminary"] = outcome.verified_at, False
                row["revised_at"] = outcome.revised_at
        elif week := verified.get(int(str(row["week"]))):
            row["observed"] = getattr(week.observed, str(row["quantity"]))[row["regime"]]
            row["verified_at"], row["preliminary"] = week.verified_at, week.preliminary
            row["revised_at"] = week.revised_at
    return _table(rows, FORECAST_COLUMNS + OUTCOME_COLUMNS)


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


def _forecast_rows(bulletin: Bulletin) -> Iterator[Row]:
    about: Row = {
        "start": bulletin.start,
        "issued_at": bulletin.issued_at,
        "kind": bulletin.kind,
        "release": bulletin.provenance.release,
        "index_definition": bulletin.provenance.index_definition,
        "degraded": bool(bulletin.degraded),
    }
    days = {"week", "first_day", "last_day"}
    for week in bulletin.weeks:
        valid = about | week.model_dump(include=days)
        for quantity in QUANTITIES:
            by_method = {
                name: getattr(activity, quantity) for name, activity in week.methods.items()
            }
            for regime, forecast in by_method.pop(HEADLINE).items():
                event = {"quantity": quantity, "regime": regime, "forecast": forecast}
                yield valid | event | {name: values[regime] for name, values in by_method.items()}
    for impact in bulletin.impacts:
        series = about | impact.model_dump(include={*days, "lower_limit", "upper_limit"})
        series |= {
            "quantity": IMPACT,
            "series": spreadsheet_text(impact.name),
            "unit": spreadsheet_text(impact.unit),
        }
        for tercile, chance in impact.probability.items():
            third = round(1 / 3, DECIMALS)
            yield series | {"tercile": tercile, "forecast": chance, "climatology": third}


def _table(rows: list[Row], columns: tuple[str, ...]) -> pd.DataFrame:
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
