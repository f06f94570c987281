"""Text in a table that a spreadsheet may open."""


def spreadsheet_text(words: str | None) -> str:
    """A person's words as a cell, which a spreadsheet must not take for a formula."""
    words = words or ""
    return f"'{words}" if words.startswith(("=", "+", "-", "@", "\t", "\r")) else words
