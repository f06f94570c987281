"""What a test of quality finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np


class Check(StrEnum):
    """The kinds of test, named as in IOOS's QARTOD where it has them."""

    RANGE = "range"
    FLAT_LINE = "flat line"
    STEP = "step"
    ANALYSIS = "agreement with the analysis"
    MEMBERS = "distinct members"


@dataclass(frozen=True, eq=False)
class Flag:
    """Days of one input that failed one test. For an ensemble, the days are its runs' starts.

    Attributes:
        days: Ascending and never empty, as `datetime64[D]`.
        cause: What is wrong, as a clause for readers: "the values lie far outside the record".
        remedy: What the operator can do about it, as a sentence.
    """

    check: Check
    days: np.ndarray
    cause: str
    remedy: str

    def describe(self, subject: str) -> str:
        """A sentence that says what is left out and why. `subject` begins it: "The analysis"."""
        first, last = self.days[0], self.days[-1]
        when = f"on {first}" if first == last else f"on {len(self.days)} days, {first} to {last}"
        return f"{subject} is left out {when}: {self.cause}."


def flag_days(check: Check, days: np.ndarray, cause: str, remedy: str) -> list[Flag]:
    """The flag of the days that failed a test, or none if no day did."""
    return [Flag(check, np.asarray(days, "datetime64[D]"), cause, remedy)] if len(days) else []


def is_flagged(days: np.ndarray, flags: Iterable[Flag]) -> np.ndarray:
    """For each of `days`, whether one of the flags names it."""
    flagged = [day for flag in flags for day in flag.days]
    return np.isin(np.asarray(days, "datetime64[D]"), np.array(flagged, "datetime64[D]"))


def limited_to(flags: Iterable[Flag], wanted: Callable[[np.ndarray], np.ndarray]) -> list[Flag]:
    """The flags with only those of their days that `wanted` marks. One with none is dropped."""
    limited = (replace(flag, days=flag.days[wanted(flag.days)]) for flag in flags)
    return [flag for flag in limited if len(flag.days)]
