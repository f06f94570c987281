"""The table of cases: a row per start, holding only what was knowable at its issue time."""
