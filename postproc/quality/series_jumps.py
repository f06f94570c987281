"""Which of a series' excursions are faults: spikes, and changes of level or unit."""

from itertools import product

import numpy as np
import pandas as pd

from postproc.calendar import DAY
from postproc.quality.flags import Check, Flag, flag_days
from postproc.quality.series_excursions import (
    FIRST_YEARS,
    MONTH,
    RATIOS,
    WEEK,
    YEAR,
    by_year,
    excursions,
    present,
)

# After so many days away, a series has changed its level.
LASTING_DAYS = 3
# A tame series' months correlate so well with those of the year before, and its yearly peak lies
# under so many times as far above its median as one day in twenty does.
SEASONAL_CORRELATION, PEAK_RATIO = 0.2, 2.5
# A price may be away for so many days by such a factor: short of the units' 1000 and 10.
TALL_DAYS, TALL_FACTOR = 14, 500
LONG_DAYS, LONG_FACTOR = 42, 7
# A price is in a crisis if its last month's median is so many times that of its record.
CRISIS_RATIO = 1.5
# A shower, or a price's spike of one day, may be so many times the record's third largest value.
RECORD_RATIO = 4
# A series that is zero on this share of its days comes in showers, as rain and degree days do.
SHOWERY_ZEROS = 0.02
CORRECT_OR_BLANK = "Correct those days in the file, or leave them blank."


def jump_flags(days: np.ndarray, values: np.ndarray, *, is_price: bool) -> list[Flag]:
    """The days that a sudden move took away from the series' level, until it came back."""
    if len(days) < YEAR:
        return []
    rows = (days - days[0]) // DAY
    daily = np.full(rows[-1] + 1, np.nan)
    daily[rows] = values
    wrong, step = _faults(daily, is_price=is_price)
    lasting = (rows >= step) & ((rows >= step).sum() >= LASTING_DAYS)
    cause = "it jumps by far more than it otherwise does"
    spikes = flag_days(Check.RANGE, days[wrong[rows] & ~lasting], cause, CORRECT_OR_BLANK)
    day = days[lasting.argmax()]
    cause = (
        f"on {day} it jumped by far more than its past allows and stayed there, as it would in "
        "another unit"
    )
    remedy = (
        f"Correct the file or, if the level really did change, add {day} to the series' `breaks`."
    )
    return spikes + flag_days(Check.STEP, days[lasting], cause, remedy)


def _faults(daily: np.ndarray, *, is_price: bool) -> tuple[np.ndarray, int]:
    """Which rows are wrong, and the row from which all are. That may be the number of rows."""
    showery = not is_price and (present(daily) == 0).mean() > SHOWERY_ZEROS
    like_price = is_price or not _is_tame(daily)
    calm, wrong, step = daily.copy(), np.zeros(len(daily), bool), len(daily)
    for as_ratio, window in product((False, True), RATIOS):
        if as_ratio and (showery or np.nanmin(calm) < 0):
            break
        for first, end in excursions(calm, window, as_ratio=as_ratio):
            if step < len(daily) and first > step - WEEK:
                break  # the same change of level, seen less sharply
            away = present(daily[first:end])
            others = present(np.delete(daily, np.r_[first:end, np.flatnonzero(wrong)]))
            if end < step and _was_a_spell(away, others):
                real = True
            elif showery:
                real = _is_like_record(away, others)
            else:
                real = like_price and _is_price_spike(daily, first, end)
            wrong[first:end] |= not real
            if end >= step and not real:
                step = first
            elif end < len(daily):
                calm[first:end] = np.nan  # so that it hides no smaller one
    return wrong, step


def _is_tame(daily: np.ndarray) -> bool:
    """Whether a series has seasons and no tall peaks, like wind and demand and unlike prices."""
    years = by_year(pd.Series(daily).ffill().to_numpy())
    if len(years) < 2:
        return False
    # Each year has one vote, so that the faults themselves have little say.
    median, high, peak = np.quantile(years, [0.5, 0.95, 1], axis=1)
    peaky = peak - median > PEAK_RATIO * (high - median)
    months = pd.Series(years.reshape(-1, MONTH).mean(axis=1))
    # Less the year around them, or two years that both rise would pass for seasons.
    months -= months.rolling(YEAR // MONTH, center=True, min_periods=1).median()
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(
            np.corrcoef(months.to_numpy().reshape(len(years), -1)).diagonal(1)
        )
    # A few years can agree by chance.
    seasonal = np.median(correlations) > SEASONAL_CORRELATION + 0.5 / len(correlations)
    # Peaks that only came later may be a fault that recurs.
    return bool(seasonal and not (peaky.mean() > 0.5 and peaky[:FIRST_YEARS].any()))


def _was_a_spell(away: np.ndarray, record: np.ndarray) -> bool:
    """Whether an excursion that is over was weeks of values that the series has had otherwise."""
    low, high = np.quantile(away, [0.05, 0.95])
    lowest, highest = np.quantile(record, [0.005, 0.995])
    return bool(len(away) > 2 * WEEK and lowest <= low and high <= highest)


def _is_like_record(away: np.ndarray, record: np.ndarray) -> bool:
    return bool(
        np.abs(away).max() <= RECORD_RATIO * np.sort(np.abs(record))[-3:].min(initial=np.inf)
    )


def _is_price_spike(daily: np.ndarray, first: int, end: int) -> bool:
    """Whether an excursion is one that a market could make."""
    away = present(daily[first:end])
    if len(away) == 1:
        return _is_like_record(away, present(daily))
    past = np.abs(present(daily[:first]))
    before, during = past[-MONTH:].mean(), np.abs(away).mean()
    wanders = np.ptp(np.quantile(past[-2 * YEAR :], [0.01, 0.99]))
    in_crisis = np.median(past[-MONTH:]) > CRISIS_RATIO * np.median(past)
    # Like gas, it may jump for good by as much as it wanders anyway. In a crisis, by more.
    may_last = abs(np.abs(away[:MONTH]).mean() - before) < wanders or in_crisis
    low, high = sorted((before, during))
    if end - first <= TALL_DAYS:
        return bool(high < TALL_FACTOR * low)
    return bool(high < LONG_FACTOR * low and (end - first <= LONG_DAYS or may_last))
