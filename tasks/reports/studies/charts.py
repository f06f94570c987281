"""Chart parts that the studies share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.figure import Figure

from tasks.site.coastlines import draw_coastlines

BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#8a8f98"
WIDTH = 10.5
DOTS_ACROSS = 110


@dataclass(frozen=True)
class MapRow:
    """One quantity, drawn once for each entry along its first dimension."""

    label: str
    values: xr.DataArray
    centred: bool = False
    limits: tuple[float, float] | None = None
    dots: xr.DataArray | None = None
    steps: tuple[int, ...] = ()


def panels(rows: int, columns: int, height: float, **shared: bool) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)  # type: ignore[call-overload]


def wrapped(count: int, columns: int = 4, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """So many panels on one vertical scale, in rows."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure, axes = panels(rows, columns, rows * height + 0.7, sharey=True)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def legend_below(figure: Figure, axes: Axes, columns: int = 5) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def literal(text: object) -> str:
    """A label from a user's file, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def dots_and_bars(
    axes: Axes, x: np.ndarray, table: pd.DataFrame, name: str, colour: str, label: str
) -> None:
    """A column as dots, with its interval if the table has one."""
    axes.plot(x, table[name], "o", color=colour, label=label, markersize=5)
    if f"{name}_low" in table:
        axes.vlines(x, table[f"{name}_low"], table[f"{name}_high"], color=colour, linewidth=1.2)


def map_grid(rows: Sequence[MapRow]) -> Figure:
    """A row of maps for each quantity, on one colour scale. Grey means no value."""
    first = rows[0].values
    south, north = first["latitude"].values[[0, -1]]
    stretch = 1 / np.cos(np.deg2rad(min(abs(south + north) / 2, 55)))
    shape = stretch * (north - south) / np.ptp(first["longitude"].values)
    height = np.clip(shape * (WIDTH - 1.8) / len(first), 0.9, 3.2)
    figure, axes = panels(len(rows), len(first), len(rows) * (height + 0.6) + 0.3)
    for row, line in zip(rows, axes, strict=True):
        known = row.values.values[np.isfinite(row.values.values)]
        low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
        if row.centred:
            low, high = -(size := max(abs(low), abs(high), 1e-9)), size
        scale = Normalize(*row.limits or (low, high))
        if row.steps:
            scale = BoundaryNorm(row.steps, 256, extend="max")
        for number, panel in enumerate(line):
            field = row.values[number]
            colours = "RdBu_r" if row.centred else "YlOrBr"
            mesh = draw_map(panel, field, cmap=colours, norm=scale)
            panel.set_aspect(stretch)
            panel.set_title(f"{row.label}\n{literal(field[first.dims[0]].item())}", fontsize=9)
            if row.dots is not None:
                _stipple(panel, row.dots[number], DOTS_ACROSS // len(line))
        ends = "neither" if row.limits == (-1, 1) else "both" if row.centred else "max"
        figure.colorbar(mesh, ax=line, shrink=0.85, aspect=12, pad=0.015, extend=ends)
    return figure


def draw_map(axes: Axes, field: xr.DataArray, **colours: object) -> QuadMesh:
    longitudes = field["longitude"].values
    step = np.median(np.diff(longitudes))
    if np.diff(longitudes).max() > 2 * step:
        # An area across the date line has a gap, over which no colour may be smeared.
        whole = np.arange(longitudes[0], longitudes[-1] + step / 2, step)
        field = field.reindex(longitude=whole, method="nearest", tolerance=step / 2)
    axes.set_facecolor("#d0d0d0")
    axes.tick_params(labelsize=7)
    axes.xaxis.set_major_formatter(lambda x, _: _degrees(x, "W", "E"))
    axes.yaxis.set_major_formatter(lambda y, _: _degrees(y, "S", "N"))
    values = field.transpose("latitude", "longitude")
    mesh = axes.pcolormesh(field["longitude"], field["latitude"], values, **colours)  # type: ignore[arg-type]
    draw_coastlines(axes)
    return mesh


def _degrees(value: float, negative: str, positive: str) -> str:
    return f"{abs(value):g}{negative if value < 0 else positive}" if value else "0"


def _stipple(axes: Axes, marked: xr.DataArray, most: int) -> None:
    marked = marked.transpose("latitude", "longitude").thin(-(-max(marked.shape) // most))
    rows, columns = np.nonzero(marked.values)
    points = marked["longitude"].values[columns], marked["latitude"].values[rows]
    axes.scatter(*points, s=5, color="black", edgecolors="white", linewidths=0.3)
