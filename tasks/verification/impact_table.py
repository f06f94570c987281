"""`impacts.csv`: every bulletin's impact forecasts, with their outcomes."""

import csv
import io

from tasks.base.settings.schedule import ScheduleSettings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impacts.parts import COLUMNS, table_row
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.impacts import ImpactPeriods
from tasks.verification.history import cell
from tasks.verification.table import outcome_rows

ALL_COLUMNS = (*COLUMNS, "unit", "kind", "issued_at", "revised_at", "withdrawn")


def impact_lines(
    bulletin: Bulletin,
    verification: Verification | None,
    withdrawn: str | None,
    schedule: ScheduleSettings,
) -> bytes:
    """One bulletin's rows. A replay is known at the time when it would have been issued."""
    text = io.StringIO()
    known_at = bulletin.known_at or schedule.issue_time(bulletin.start)
    withdrawn = spreadsheet_text(withdrawn)
    about = {"kind": bulletin.kind, "issued_at": bulletin.issued_at, "withdrawn": withdrawn}
    if bulletin.kind == "live":
        known_at = bulletin.issued_at
    writer = csv.writer(text, lineterminator="\n")
    for row in outcome_rows(ImpactPeriods(), bulletin, verification):
        cells = table_row(row.start, known_at, row.target, row.outcome and row.outcome.mean)
        cells |= about | {"revised_at": row.outcome and row.outcome.revised_at}
        cells["unit"] = spreadsheet_text(row.target.unit)
        writer.writerow(cell(cells.get(name)) for name in ALL_COLUMNS)
    return text.getvalue().encode()
