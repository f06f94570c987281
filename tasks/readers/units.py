"""Bring heights to metres and winds to metres a second."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from postproc.errors import InputError

GRAVITY = 9.80665
METRES = {
    **dict.fromkeys(("m2s-2", "m2/s2", "jkg-1", "j/kg"), 1 / GRAVITY),
    **dict.fromkeys(("m", "gpm", "geopotentialm", "geopotentialheightm"), 1.0),
    **dict.fromkeys(("dam", "gpdam", "gpdm", "dkm", "decam", "dekam"), 10.0),
}
METRES_A_SECOND = {
    **dict.fromkeys(("ms-1", "m/s", "msec-1", "m/sec", "m/second", "mpersecond"), 1.0),
    **dict.fromkeys(("kt", "kts", "knot", "knots"), 1852 / 3600),
}
UNSTATED = ("", "unknown", "none", "1", "-")


def is_speed(attrs: Mapping[Any, Any]) -> bool:
    return _plain(str(attrs.get("units", ""))) in METRES_A_SECOND


def metres_per_unit(units: str, means: np.ndarray) -> np.ndarray:
    """A factor for each field. Without units, its mean tells: the choices lie tenfold apart."""
    if _plain(units) in UNSTATED:
        return np.select([means > 20_000, (means > 400) & (means < 700)], [1 / GRAVITY, 10.0], 1.0)
    return np.full(means.shape, _factor(units, METRES, "'m', 'gpm', 'dam' or 'm2 s-2'"))


def metres_a_second_per_unit(units: str) -> float:
    return 1.0 if _plain(units) in UNSTATED else _factor(units, METRES_A_SECOND, "'m s-1'")


def _factor(units: str, factors: dict[str, float], expected: str) -> float:
    if _plain(units) not in factors:
        raise InputError(f"the field's units are {units!r}. Supply it in {expected}.")
    return factors[_plain(units)]


def _plain(units: str) -> str:
    units = units.lower().translate(str.maketrans("²¹⁻", "21-"))
    return re.sub(r"met(er|re)s?", "m", re.sub(r"[\s*^._(){}]", "", units))
