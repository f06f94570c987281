"""Cross-validation folds that keep a start's neighbours, which share its weather, on its side."""

from collections.abc import Iterator

import numpy as np

from postproc.calendar import DAY, as_days, winter_year

# Week 4 and its low-pass reach 38 days on, and a start's last analysis is 4 days old.
GAP = 43 * DAY


def year_fold(years: np.ndarray, folds: int) -> np.ndarray:
    """Deal whole years out in turn, so that an input with a short record is in every fold."""
    return np.unique(years, return_inverse=True)[1] % folds


def year_splits(starts: np.ndarray, folds: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test masks over sorted starts: whole years, with a gap between the two."""
    starts = as_days(starts)
    fold = year_fold(winter_year(starts), folds)
    for number in np.unique(fold):
        test = fold == number
        held_out = starts[test]
        near = np.searchsorted(held_out, starts + GAP, "right") > np.searchsorted(
            held_out, starts - GAP
        )
        yield ~near, test


def consecutive_fold(count: int, folds: int) -> np.ndarray:
    """The paper's folds: equal runs of starts, cut wherever they fall, with no gap."""
    return np.arange(count) * folds // count
