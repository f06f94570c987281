"""The units in which files give a quantity, and how each becomes ours."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from postproc.errors import InputError

GRAVITY = 9.80665
UNSTATED = ("", "unknown", "none", "1", "-")
CELSIUS = ("c", "°c", "degc", "degreec", "degreesc", "celsius", "degreecelsius", "degreescelsius")
FAHRENHEIT = ("f", "°f", "degf", "degreef", "degreesf", "fahrenheit")


@dataclass(frozen=True)
class Units:
    """A value times its unit's factor, plus its offset, is in our unit."""

    symbol: str  # ours
    expected: str  # what a message asks for
    factors: Mapping[str, float]  # by spelling, as `_plain` gives it
    offsets: Mapping[str, float] = field(default_factory=dict)
    # The other units whose values lie so far from ours that a field's mean tells them apart.
    told_by_size: tuple[str, ...] = ()

    def include(self, stated: str) -> bool:
        return _plain(stated) in self.factors

    def conversions(
        self, stated: str, means: np.ndarray, plausible: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The factor and the offset of each field, whose mean is given in the file's unit."""
        if (unit := _plain(stated)) not in UNSTATED:
            if unit not in self.factors:
                raise InputError(
                    f"the field's units are {stated!r}", f"Supply it in {self.expected}."
                )
            factor, offset = self.conversion(unit)
            return np.full(means.shape, factor), np.full(means.shape, offset)
        factors, offsets = np.ones(means.shape), np.zeros(means.shape)
        for factor, offset in map(self.conversion, self.told_by_size):
            converted = means * factor + offset
            fits = (converted >= plausible[0]) & (converted <= plausible[1])
            factors[fits], offsets[fits] = factor, offset
        return factors, offsets

    def conversion(self, unit: str) -> tuple[float, float]:
        return self.factors[unit], self.offsets.get(unit, 0.0)


METRES = Units(
    "m",
    "'m', 'gpm', 'dam' or 'm2 s-2'",
    {
        **dict.fromkeys(("m2s-2", "m2/s2", "jkg-1", "j/kg"), 1 / GRAVITY),
        **dict.fromkeys(("m", "gpm", "geopotentialm", "geopotentialheightm"), 1.0),
        **dict.fromkeys(("dam", "gpdam", "gpdm", "dkm", "decam", "dekam"), 10.0),
    },
    told_by_size=("m2s-2", "dam"),
)
METRES_A_SECOND = Units(
    "m/s",
    "'m s-1'",
    {
        **dict.fromkeys(("ms-1", "m/s", "msec-1", "m/sec", "m/second", "mpersecond"), 1.0),
        **dict.fromkeys(("kt", "kts", "knot", "knots"), 1852 / 3600),
    },
)
KELVIN = Units(
    "K",
    "'K' or 'degC'",
    dict.fromkeys(("k", "kelvin", "degk", *CELSIUS), 1.0) | dict.fromkeys(FAHRENHEIT, 5 / 9),
    dict.fromkeys(CELSIUS, 273.15) | dict.fromkeys(FAHRENHEIT, 459.67 * 5 / 9),
)


def converted(values: np.ndarray, stated: str, wanted: str) -> np.ndarray:
    """The values in another unit, where both are known. Otherwise they stay as they are."""
    for units in (KELVIN, METRES_A_SECOND, METRES):
        if stated != wanted and units.include(stated) and units.include(wanted):
            factor, offset = units.conversion(_plain(stated))
            wanted_factor, wanted_offset = units.conversion(_plain(wanted))
            return (values * factor + offset - wanted_offset) / wanted_factor
    return values


def _plain(units: str) -> str:
    units = units.lower().translate(str.maketrans("²¹⁻", "21-"))
    return re.sub(r"met(er|re)s?", "m", re.sub(r"[\s*^._(){}]", "", units))
