"""The onsets study, from the archive to its page.

An onset is a day on which a regime's centred 7-day mean index rises above 1. `onsets.csv` has the
mean forecast and observed `share_active` by `method`, `composite`, `regime` (or `all`) and `day`
from onset.

- `single-run`: The one run started nearest to 18 days before the onset. Weeks 2, 3 and 4 give three
  points; `ensemble` has every day.
- `fixed-lead`: For each day from -18 to 18, the week-3 forecast centred on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from postproc.calendar import Days
from postproc.cases.table import of_first_model
from postproc.errors import InputError
from postproc.names import HEADLINE, REGIME_NAMES, REGIMES
from postproc.studies.onsets import (
    MIN_ONSETS,
    POOLED,
    by_centre,
    find_onsets,
    member_share,
    onset_composites,
)
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.reports.provenance import describe_inputs
from tasks.reports.studies.archive import in_season, study_inputs, train_for_study
from tasks.reports.studies.charts import BLUE, GREY, RED, legend_below, panels
from tasks.reports.studies.choices import Season
from tasks.reports.studies.output import Study, with_interval

# Without blue, orange and red, which mark the ensemble and the headline.
OTHER_COLOURS = colormaps["tab20"]([14, 4, 8, 10, 12, 16, 18, 5, 9, 11, 13, 17, 19])
COMPOSITES = {
    "single-run": "One run, started 18 days before the onset",
    "fixed-lead": "Each day's own 18-day forecast",
}


@dataclass(frozen=True, eq=False)
class MethodForecasts:
    method: str
    onsets: dict[str, np.ndarray]
    forecast: xr.DataArray
    index: xr.DataArray


def onset_forecasts(
    settings: Settings, store: Objects, methods: Sequence[str], season: Season
) -> list[MethodForecasts]:
    inputs = study_inputs(settings, store)
    onsets = {r: days[in_season(days, season)] for r, days in find_onsets(inputs.index).items()}
    training = train_for_study(settings, inputs, methods)
    shares = by_centre(training.out_of_fold["forecast"].sel(quantity="share_active"))
    names = dict.fromkeys(["climatology", *(methods or shares["method"].values.tolist())])
    forecasts = {name: shares.sel({"method": name}) for name in names}
    if "ensemble" in forecasts:
        # Its members give a share for every day, where other methods have one a week.
        members = of_first_model(training.cases)["member_index"]
        forecasts["ensemble"] = member_share(members.rename(run="start"))
    return [MethodForecasts(name, onsets, f, inputs.index) for name, f in forecasts.items()]


def method_composites(_settings: Settings, job: MethodForecasts) -> pd.DataFrame:
    """One method's mean forecast and outcome, by composite, regime and day from the onset."""
    return onset_composites(job.onsets, job.forecast, job.index).assign(method=job.method)


def write_onsets(
    folder: Path, settings: Settings, days: Days, tables: list[pd.DataFrame], season: Season
) -> None:
    """Write the page and onsets.csv, from one table for each method, climatology's first."""
    if tables[0].empty:
        raise InputError(
            f"Too few cases: fewer than {MIN_ONSETS} onsets in {season.months} have a forecast",
            "Supply a longer record.",
        )
    table = pd.concat([part for part in tables if len(part)], ignore_index=True)
    data = f"{describe_inputs(settings)} Onsets are in {season.months}."
    study = Study(folder, "onsets", data=data, days=days, simulated=settings.simulated)
    study.csv("onsets", table[["method", *table.columns.drop("method")]])
    study.text(
        f"An onset is a day in {season.months} on which a regime's centred 7-day mean index rises "
        "above 1. All forecasts are out of fold, and come from the nearest start within two days. "
        "Composites hide false alarms, so they show timing and size, and are no measure of skill."
    )
    if thin := len(tables) - table["method"].nunique():
        study.banner(f"Too few cases for {thin} of the methods, which are left out.")
    fixed = table[(table["regime"] == POOLED) & (table["composite"] == "fixed-lead")]
    onset = fixed[fixed["day"] == 0].set_index("method")
    study.conclude(_conclusion(fixed))
    peaks = fixed.loc[fixed.groupby("method")["forecast"].idxmax()].set_index("method")
    summary = onset[["onsets"]].assign(
        **{
            "forecast at onset": with_interval(onset, "forecast", ".3f"),
            "highest forecast": peaks["forecast"],
            "on day": peaks["day"],
        }
    )
    study.table(
        summary.reset_index(),
        "The 18-day forecast of the share of active days, over all regimes' onsets, with a 90% "
        "interval from whole years. A method that needs a driver or an ensemble may cover fewer.",
    )
    study.figure(
        _every_method(fixed),
        "Every method's 18-day forecast less its own mean over the 37 days, for all regimes "
        "together. A method that foresees onsets is reddest a few days after day 0, when the "
        "observed share peaks. Red near day 18 is from runs started as the regime began.",
    )
    methods = list(table["method"].unique())
    highlighted = [name for name in ("ensemble", HEADLINE) if name in methods] or methods[1:3]
    for regime in (name for name in reversed(REGIMES) if name in set(table["regime"])):
        study.figure(
            _composites(table[table["regime"] == regime], regime, highlighted),
            "The share of active days in the week centred on each day. The lower panels enlarge "
            "the forecasts; bands are 90% intervals from whole years. One run gives weeks 2 to 4, "
            "and only the ensemble has the days between.",
        )
    study.finish()


def _conclusion(fixed: pd.DataFrame) -> str:
    """Whether any method's 18-day forecast is raised in the week when the regimes peak."""
    reference = fixed[fixed["method"] == "climatology"]
    peak = reference.loc[reference["observed"].idxmax()]
    rivals = fixed[(fixed["day"] == peak["day"]) & (fixed["method"] != "climatology")]
    observed = (
        f"Over {peak['onsets']} onsets, the regime's share of active days peaks at "
        f"{peak['observed']:.0%} on day {peak['day']}, where climatology gives "
        f"{peak['forecast']:.1%}."
    )
    if rivals.empty:
        return f"No other method has enough forecasts to compare with climatology. {observed}"
    best = rivals.loc[rivals["forecast"].idxmax()]
    foreseen = (best["forecast"] - peak["forecast"]) / (peak["observed"] - peak["forecast"])
    verdict = (
        f"Forecasts made 18 days ahead foresee at most {foreseen:.0%} of a regime's rise."
        if best["forecast_low"] > peak["forecast"]
        else "Forecasts made 18 days ahead are not clearly raised before a regime begins."
    )
    return (
        f"{verdict} {observed} The highest forecast for that day is {best['method']}'s, "
        f"{best['forecast']:.1%}."
    )


def _every_method(fixed: pd.DataFrame) -> Figure:
    grid = fixed.pivot(index="method", columns="day", values="forecast")
    grid = grid.sub(grid.mean(axis=1), axis=0).loc[fixed["method"].unique()[::-1]]
    figure, axes = panels(1, 1, 1.4 + 0.26 * len(grid))
    size = max(grid.abs().max().max(), 0.01)
    mesh = axes[0, 0].pcolormesh(
        grid.columns, range(len(grid)), grid, cmap="RdBu_r", vmin=-size, vmax=size
    )
    axes[0, 0].set_yticks(range(len(grid)), grid.index)
    axes[0, 0].set_xlabel("days from onset")
    axes[0, 0].axvline(0, color="black", linewidth=0.8)
    figure.colorbar(mesh, label="share anomaly", pad=0.015)
    return figure


def _composites(rows: pd.DataFrame, regime: str, highlighted: list[str]) -> Figure:
    figure, axes = panels(2, 2, 6 + rows["method"].nunique() / 12, sharex=True)
    colours = dict(zip(rows["method"].unique(), cycle(OTHER_COLOURS)))
    colours |= dict(zip(highlighted, (RED, BLUE), strict=False)) | {"climatology": "black"}
    truth = rows[(rows["method"] == "climatology") & (rows["composite"] == "fixed-lead")]
    for (composite, title), (top, bottom) in zip(COMPOSITES.items(), axes.T, strict=True):
        top.plot(truth["day"], truth["observed"], color="black", linewidth=2, label="observed")
        for method, line in rows[rows["composite"] == composite].groupby("method", sort=False):
            style = "--" if method == "climatology" else "o-" if len(line) < 5 else "-"
            label = f"{method} ({line['onsets'].max()} onsets)"
            width = 2 if method in highlighted else 1
            pen = {"color": colours[method], "label": label, "linewidth": width, "markersize": 3}
            for panel in (top, bottom):
                panel.plot(line["day"], line["forecast"], style, **pen)
            if method in highlighted:
                band = line["day"], line["forecast_low"], line["forecast_high"]
                bottom.fill_between(*band, color=colours[method], alpha=0.15, linewidth=0)
        top.set(title=title, ylim=(0, 1))
        bottom.set_xlabel("days from onset")
        for panel in (top, bottom):
            panel.axvline(0, color=GREY, linewidth=0.6)
    axes[1, 1].sharey(axes[1, 0])
    axes[1, 0].autoscale(axis="y")
    axes[0, 0].set_ylabel("share of active days")
    axes[1, 0].set_ylabel("forecasts, enlarged")
    figure.suptitle(f"{REGIME_NAMES[regime]} ({regime})")
    legend_below(figure, axes[0, 1], 3)
    return figure
