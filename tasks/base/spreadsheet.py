"""Text in a table that a spreadsheet may open."""

import re

# Words that already look guarded get a mark too, so that a reader can always take one off.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def spreadsheet_text(words: str | None) -> str:
    """A person's words as a cell, which a spreadsheet must not take for a formula."""
    words = words or ""
    return f"'{words}" if FORMULA.match(words) else words
