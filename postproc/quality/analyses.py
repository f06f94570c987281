"""Tests of the daily analysis."""

import numpy as np

from postproc.calendar import DAY, calendar_day, calendar_mean
from postproc.quality.flags import Check, Flag, flag_days
from postproc.quality.record import spoiled
from postproc.regimes.index import AREA

REMEDY = "Check their source, and deliver those days again."


def anomaly_flags(days: np.ndarray, mean: np.ndarray, rms: np.ndarray) -> list[Flag]:
    """The days whose anomalies have a wrong size, or a wrong level.

    Args:
        mean: Each day's anomaly, averaged over the box, in metres. NaN on a missing day.
        rms: Its root mean square over the box.
    """
    variance = np.maximum(rms.astype(float) ** 2 - mean.astype(float) ** 2, 1e-6)
    wrong_size = spoiled(days, np.log(variance))
    wrong_level = spoiled(days, np.where(wrong_size, np.nan, mean))
    size = "its highs and lows are far weaker or stronger than any on record for the season"
    level = "its mean height jumped, or went far outside its record for the season"
    return [
        *flag_days(Check.RANGE, days[wrong_size], size, REMEDY),
        *flag_days(Check.STEP, days[wrong_level], level, REMEDY),
    ]


def height_flags(days: np.ndarray, heights: np.ndarray) -> list[Flag]:
    """As `anomaly_flags`, for whole fields that have no index definition to give their baseline."""
    position, fields = calendar_day(days), heights.reshape(len(days), AREA.size)
    anomalies = calendar_mean(fields, position, window=91).astype(np.float32)[position]
    np.subtract(fields, anomalies, out=anomalies)
    area = AREA.astype(np.float32)
    mean = anomalies @ area
    return anomaly_flags(days, mean, np.sqrt(np.square(anomalies, out=anomalies) @ area))


def repeated_field_flags(days: np.ndarray, heights: np.ndarray) -> list[Flag]:
    """The days that repeat the field of both days before. One repeat may fill a 29 February."""
    same = (np.diff(days) == DAY) & (heights[1:] == heights[:-1]).all(axis=(1, 2))
    stuck = days[2:][same[1:] & same[:-1]]
    return flag_days(Check.FLAT_LINE, stuck, "it only repeats the day before", REMEDY)


def disagreement(variable: str, differences: np.ndarray, limit: float) -> str | None:
    """Why an analysis with these differences from ERA5 cannot stand in for it, if it cannot."""
    size = np.sqrt(np.mean(differences**2))
    if size <= limit:
        return None
    return (
        f"its {variable} differs from ERA5's by {size:.0f} on the same days, where under "
        f"{limit:g} is expected"
    )
