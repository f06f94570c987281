"""`impacts.csv`: every bulletin's impact forecasts, with their outcomes.

It grows by hundreds of rows with each bulletin, so it is kept as lines and never parsed. Each line
begins with its start, since no name, unit or reason for withdrawal may hold a line break.
"""

import csv
import io
from datetime import date

from tasks.base.settings.schedule import ScheduleSettings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impacts.parts import COLUMNS, table_row
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.impacts import ImpactPeriods
from tasks.verification.history import cell
from tasks.verification.table import outcome_rows

ALL_COLUMNS = (*COLUMNS, "unit", "kind", "issued_at", "revised_at", "withdrawn")
DATE_LENGTH = len("2010-01-04")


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


def merged(table: bytes | None, lines: dict[date, bytes]) -> bytes:
    """The table with these starts' lines in place of any that they had, oldest start first."""
    starts = {str(start).encode() for start in lines}
    header = f"{','.join(ALL_COLUMNS)}\n".encode()
    # Lines under other columns are those of another version, whose every start is drawn again.
    old = table.splitlines(keepends=True)[1:] if table and table.startswith(header) else []
    rows = [line for line in old if line[:DATE_LENGTH] not in starts]
    rows += b"".join(lines.values()).splitlines(keepends=True)
    return header + b"".join(sorted(rows, key=lambda line: line[:DATE_LENGTH]))
