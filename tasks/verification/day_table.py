"""`days/YEAR.csv`: each day's chance that a regime is active, with its outcome."""

import csv
import io

from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.days import Days
from tasks.verification.history import cell

COLUMNS = (
    *("start", "kind", "lead", "day", "regime", "forecast", "climatology"),
    *("observed", "preliminary", "withdrawn"),
)


def day_lines(
    bulletin: Bulletin, verification: Verification | None, withdrawn: str | None
) -> bytes:
    """One bulletin's rows."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    outcomes, withdrawn = Days().entries(verification), spreadsheet_text(withdrawn)
    for day in bulletin.days:
        about = bulletin.start, bulletin.kind, (day.day - bulletin.start).days, day.day
        outcome = outcomes.get(day.day)
        for regime, forecast in day.active.items():
            seen = (round(outcome.active[regime]), outcome.preliminary) if outcome else (None, None)
            row = *about, regime, forecast, day.climatology.active[regime], *seen, withdrawn
            writer.writerow(map(cell, row))
    return text.getvalue().encode()
