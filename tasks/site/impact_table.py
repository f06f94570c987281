"""`impacts.csv`: every bulletin's impact forecasts, with their outcomes.

It grows by hundreds of rows with each bulletin, so it is kept as lines and never parsed. Each line
begins with its start, since no name, unit or reason for withdrawal may hold a line break.
"""

import csv
import io
from datetime import date

from tasks.base.settings.schedule import ScheduleSettings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impact_schema import Impact, ImpactPeriod, Outcome
from tasks.bulletin.impacts.parts import COLUMNS, table_row
from tasks.site.issues import Issue
from tasks.site.tables import cell

ALL_COLUMNS = (*COLUMNS, "unit", "kind", "issued_at", "revised_at", "withdrawn")
DATE_LENGTH = len("2010-01-04")


def impact_lines(issue: Issue, schedule: ScheduleSettings) -> bytes:
    """One bulletin's rows. A replay is known at the time when it would have been issued."""
    bulletin, text = issue.bulletin, io.StringIO()
    known_at = bulletin.known_at or schedule.issue_time(bulletin.start)
    withdrawn = spreadsheet_text(issue.listing.withdrawn)
    about = {"kind": bulletin.kind, "issued_at": bulletin.issued_at, "withdrawn": withdrawn}
    if bulletin.kind == "live":
        known_at = bulletin.issued_at
    writer = csv.writer(text, lineterminator="\n")
    for forecast, outcome in _with_outcomes(issue):
        row = table_row(bulletin.start, known_at, forecast, outcome.mean if outcome else None)
        row |= about | {"revised_at": outcome.revised_at if outcome else None}
        row["unit"] = spreadsheet_text(forecast.unit)
        writer.writerow(cell(row.get(name)) for name in ALL_COLUMNS)
    return text.getvalue().encode()


def merged(table: bytes | None, lines: dict[date, bytes]) -> bytes:
    """The table with these starts' lines in place of any that they had, oldest start first."""
    starts = {str(start).encode() for start in lines}
    old = (table or b"").splitlines(keepends=True)[1:]
    rows = [line for line in old if line[:DATE_LENGTH] not in starts]
    rows += b"".join(lines.values()).splitlines(keepends=True)
    header = f"{','.join(ALL_COLUMNS)}\n".encode()
    return header + b"".join(sorted(rows, key=lambda line: line[:DATE_LENGTH]))


def _with_outcomes(issue: Issue) -> list[tuple[Impact | ImpactPeriod, Outcome | None]]:
    """Bulletins of version 0.1 have week 3 alone, in `impacts`."""
    bulletin, verification = issue.bulletin, issue.verification
    if not bulletin.impact_periods:
        return [(impact, issue.outcomes.get(impact.name)) for impact in bulletin.impacts]
    outcomes = (
        {(o.series, o.period): o for o in verification.impact_periods} if verification else {}
    )
    return [(p, outcomes.get((p.series, p.period))) for p in bulletin.impact_periods]
