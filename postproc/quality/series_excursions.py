"""The stretches in which a sudden move has taken a series away from its level.

A move is the mean of the days from one day on, less the mean of as many days before it. One that
is far larger than a year's largest begins an excursion, which lasts until the series is back.
Arrays have a row for every day, and NaN where it is missing.

Half of the move must come within three days, and it must lead away from the same days of the last
five years. In a series that is never negative, falls are also measured as factors, from 3 on, or
from 100 for one day. The series is back when it has lost two thirds of its distance from those
years, and stays so. That takes up to a week to show after a jump back, and otherwise as long as it
was away, up to a year.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

# Whole weeks, so that weekdays meet their like.
YEAR, MONTH, WEEK = 364, 28, 7
# By the days that a move is measured over: at how many times a year's largest it is too large.
# A day shows a spike at once. Weeks average out the weather, and show a smaller change of level.
RATIOS = {1: 2.1, WEEK: 2.1, MONTH: 2.4}
# A year is judged against the years before it, and each of the first few against the others.
FIRST_YEARS = 3
# A jump is no climb: half of it is made within so many days.
SUDDEN_DAYS = 3
# A fall to a fraction counts from these factors on. One calm or dark day can bring a large one.
LEAST_FALL, LEAST_FALL_OF_A_DAY = 3, 100


def excursions(daily: np.ndarray, window: int, *, as_ratio: bool) -> Iterator[tuple[int, int]]:
    """The first row of each excursion and the first after it, from moves over `window` days.

    With `as_ratio` it finds falls to a fraction, which are small as differences.
    """
    values = np.log(np.where(daily > 0, daily, np.nan)) if as_ratio else daily.copy()
    moves, overnight = _moves(values, window), _moves(values, 1)
    sudden = _moves(values, min(window, SUDDEN_DAYS))
    if window > 1 and len(daily) > (FIRST_YEARS + 1) * 365:
        # What the seasons and Christmas bring each year is no surprise.
        moves -= np.resize(np.median(by_year(moves, 365), axis=0), len(moves))
    sizes, resume = np.abs(moves), 0
    # A fleet that has doubled moves twice as far, so differences are set against the year's size.
    scales = np.ones(len(daily) // YEAR) if as_ratio else _yearly_sizes(daily)
    for year, start in enumerate(range(0, len(daily), YEAR)):
        limit = _limit(by_year(sizes), scales, year, RATIOS[window])
        if as_ratio:
            limit = max(limit, np.log(LEAST_FALL if window > 1 else LEAST_FALL_OF_A_DAY))
        for row in start + np.flatnonzero(sizes[start : start + YEAR] > limit):
            sign, near = np.sign(moves[row]), slice(row, row + window)
            # It began where the move is largest. The overnight move settles a near tie.
            first = int(row + np.argmax(sign * (moves[near] + overnight[near] / 4)))
            if row < resume or sign * sudden[first] < sizes[first] / 2 or (as_ratio and sign > 0):
                continue
            # A swing from one side of the usual to the other, or back to it, leads nowhere new.
            usual, after = _usual_year(values[:first]), values[first : first + window]
            if np.nanmean(sign * (after - usual[: len(after)])) < 0.75 * limit:
                continue
            end = first + _days_away(daily[first:], daily[:first], window, sign)
            yield first, end
            # It must not raise the limit for later ones.
            resume = end + window
            sizes[max(0, first - window) : resume], values[first:end] = 0, np.nan
            scales = scales if as_ratio else _yearly_sizes(values)


def by_year(values: np.ndarray, length: int = YEAR) -> np.ndarray:
    """A row for each whole year."""
    return values[: len(values) // length * length].reshape(-1, length)


def present(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _moves(values: np.ndarray, window: int) -> np.ndarray:
    """Each row's move. Days that are yet to come count as no change, so that it only grows."""
    rows = np.flatnonzero(np.isfinite(values))
    sums, at = np.r_[0, values[rows].cumsum()], np.arange(window, len(rows))
    before, ends = (sums[at] - sums[at - window]) / window, np.minimum(at + window, len(rows))
    # A series may wander further across a gap.
    stretch = (rows[ends - 1] - rows[at - window]) / (ends - 1 - at + window)
    moves = np.zeros(len(values))
    moves[rows[at]] = (sums[ends] - sums[at] - (ends - at) * before) / window / np.sqrt(stretch)
    return moves


def _yearly_sizes(daily: np.ndarray) -> np.ndarray:
    """Each whole year's mean size. One that is mostly missing, or all zero, takes a neighbour's."""
    years = np.abs(by_year(daily))
    days = np.isfinite(years).sum(axis=1)
    sizes = pd.Series(np.nansum(years, axis=1) / np.maximum(days, 1))
    return sizes.where((days > YEAR / 2) & (sizes > 0)).ffill().bfill().to_numpy()


def _limit(sizes: np.ndarray, scales: np.ndarray, year: int, ratio: float) -> float:
    """The largest move to believe in a year, from the largest of each other year."""
    years = max(year, FIRST_YEARS)
    largest = sizes[:years].max(axis=1) / scales[:years]
    others = np.sort(largest[(np.arange(len(largest)) != year) & (largest > 0)])
    if not len(others):
        return np.inf
    # Neither a year with a fault nor a quiet one decides, and few years leave more room.
    typical = others[2 * (len(others) - 1) // 3]
    return float((ratio + 1 / len(others)) * typical * scales[: max(year, 1)].max())


def _usual_year(past: np.ndarray) -> np.ndarray:
    """The year to be expected next: the median of the last five, at the newest one's level."""
    years = by_year(np.r_[past[::-1], np.full(max(0, YEAR - len(past)), np.nan)])[:5, ::-1]
    newest = present(past)[-YEAR:]
    usual = np.median(np.where(np.isnan(years), np.median(newest), years), axis=0)
    return usual * newest.mean() / usual.mean() if usual.min() > 0 else usual


def _days_away(since: np.ndarray, past: np.ndarray, window: int, sign: float) -> int:
    """For how many of the days since a jump the series has not been back at its usual level."""
    rows = np.flatnonzero(np.isfinite(since))
    values, usual, at = since[rows], _usual_year(past)[rows % YEAR], np.arange(len(rows))
    # A change of unit multiplies a series that is never negative, so logarithms measure it. The
    # floor gives zero one.
    floor = present(past)[-YEAR:].mean() / 100 if np.nanmin(past) >= 0 else 0

    def scaled(amounts: np.ndarray) -> np.ndarray:
        return sign * (np.log(np.maximum(amounts, 0) + floor) if floor else amounts)

    def away(days: np.ndarray | int) -> np.ndarray:
        """How far from usual the mean of so many days from each row on is."""
        ends = np.minimum(at + days, len(rows))
        sums = (np.r_[0, each.cumsum()] for each in (values, usual))
        now, then = (scaled((each[ends] - each[at]) / (ends - at)) for each in sums)
        return now - then

    jump = scaled(values[:window].mean()) - scaled(present(past)[-max(window, WEEK) :].mean())
    # How far off it has been up to each row.
    so_far = np.roll(scaled(values.cumsum() / (at + 1)) - scaled(usual.cumsum() / (at + 1)), 1)
    # It must stay back, or a holiday or a mild week would pass for the return. A jump back needs
    # fewer days of proof than a level that fades, unless they may be dry: alike in any unit.
    days_left = len(rows) - at
    proof = MONTH if floor and np.nanmin(past) == 0 else min(window, WEEK)
    jumps_back = (
        (-np.diff(scaled(values), prepend=np.nan) > 0.7 * jump)
        & (away(np.clip(at, window, MONTH)) < so_far / 3)
        & (days_left >= np.minimum(at, proof))
    )
    stay = np.clip(at, max(window, WEEK), YEAR)
    fades = (np.maximum(away(1), away(stay)) < so_far / 4) & (days_left >= stay)
    back = (jumps_back | fades) & (at > 0)
    return int(rows[back.argmax()]) if back.any() else len(since)
