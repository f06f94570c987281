"""The interannual study's files and page."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.studies.interannual import EL_NINO, LA_NINA, SUBSET_MEMBERS, SUBSETS, enso_composites
from postproc.studies.winter_regimes import NAMES, POOLED, compare_assignments
from tasks.base.settings import Settings
from tasks.reports.provenance import describe_inputs
from tasks.reports.studies.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    dots_and_bars,
    draw_map,
    legend_below,
    panels,
    wrapped,
)
from tasks.reports.studies.interannual import Interannual, regressions
from tasks.reports.studies.output import Study, with_interval

LEVEL = 0.05
FEW_WINTERS = 20
POOR_MATCH = 0.6
LINES: tuple[dict, ...] = (
    {"color": "black", "marker": ".", "linewidth": 1},
    {"color": ORANGE, "linewidth": 3},
    {"color": GREEN, "linestyle": "--"},
)
EVENT_COLOURS = {EL_NINO: RED, LA_NINA: BLUE}


def write_interannual(folder: Path, settings: Settings, found: Interannual) -> None:
    """Write the page, its tables and the regimes' maps."""
    data = f"{describe_inputs(settings)} Days are from December to March."
    days = found.probability["day"]
    study = Study(folder, "interannual", data=data, days=days, simulated=settings.simulated)
    table = regressions(found)
    study.conclude(_regression_conclusion(table))
    for gap in found.gaps:
        study.banner(gap)
    _regimes(study, found)
    _assignment(study, found)
    _winters(study, found)
    if len(found.detection):
        study.heading("What ten members detect")
        study.csv("detection", found.detection)
        for _, rows in found.detection.groupby("enso_class"):
            study.figure(
                _detection(rows),
                f"Means over {SUBSETS} random subsets of {SUBSET_MEMBERS} of the {found.members} "
                "members; bands hold 90% of them. A peak is a winter above that percentile, and a "
                "trough mirrors it. A useful signal has its solid line high and its dotted line "
                "low. Subsets of a small ensemble are nearly the same, so they understate the "
                "sampling noise.",
            )
    if len(table):
        study.heading("Regressions")
        study.csv("regressions", table)
        if (winters := table["winters"].min()) < FEW_WINTERS:
            study.banner(
                f"With as few as {winters} winters, these Bayes factors are far too large."
            )
        shown = table.assign(slope=with_interval(table, "slope")).drop(
            columns=["slope_low", "slope_high"]
        )
        study.table(
            shown.rename(columns=lambda name: name.replace("_", " ")),
            "Observed winter frequency on each predictor, with 90% intervals. A Bayes factor from "
            "3 to 20 is positive evidence against a constant, and above 20 strong. A slope near 1 "
            "on the model means that its signal has the right size. The model's days are leads 15 "
            "to 46 of runs started through the winter, so this is no seasonal forecast.",
        )
    study.finish()


def _regression_conclusion(table: pd.DataFrame) -> str:
    """Which regimes' winter frequencies follow ENSO, and which the model's."""
    sentences = []
    for source, name in (("ENSO", "ENSO"), ("model", "the model's")):
        if table.empty or not (table["source"] == source).any():
            sentences.append(f"Whether winter frequencies follow {name} could not be tested.")
            continue
        fits = table[table["source"] == source].drop_duplicates("regression")
        best = fits.loc[fits["bayes_factor"].idxmax()]
        sentences.append(
            f"Observed winter frequencies follow {name} in "
            f"{(fits['p_value'] <= LEVEL).sum() or 'none'} of {len(fits)} regressions at "
            f"p = {LEVEL}, where chance gives {LEVEL * len(fits):.1f}. The strongest is "
            f"{best['regression']}, over {best['winters']} winters (p = {best['p_value']:.2g})."
        )
    return " ".join(sentences)


def _regimes(study: Study, found: Interannual) -> None:
    coords = {"regime": list(NAMES), "latitude": LATITUDES, "longitude": LONGITUDES}
    centroids = xr.DataArray(found.regimes.centroids, coords)
    match = found.regimes.name_correlation
    study.netcdf(
        "regimes", xr.Dataset({"height_anomaly": centroids, "name_correlation": ("regime", match)})
    )
    figure, axes = panels(2, 3, 5)
    size = float(np.abs(centroids).max())
    for panel, field, correlation in zip(axes.flat, centroids, match, strict=True):
        mesh = draw_map(panel, field, cmap="RdBu_r", vmin=-size, vmax=size)
        panel.set_title(f"{field['regime'].item()} (match {correlation:.2f})")
    figure.colorbar(mesh, ax=axes, label="500 hPa height anomaly (m)", pad=0.015)
    study.heading("Six regimes")
    if poor := [name for name, value in zip(NAMES, match, strict=True) if value < POOR_MATCH]:
        study.banner(
            f"A poor match to the name: {', '.join(poor)}. Read the map, and do not set these "
            "beside the paper's regimes."
        )
    study.figure(
        figure,
        "k-means on unfiltered December-to-March days, over our box (30-90N, 80W-40E), not the "
        "paper's (20-80N, 90W-30E), so they differ from its regimes and the bulletin's seven. "
        "The match is the correlation with an idealised pattern of that name. As in the paper, "
        "anomalies are from one fixed winter mean, so a cluster of one sign may be the seasonal "
        "cycle.",
    )


def _assignment(study: Study, found: Interannual) -> None:
    table = compare_assignments(found.probability)
    study.csv("interannual", table)
    figure, axes = panels(1, 2, 3.4)
    for panel, quantity in zip(axes[0], ("frequency", "persistence"), strict=True):
        groups = table[table["regime"] != POOLED].groupby("assignment")
        for (name, rows), shift, colour in zip(groups, (-0.1, 0.1), (GREY, BLUE), strict=True):
            dots_and_bars(panel, np.arange(len(NAMES)) + shift, rows, quantity, colour, str(name))
        panel.set_xticks(range(len(NAMES)), NAMES)
        panel.set_title(quantity.capitalize())
    legend_below(figure, axes[0, 0])
    overall = table[table["regime"] == POOLED]
    sequential = overall[overall["assignment"] == "sequential"]
    study.conclude(
        "Sequential assignment changes the chance that a regime lasts another day by "
        f"{with_interval(sequential, 'persistence_change', '+.3f').item()}, to "
        f"{sequential['persistence'].item():.3f}."
    )
    study.heading("Hard against sequential assignment")
    study.figure(
        figure,
        f"From {table['days'].iloc[0]} days, with 90% intervals from whole winters. Hard takes the "
        "nearest regime; sequential weighs that against yesterday's. Persistence is the chance "
        "that today's likeliest regime is tomorrow's too.",
    )
    study.table(
        overall[["assignment"]].assign(
            persistence=with_interval(overall, "persistence", ".3f"),
            change=with_interval(overall, "persistence_change", "+.3f"),
            **{"mean spell, days": overall["spell_days"]},
        ),
        "All regimes together. The change is from hard assignment. Both see the same winters, so "
        "it is far surer than the overlap of their intervals suggests.",
        number="{:.1f}",
    )


def _winters(study: Study, found: Interannual) -> None:
    wide = pd.concat(found.frequencies, names=["source", "winter"]).rename_axis(columns="regime")
    table = wide.stack().rename("frequency").reset_index()
    table["enso_class"] = table["winter"].map(found.classes)
    if found.enso is not None:
        table["enso"] = table["winter"].map(found.enso)
    study.csv("winters", table)
    figure, axes = wrapped(len(NAMES), 2, 2.1)
    for panel, name in zip(axes, NAMES, strict=True):
        for (source, rows), style in zip(found.frequencies.items(), LINES, strict=False):
            winters = range(rows.index[0], rows.index[-1] + 1)
            panel.plot(rows[name].reindex(winters), label=source, **style)
        for event, colour in EVENT_COLOURS.items():
            if len(events := table.loc[table["enso_class"] == event, "winter"].unique()):
                full = panel.get_xaxis_transform()
                panel.vlines(
                    events, 0, 1, colour, linewidth=5, alpha=0.3, transform=full, label=event
                )
        panel.set_title(name)
        panel.locator_params(axis="x", integer=True)
    figure.supylabel("frequency")
    legend_below(figure, axes[0])
    study.heading("Winter frequencies and ENSO")
    study.figure(
        figure,
        f"The mean sequential probability in each of {table['winter'].nunique()} winters, named "
        "for its January. Bands mark ENSO events.",
    )
    if table["enso_class"].notna().any():
        parts = {s: enso_composites(rows, found.classes) for s, rows in found.frequencies.items()}
        composites = pd.concat(parts, names=["source", "row"]).reset_index("source")
        study.csv("enso", composites)
        composites = composites.reset_index(drop=True)
        cells = composites.assign(cell=with_interval(composites, "frequency"))
        shown = cells.pivot(
            index=["source", "enso_class", "winters"], columns="regime", values="cell"
        )
        study.table(
            shown[list(NAMES)].reset_index().rename(columns={"enso_class": "ENSO"}),
            "Mean frequency by ENSO class, with the 90% interval that the scatter of all winters "
            "gives a mean of so few. Overlapping intervals are no evidence of a response.",
        )


def _detection(rows: pd.DataFrame) -> Figure:
    figure, axes = wrapped(len(NAMES), 3, 2.1)
    for panel, (name, lines) in zip(axes, rows.groupby("regime", sort=False), strict=True):
        for (extreme, line), colour in zip(lines.groupby("extreme"), (ORANGE, BLUE), strict=True):
            x = line["percentile"]
            panel.plot(x, line["detection"], "o-", color=colour, label=f"{extreme}s: detection")
            panel.plot(
                x,
                line["false_alarm_ratio"],
                ":",
                color=colour,
                label=f"{extreme}s: false alarm ratio",
            )
            band = line["detection_low"], line["detection_high"]
            panel.fill_between(x, *band, color=colour, alpha=0.15, linewidth=0)
        panel.set(title=name, xlabel="percentile", ylim=(-0.05, 1.05))
    event, events, winters = rows[["enso_class", "events", "winters"]].iloc[0]
    figure.suptitle(f"{event}: {events} of {winters} winters")
    legend_below(figure, axes[0])
    return figure
