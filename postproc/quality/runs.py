"""Tests of an ensemble's run: that its members move and differ."""

import numpy as np

from postproc.quality.flags import Check, Flag

# In metres. Two packings of one field differ by less, and two days or members by tens of metres.
SAME_HEIGHT = 0.1
STILL_DAYS = 7
REMEDY = "Check how its file was made and dated, and deliver the right run."


def describe_run(flag: Flag, model: str) -> str:
    """A sentence that says what is wrong with a flagged run."""
    verdict = "has fewer members than it seems" if flag.check is Check.MEMBERS else "is refused"
    return f"The {model} run dated {flag.days[0]} {verdict}: {flag.cause}."


def member_flags(start: np.datetime64, heights: np.ndarray) -> tuple[np.ndarray, list[Flag]]:
    """Which members to keep, and why not the others. If most stand still, none is kept.

    Args:
        heights: By member and lead, some numbers in metres that sum a field up; NaN if it lacks.
    """
    days, delivered = np.array([start]), np.isfinite(heights).any(axis=(1, 2))
    still = _stands_still(heights)
    if 2 * still.sum() > delivered.sum():
        cause = "its fields stay the same from day to day"
        return np.zeros(len(heights), dtype=bool), [Flag(Check.FLAT_LINE, days, cause, REMEDY)]
    kept = ~(still | (delivered & _is_copy(heights)))
    if kept.all():
        return kept, []
    left = (kept & delivered).sum()
    cause = f"{(~kept).sum()} of its {delivered.sum()} members only repeat another or stand still"
    cause += (
        f", so it counts as {left}" if left > 1 else ", so it counts as one member, too few to use"
    )
    return kept, [Flag(Check.MEMBERS, days, cause, REMEDY)]


def _stands_still(heights: np.ndarray) -> np.ndarray:
    """For each member, whether it stays the same for STILL_DAYS, over whichever leads it has."""
    still = np.zeros(len(heights), dtype=bool)
    for member, fields in enumerate(heights):
        leads = np.flatnonzero(np.isfinite(fields[:, 0]))
        moves = np.abs(np.diff(fields[leads], axis=0)).max(axis=1) >= SAME_HEIGHT
        if not moves.all():
            rests = np.split(leads, 1 + np.flatnonzero(moves))
            still[member] = max(map(np.ptp, rests)) >= STILL_DAYS
    return still


def _is_copy(heights: np.ndarray) -> np.ndarray:
    """For each member, whether a fuller or earlier one has the same fields wherever both have any.

    Members may well begin alike, so sharing lead 0 alone is not enough.
    """
    has = np.isfinite(heights[..., 0])
    is_copy = np.zeros(len(heights), dtype=bool)
    distinct: list[int] = []
    for member in np.argsort(-has.sum(axis=1), kind="stable"):
        differs = (np.abs(heights[distinct] - heights[member]) >= SAME_HEIGHT).any(axis=(1, 2))
        shared = has[distinct] & has[member]
        is_copy[member] = (shared[:, 1:].any(axis=1) & ~differs).any()
        if not is_copy[member]:
            distinct.append(member)
    return is_copy
