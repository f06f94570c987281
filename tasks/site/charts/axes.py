"""Axes for charts that stretch to the page. Places are in per cent of the plot, from top left."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from tasks.bulletin.wording import signed
from tasks.site.charts.svg import Scale
from tasks.site.formatting import amount, day

# A label's place and its text.
Tick = tuple[float, str]


@dataclass(frozen=True)
class DayAxis:
    """Whole days from left to right, each as wide as the others."""

    first: date
    last: date

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    @property
    def width(self) -> float:
        """Of one day."""
        return 100 / ((self.last - self.first).days + 1)

    def left(self, value: date) -> float:
        return round((value - self.first).days * self.width, 2)

    def right(self, value: date) -> float:
        return self.left(value + timedelta(1))

    def middle(self, first: date, last: date | None = None) -> float:
        return round((self.left(first) + self.right(last or first)) / 2, 2)

    def readings(self, texts: Mapping[date, str]) -> list[str]:
        """What pointing at each day says. Empty for a day that has no text."""
        return [f"{day(d, year=False)}: {texts[d]}" if d in texts else "" for d in self.days]

    def mondays(self, every: int = 1) -> list[Tick]:
        mondays = [value for value in self.days if value.isoweekday() == 1]
        return [(self.middle(value), day(value, year=False)) for value in mondays[::every]]


class ValueAxis:
    """A vertical scale that holds these values, between round numbers."""

    def __init__(self, values: np.ndarray, *, sign: bool = False, unit: str = "") -> None:
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        rough = (high - low or abs(high) or 1) / 5
        power = int(np.floor(np.log10(rough)))
        step = next(s for s in np.array([1, 2, 5, 10]) * 10.0**power if s >= rough)
        first = np.floor(low / step)
        levels = step * np.arange(first, max(np.ceil(high / step), first + 1) + 1)
        self.scale = Scale(levels[0], levels[-1], 100, 0)
        text, decimals = signed if sign else amount, max(0, -int(np.floor(np.log10(step))))
        self.ticks: list[Tick] = [
            (float(self.scale(level)), text(level, decimals) + unit) for level in levels
        ]
