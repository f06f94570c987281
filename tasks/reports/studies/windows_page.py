"""The windows study's page."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from postproc.names import MAIN_WEEK, REGIME_NAMES, REGIMES, WEEKS
from postproc.studies.window_tests import LEVEL
from tasks.reports.studies.charts import BLUE, GREEN, ORANGE, dots_and_bars, legend_below, panels
from tasks.reports.studies.choices import Season, Timing
from tasks.reports.studies.output import Study, with_interval

# The label, the colour, the panel and the shift within it.
SCORES = {
    "base_rate": ("base rate", BLUE, 1, 0),
    "hit_rate": ("hit rate", ORANGE, 2, -0.13),
    "pss": ("Peirce skill score", GREEN, 2, 0.13),
}
SHORT_TYPES = {"climatological": "C", "none": ""}
TIMINGS = {
    Timing.OPERATIONAL: "Drivers have the delays with which a bulletin knows them.",
    Timing.PAPER: "Drivers are taken on the start day, as in the paper. No bulletin knows them "
    "so early. The forecasts keep their operational delays.",
}


def write_windows(
    folder: Path, tables: list[pd.DataFrame], timing: Timing, season: Season, *, simulated: bool
) -> None:
    study = Study(folder, "windows", "Windows of opportunity", simulated=simulated)
    study.csv("windows", pd.concat(tables).assign(protocol=timing, season=season))
    study.text(
        f"Starts are in {season.months}. {TIMINGS[timing]} A regime is active when its weekly "
        "mean index exceeds 1. Each state is compared with the inactive MJO or the driver's "
        "neutral tercile. Base rates use every day as a start; the forecast's scores use its "
        "out-of-fold forecasts."
    )
    study.text(
        "C is a climatological window: the regime comes more often. Type 1 adds more hits but no "
        "more skill; type 2 adds hits and skill; type 3 has more hits and skill without more "
        "events. Types go by sign alone, so most are chance: look at the significance."
    )
    for table in tables:
        _method_section(study, table)
    study.finish()


def _method_section(study: Study, table: pd.DataFrame) -> None:
    study.heading(f"Method: {table['method'].iloc[0]}")
    if table["pss_p"].isna().all():
        study.banner("Too few forecasts in this season to test model windows. Base rates stand.")
    tested = table[table["base_rate_p"].notna()]
    study.text(
        f"Of {len(tested)} base rates tested, {tested['base_rate_paper'].sum()} pass the paper's "
        f"bootstrap, which takes days as independent, and {(tested['base_rate_p'] <= LEVEL).sum()} "
        f"pass the test on whole seasons; chance gives about {LEVEL * len(tested):.0f}. "
        f"Windows significant with false discoveries held to {LEVEL:.0%}: "
        f"{table['significant'].sum()}."
    )
    best = table.dropna(subset="p_value").nsmallest(12, "p_value")
    best = best.assign(base_rate=best["base_rate_anomaly"], pss=best["pss_anomaly"])
    summary = best[["driver", "state", "week", "regime", "type", "cases", "years"]].assign(
        **{
            "base rate anomaly": with_interval(best, "base_rate", "+.2f"),
            "Peirce anomaly": with_interval(best, "pss", "+.3f"),
            "p": best["p_value"],
            "q": best["q_value"],
        }
    )
    study.table(
        summary,
        "The strongest evidence, with 90% intervals from whole seasons. p is for the window "
        "alone; q is the share of false discoveries to expect among windows this strong.",
    )
    study.figure(
        _overview(table),
        "Colour is the base rate less the reference state's, and the text is the type. * passes "
        "the test on whole seasons alone, and ** the control of false discoveries too. Type 3 is "
        "tested on its skill, type 2 on its skill or base rate, and the rest on the base rate. "
        "n counts starts, which overlap.",
    )
    # The paper's own example comes first.
    for regime in reversed(REGIMES):
        study.figure(
            _detail(table[(table["regime"] == regime) & (table["week"] == MAIN_WEEK)], regime),
            "Top: how often the regime came, and how often it was forecast; dashes are the "
            "reference state's rate. Below: each score less the reference state's, with 90% "
            "intervals from whole seasons, where there are enough events. A ring passes the "
            "paper's bootstrap. For a rare regime, the test on whole seasons is stricter than "
            "the bars.",
        )


def _overview(table: pd.DataFrame) -> Figure:
    states = table[["driver", "state", "cases"]].drop_duplicates(["driver", "state"])
    figure, axes = panels(1, len(WEEKS), 1.2 + 0.3 * len(states), sharey=True)
    stars = np.select([table["significant"], table["p_value"] <= LEVEL], ["**", "*"], "")
    table = table.assign(mark=table["type"].replace(SHORT_TYPES) + stars)
    for own, (week, rows) in zip(axes[0], table.groupby("week"), strict=True):
        anomaly = rows["base_rate_anomaly"].to_numpy().reshape(len(states), -1)
        image = own.imshow(anomaly, cmap="RdBu_r", vmin=-0.3, vmax=0.3, aspect="auto")
        for (y, x), mark in zip(np.ndindex(anomaly.shape), rows["mark"], strict=True):
            colour = "white" if abs(anomaly[y, x]) > 0.18 else "black"
            own.text(x, y, mark, ha="center", va="center", fontsize=9, color=colour)
        own.set_xticks(range(len(REGIMES)), REGIMES, fontsize=8)
        own.set_title(f"Week {week}")
    labels = [f"{driver.upper()} {state} (n={n})" for driver, state, n in states.to_numpy()]
    axes[0, 0].set_yticks(range(len(states)), labels, fontsize=9)
    figure.colorbar(image, ax=axes, label="base rate anomaly", extend="both", pad=0.015)
    return figure


def _detail(rows: pd.DataFrame, regime: str) -> Figure:
    figure, axes = panels(3, 1, 6.6, sharex=True)
    rates, base_rates, scores = axes[:, 0]
    x = np.arange(len(rows))
    rates.plot(x - 0.08, rows["base_rate"], "o", color=BLUE, label="observed")
    rates.plot(
        x + 0.08, rows["forecast_rate"], "s", color="black", fillstyle="none", label="forecast"
    )
    rates.set(title=f"{REGIME_NAMES[regime]} ({regime}), week {MAIN_WEEK}", ylabel="rate")
    rates.set_ylim(0, 1.35 * max(rows[["base_rate", "forecast_rate"]].max().max(), 0.05))
    rates.legend(ncols=2, frameon=False, loc="upper right")
    reference = rows["base_rate"] - rows["base_rate_anomaly"]
    rates.hlines(reference, x - 0.5, x + 0.5, color=BLUE, linestyle="--", linewidth=0.7)
    for name, (label, colour, panel, shift) in SCORES.items():
        own, shown = axes[panel, 0], rows.assign(**{name: rows[f"{name}_anomaly"]})
        own.axhline(0, color="black", linewidth=0.6)
        dots_and_bars(own, x + shift, shown, name, colour, label)
        passed = shown[name].where(shown[f"{name}_paper"])
        own.plot(x + shift, passed, "ko", fillstyle="none", markersize=9, markeredgewidth=0.8)
    for own in axes[:, 0]:
        for edge in np.flatnonzero(rows["driver"].ne(rows["driver"].shift()))[1:]:
            own.axvline(edge - 0.5, color="grey", linewidth=0.6)
    kinds = rows["type"].replace(SHORT_TYPES).replace({n: f"type {n}" for n in "123"})
    labels = (
        rows["driver"].str.upper()
        + "\n"
        + rows["state"]
        + "\n"
        + kinds
        + "\nn="
        + rows["cases"].astype(str)
    )
    scores.set_xticks(x, labels, fontsize=min(9, 160 / len(rows)))
    scores.set(ylabel="score anomaly", xlim=(-0.5, len(rows) - 0.5))
    base_rates.set_ylabel("base rate anomaly")
    legend_below(figure, scores)
    return figure
