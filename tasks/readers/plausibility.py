"""Refuse height fields that no atmosphere could have made."""

import numpy as np

from postproc.errors import InputError
from tasks.readers.slabs import Slab

# Well beyond any weather, yet the means shut out the neighbouring levels, 450 and 550 hPa.
PLAUSIBLE_HEIGHTS = (4200.0, 6500.0)
PLAUSIBLE_MEAN_HEIGHTS = (4990.0, 6050.0)
# The pole is always lower than the subtropics: by 200 m or more in 32 years of observations.
HIGHEST_POLE = 100.0


def check_heights(slab: Slab, factors: np.ndarray, means: np.ndarray) -> None:
    """`factors` bring each field to metres, and `means` are its means over the box in metres."""
    lowest, highest = slab.values.min(axis=(1, 2)) * factors, slab.values.max(axis=(1, 2)) * factors
    plausible = (lowest >= PLAUSIBLE_HEIGHTS[0]) & (highest <= PLAUSIBLE_HEIGHTS[1])
    plausible &= (means >= PLAUSIBLE_MEAN_HEIGHTS[0]) & (means <= PLAUSIBLE_MEAN_HEIGHTS[1])
    if not plausible.all():
        first = plausible.argmin()
        raise InputError(
            f"{describe_field(slab, first)} is not a plausible 500 hPa height: it runs from "
            f"{lowest[first]:.6g} to {highest[first]:.6g} m, where about 4800 to 6000 is usual. "
            "Supply full fields, not anomalies, and check the level, units and fill value."
        )
    _check_cliffs(slab, factors)
    _check_upright(slab, factors)


def describe_field(slab: Slab, position: np.intp) -> str:
    label = slab.labels[position]
    text = f"the field of {np.datetime_as_string(label['start'], unit='m')}"
    if label["is_forecast"]:
        text += f" +{label['lead_hours']} h, member {label['member']},"
    return text


def _check_cliffs(slab: Slab, factors: np.ndarray) -> None:
    degrees = slab.window.rows.degrees
    step = degrees[1] - degrees[0]
    # A wind of 90 m/s balances 100 m a degree, and no jet is that strong over many degrees.
    steepest = min(150 + 100 * step, 450 + 35 * step)
    rises = np.diff(slab.values, axis=1)
    cliffs = np.abs(rises, out=rises).max(axis=(1, 2)) * factors
    if cliffs.max() > steepest:
        raise InputError(
            f"{describe_field(slab, cliffs.argmax())} has a cliff of {cliffs.max():.0f} m between "
            "neighbouring points. Packed values wrap like this when files are joined under one "
            "scale: unpack the files, then join them again."
        )


def _check_upright(slab: Slab, factors: np.ndarray) -> None:
    south, north = (slab.values[:, row].mean(axis=1) * factors for row in (0, -1))
    if (excess := north - south).max() > HIGHEST_POLE:
        raise InputError(
            f"{describe_field(slab, excess.argmax())} is upside down: the pole is "
            f"{excess.max():.0f} m higher than 30N. Check the order of its latitudes; files with "
            "opposite orders may have been joined."
        )
