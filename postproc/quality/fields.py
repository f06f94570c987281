"""Tests of single fields on their own grid, for what no atmosphere could have made.

They need no record. Such a field shows that its file is misread, so the reader refuses the file.
"""

import numpy as np

# The pole is always lower than the subtropics: by 200 m or more in 32 years of observations.
HIGHEST_POLE = 100.0
# The share of the box's 120 degrees of longitude that the steep cores of storms may take up.
STORM_SHARE = 1 / 24


def impossible_height(
    values: np.ndarray, metres_per_unit: np.ndarray, step: float
) -> tuple[int, str] | None:
    """The position of a field that no 500 hPa flow could shape, and a sentence's end that says why.

    Args:
        values: By field, row from south to north, and column.
        metres_per_unit: For each field.
        step: Degrees between rows.
    """
    if (cliffs := _cliffs(values, metres_per_unit, step)).any():
        return int(cliffs.argmax()), (
            f"has a cliff of {cliffs.max():.0f} m between neighbouring points. Packed values wrap "
            "like this when files are joined under one scale: unpack the files, then join them "
            "again."
        )
    south, north = (values[:, row].mean(axis=1) * metres_per_unit for row in (0, -1))
    if (excess := north - south).max() > HIGHEST_POLE:
        return int(excess.argmax()), (
            f"is upside down: the pole is {excess.max():.0f} m higher than 30N. Check the order of "
            "its latitudes; files with opposite orders may have been joined."
        )
    return None


def _cliffs(values: np.ndarray, metres_per_unit: np.ndarray, step: float) -> np.ndarray:
    """Each field's largest rise between rows in metres, or 0 if weather could have made it."""
    rises = np.diff(values, axis=1)
    by_column = np.abs(rises, out=rises).max(axis=1) * metres_per_unit[:, None]
    steepest = by_column.max(axis=1)
    # A jet of 90 m/s balances 100 m a degree. Only a hurricane's core is steeper, and it is small.
    is_wide = (by_column > 150 + 100 * step).mean(axis=1) > STORM_SHARE
    return np.where(is_wide | (steepest > 450 + 35 * step), steepest, 0)
