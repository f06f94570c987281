"""Stacked bars of each day's regime probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from postproc.names import REGIME_NAMES
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.wording import percent
from tasks.site.charts.axes import DayAxis
from tasks.site.charts.svg import box
from tasks.site.colours import CLASSIC_COLOURS, NO_REGIME_COLOUR, REGIME_COLOURS
from tasks.site.glossary import CLASSIC_NAMES

BAR_WIDTH = 0.86  # of a day
# The bar of climatology stands to the right of the plot.
CLIMATOLOGY_LEFT, CLIMATOLOGY_WIDTH = 103, 4


@dataclass(frozen=True)
class Layer:
    code: str
    name: str
    colour: str
    bars: str  # SVG paths
    climatology: str


@dataclass(frozen=True)
class DailyBars:
    axis: DayAxis
    probabilities: Mapping[date, Mapping[Any, float]]
    layers: list[Layer]  # from the bottom up
    readings: list[str]


def seven_regimes(bulletin: Bulletin) -> DailyBars | None:
    names = REGIME_NAMES | {"none": "No regime"}
    return _stack(bulletin, "leading", names, REGIME_COLOURS | {"none": NO_REGIME_COLOUR})


def four_regimes(bulletin: Bulletin) -> DailyBars | None:
    return _stack(bulletin, "four", CLASSIC_NAMES, CLASSIC_COLOURS)


def _stack(
    bulletin: Bulletin, view: str, names: dict[str, str], colours: dict[str, str]
) -> DailyBars | None:
    """The bars of one of the days' views; None if no day has it."""
    if not (days := [day for day in bulletin.days if getattr(day, view)]):
        return None
    axis = DayAxis(bulletin.days[0].day, bulletin.days[-1].day)
    probabilities = {day.day: getattr(day, view) for day in days}
    climatology = {
        code: sum(getattr(day.climatology, view)[code] for day in days) / len(days)
        for code in names
    }
    layers: list[Layer] = []
    for code, name in names.items():
        below = [layer.code for layer in layers]
        bars = "".join(
            _bar(
                axis.middle(day) - BAR_WIDTH * axis.width / 2,
                BAR_WIDTH * axis.width,
                shares,
                code,
                below,
            )
            for day, shares in probabilities.items()
        )
        reference = _bar(CLIMATOLOGY_LEFT, CLIMATOLOGY_WIDTH, climatology, code, below)
        layers.append(Layer(code, name, colours[code], bars, reference))
    texts = {day: _likeliest_first(shares, names) for day, shares in probabilities.items()}
    return DailyBars(axis, probabilities, layers, axis.readings(texts))


def _likeliest_first(shares: dict[str, float], names: dict[str, str]) -> str:
    ranked = sorted(names, key=lambda code: -shares[code])
    return ", ".join(f"{names[code]} {percent(shares[code])}" for code in ranked)


def _bar(left: float, width: float, shares: dict[str, float], code: str, below: list[str]) -> str:
    top = 100 * (1 - shares[code] - sum(shares[other] for other in below))
    return box(left, top, width, 100 * shares[code]) if shares[code] else ""
