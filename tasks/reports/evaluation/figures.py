"""The evaluation's charts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from postproc.names import HEADLINE, REGIMES
from tasks.site.colours import REGIME_COLOURS

HIGHLIGHT, PLAIN = "#c2410c", "#33608c"
RELIABILITY_METHODS = (HEADLINE, "ensemble", "calibrated_ensemble", "network")
MIN_BIN = 30


def skill_figure(scores: pd.DataFrame, column: str) -> Figure:
    methods = list(scores["method"].unique())
    seasons, weeks = scores["season"].unique(), scores["week"].unique()
    size = (10, len(seasons) * (1 + 0.22 * len(methods)))
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(len(seasons), len(weeks), sharey=True, squeeze=False)
    colours = [HIGHLIGHT if name == HEADLINE else PLAIN for name in methods]
    for (row, place), axes in np.ndenumerate(panels):
        rows = scores[(scores["season"] == seasons[row]) & (scores["week"] == weeks[place])]
        _intervals(axes, rows.set_index("method").reindex(methods), column, colours)
        axes.set_title(f"Week {weeks[place]}, {seasons[row]}")
    return figure


def regime_figure(scores: pd.DataFrame, column: str) -> Figure:
    figure = Figure((10, 2.8), layout="constrained")
    seasons = scores.groupby("season", sort=False)
    panels = figure.subplots(1, len(seasons), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (season, rows) in zip(panels, seasons, strict=True):
        by_regime = rows.set_index("regime").reindex(REGIMES)
        _intervals(axes, by_regime, column, list(REGIME_COLOURS.values()))
        axes.set_title(str(season))
    return figure


def reliability_figure(bins: pd.DataFrame) -> Figure:
    figure = Figure((9, 4.2), layout="constrained")
    bins = bins[bins["method"].isin(RELIABILITY_METHODS) & (bins["forecasts"] >= MIN_BIN)]
    for axes, quantity in zip(figure.subplots(1, 2), ("mean_active", "dominant"), strict=True):
        axes.axline((0, 0), slope=1, color="0.6", linewidth=1)
        for method, rows in bins[bins["quantity"] == quantity].groupby("method"):
            (line,) = axes.plot(rows["forecast"], rows["observed"], label=method)
            sizes = 1.5 * np.sqrt(rows["forecasts"])
            axes.scatter(rows["forecast"], rows["observed"], sizes, color=line.get_color())
        axes.set(title=quantity, xlabel="Forecast probability", ylabel="Observed frequency")
        axes.legend(frameon=False)
    return figure


def weight_figure(weights: pd.DataFrame) -> Figure:
    weights = weights[weights.groupby("method")["weight"].transform("max") > 0]
    methods = list(weights["method"].unique())
    figure = Figure((10, 1 + 0.24 * len(methods)), layout="constrained")
    seasons = weights.groupby("season")
    panels = figure.subplots(1, len(seasons), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (season, rows) in zip(panels, seasons, strict=True):
        axes.barh(
            methods, rows.groupby("method")["weight"].mean().reindex(methods), color="#b9cde0"
        )
        axes.scatter(rows["weight"], rows["method"], 10, color=PLAIN)
        axes.set(title=season, xlabel="Weight", ylim=(len(methods) - 0.5, -0.5))
    return figure


def _intervals(axes: Axes, table: pd.DataFrame, column: str, colours: list[str]) -> None:
    places = np.arange(len(table))
    axes.axvline(0, color="0.4", linewidth=1)
    axes.hlines(places, table[f"{column}_low"], table[f"{column}_high"], colors=colours)
    axes.scatter(table[column], places, 22, color=colours)
    axes.set_yticks(places, table.index)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="0.93")
    axes.set_axisbelow(True)
