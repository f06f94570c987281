"""Tests of one model's runs of a series, in any unit. Each run is judged by the earlier ones."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

# Fewer values than this may be equal by chance.
LEAST_VALUES = 7
# From then on the earlier runs have seen every season.
YEAR = np.timedelta64(330, "D")
# In spans of the earlier values: how far beyond them a run may lie, and a single value.
RUN_REACH, VALUE_REACH = 4, 10
# A run whose values span less than this share of any earlier run's is in a larger unit.
LEAST_SPAN = 0.01

FAR = "the values lie far from the earlier runs', as in another unit, and are left out"
REPEATED = "the values only repeat the run before, and are left out"
CONSTANT = "the values never change, and are left out"
WILD = "some members have impossible values, and are left out"
COPIES = "some members only repeat another, and are left out"


@dataclass
class _Past:
    """What the sound runs so far have shown."""

    low: float = np.inf
    high: float = -np.inf
    least_span: float = np.inf  # of one run
    has_year: bool = False

    def add(self, values: np.ndarray) -> None:
        low, high = float(values.min()), float(values.max())
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.least_span = min(self.least_span, high - low)


def screen_runs(starts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The values with NaN for what is left out, and by cause the starts of the runs that failed.

    Args:
        starts: Rising. They keep their hour, which decides when a run is due.
        values: By start, member and lead; NaN where absent. Every run has a value.
    """
    sound, failed, past = values.copy(), defaultdict(list), _Past()
    for row, (start, run) in enumerate(zip(starts, sound, strict=True)):
        past.has_year = start - starts[0] >= YEAR and past.high > past.low
        if refusal := _refusal(run, values[row - 1] if row else None, past):
            run[:] = np.nan
            failed[refusal].append(start)
            continue
        for cause, members in ((WILD, _wild(run, past)), (COPIES, _copies(run))):
            if members.any():
                run[members] = np.nan
                failed[cause].append(start)
        if len(kept := run[np.isfinite(run)]):
            past.add(kept)
    return sound, {cause: np.array(found) for cause, found in failed.items()}


def _refusal(run: np.ndarray, before: np.ndarray | None, past: _Past) -> str | None:
    """Why a whole run is left out, if it is."""
    if len(given := np.sort(run[np.isfinite(run)])) < LEAST_VALUES:
        return None
    low, span = given[0], given[-1] - given[0]
    if span == 0:
        # Rain and degree days rest at their bound.
        at_bound = low in (past.low, past.high) or (low == 0 and past.low == np.inf)
        return None if at_bound else CONSTANT
    if before is not None and run.tobytes() == before.tobytes():
        return REPEATED
    if past.high <= past.low:
        return None
    first, middle, third = given[[len(given) * quarters // 4 for quarters in (1, 2, 3)]]
    # Before every season has been seen, the run's own spread shows what is usual, too.
    usual = (
        past.high - past.low if past.has_year else max(past.high - past.low, 3 * (third - first))
    )
    is_far = max(past.low - middle, middle - past.high) > RUN_REACH * usual
    has_shrunk = past.has_year and low != 0 and span < LEAST_SPAN * past.least_span
    return FAR if is_far or has_shrunk else None


def _wild(run: np.ndarray, past: _Past) -> np.ndarray:
    """For each member, whether it has a value that no weather explains."""
    if not past.has_year:
        return np.zeros(len(run), dtype=bool)
    reach = VALUE_REACH * (past.high - past.low)
    return np.asarray(((run < past.low - reach) | (run > past.high + reach)).any(axis=1))


def _copies(run: np.ndarray) -> np.ndarray:
    """For each member, whether an earlier one has the same values, and these vary."""
    first = {member.tobytes(): number for number, member in reversed(list(enumerate(run)))}
    if len(first) == len(run):
        return np.zeros(len(run), dtype=bool)
    is_copy = np.ones(len(run), dtype=bool)
    is_copy[list(first.values())] = False
    return is_copy & ((np.abs(np.diff(run, axis=1)) > 0).sum(axis=1) >= LEAST_VALUES - 1)
