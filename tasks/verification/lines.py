"""Tables that grow by hundreds of rows with each bulletin, so are kept as lines and never parsed.

Each line begins with its start, since no name, unit or reason for withdrawal may hold a line break.
"""

from collections.abc import Sequence
from datetime import date

DATE_LENGTH = len("2010-01-04")


def merged_lines(columns: Sequence[str], table: bytes | None, lines: dict[date, bytes]) -> bytes:
    """The table with these starts' lines in place of any that they had, oldest start first."""
    starts = {str(start).encode() for start in lines}
    old = (table or b"").splitlines(keepends=True)[1:]
    rows = [line for line in old if line[:DATE_LENGTH] not in starts]
    rows += b"".join(lines.values()).splitlines(keepends=True)
    header = f"{','.join(columns)}\n".encode()
    return header + b"".join(sorted(rows, key=lambda line: line[:DATE_LENGTH]))
