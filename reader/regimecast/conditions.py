"""What an event asks of the weather, and whether that makes sense."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real

from regimecast.names import REGIMES

# An index is in standard deviations, and never strays this far from zero.
LARGEST_INDEX = 6
# A threshold is in another unit if it lies so many times the record's range outside the record,
# as kelvins do for Celsius; or is so many times below a positive record, as GW are for MW.
RANGES_BEYOND, TIMES_SMALLER = 3, 20


@dataclass(frozen=True)
class Condition:
    """Series and regimes, by name, all strictly beyond their thresholds on `days` days running.

    Raises:
        ValueError: Here and in each `require_` method, with the cause.
    """

    below: Mapping[str, float]
    above: Mapping[str, float]
    days: int

    def __post_init__(self) -> None:
        if not (isinstance(self.below, Mapping) and isinstance(self.above, Mapping)):
            raise ValueError("`below` and `above` each give a threshold by name, as in {'GL': 1}")
        if not self.names:
            raise ValueError("give a series or a regime in `below` or `above`")
        if isinstance(self.days, bool) or not isinstance(self.days, Integral) or self.days < 1:
            raise ValueError(f"`days` is a whole number from 1 up, not {self.days!r}")
        for name, _, level in self.thresholds():
            if isinstance(level, bool) or not isinstance(level, Real) or not isfinite(level):
                raise ValueError(f"the threshold of {name} must be a finite number, not {level!r}")
        for name in self.names:
            if (low := self.above.get(name, -inf)) >= (high := self.below.get(name, inf)):
                raise ValueError(f"{name} cannot be both above {low:g} and below {high:g}")

    @property
    def names(self) -> list[str]:
        return list({**self.below, **self.above})

    @property
    def series(self) -> list[str]:
        return [name for name in self.names if name not in REGIMES]

    def thresholds(self) -> Iterator[tuple[str, str, float]]:
        """Each name, with `below` or `above` and its level."""
        for side, levels in (("below", self.below), ("above", self.above)):
            yield from ((name, side, levels[name]) for name in sorted(levels, key=str))

    def require_names(self, series: Collection[str]) -> None:
        """Each name is one of these series, or a regime with a level that an index can have."""
        known = [*series, *REGIMES]
        for name, _, level in self.thresholds():
            if name not in known:
                lowered = {each.lower(): each for each in known}
                close = get_close_matches(str(name).lower(), lowered, n=1)
                choices = lowered[close[0]] if close else f"one of {', '.join(known)}"
                raise ValueError(f"no series or regime is called {name!r}; write {choices}")
            if name in REGIMES and name in series:
                raise ValueError(f"{name} is both a series and a regime; rename the series")
            if name in REGIMES and abs(level) > LARGEST_INDEX:
                raise ValueError(
                    f"the index of {name} never reaches {level:g}: it is in standard deviations, "
                    "and a regime is active above 1"
                )

    def require_bounds(self, series: str, bounds: Sequence[float | None]) -> None:
        """The series can lie on either side of its thresholds. None is no bound."""
        lower = -inf if bounds[0] is None else bounds[0]
        upper = inf if bounds[1] is None else bounds[1]
        for side, level in self._levels(series):
            if not (lower < level <= upper if side == "below" else lower <= level < upper):
                often = "never" if (side == "below") == (level <= lower) else "always"
                raise ValueError(
                    f"{series} is {often} {side} {level:g}, since its bounds are {lower:g} and "
                    f"{upper:g}"
                )

    def require_unit(self, series: str, recorded: Sequence[float]) -> None:
        """Its thresholds are not plainly in another unit than its lowest and highest values."""
        lowest, highest = recorded
        margin = RANGES_BEYOND * (highest - lowest)
        for _, level in self._levels(series):
            is_far = not lowest - margin <= level <= highest + margin
            if is_far or 0 < level < lowest / TIMES_SMALLER:
                raise ValueError(
                    f"{level:g} seems to be in another unit than {series}, whose record runs from "
                    f"{lowest:g} to {highest:g}"
                )

    def require_weekdays(self, weekdays: Collection[int]) -> None:
        """Its days can follow one another on these days of the week. 1 is Monday."""
        fortnight = "".join("x" if day % 7 + 1 in weekdays else " " for day in range(14))
        longest = max(map(len, fortnight.split()), default=0)
        if longest < min(self.days, 7):
            raise ValueError(
                f"its series have values on at most {longest} days running, not {self.days}"
            )

    def weekdays_in(self, described: Sequence[Mapping]) -> list[int]:
        """The days of the week that all of its series have, once all is found to make sense.

        Args:
            described: A bulletin's `impact_series`, as JSON.
        """
        by_name = {series["name"]: series for series in described}
        self.require_names(by_name)
        weekdays = set(range(1, 8))
        for name in self.series:
            if not (record := by_name[name].get("record")):
                raise ValueError(f"{name} has no daily paths in this bulletin")
            self.require_unit(name, (record["lowest"], record["highest"]))
            self.require_bounds(name, record["bounds"])
            weekdays &= set(record["weekdays"])
        self.require_weekdays(weekdays)
        return sorted(weekdays)

    def _levels(self, series: str) -> list[tuple[str, float]]:
        return [(side, level) for name, side, level in self.thresholds() if name == series]
