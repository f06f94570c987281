"""The windows study's page."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from postproc.calendar import Days
from postproc.names import DRIVER_NAMES, MAIN_WEEK, REGIME_NAMES, REGIMES, WEEKS
from postproc.studies.release_windows import LISTED_P_VALUE
from postproc.studies.window_tests import LEVEL
from tasks.base.settings import Settings
from tasks.reports.provenance import describe_inputs
from tasks.reports.studies.charts import BLUE, GREEN, ORANGE, dots_and_bars, legend_below, panels
from tasks.reports.studies.choices import Season, Timing
from tasks.reports.studies.output import Study, with_interval

# The label, the colour, the panel and the shift within it.
SCORES = {
    "base_rate": ("base rate", BLUE, 1, 0),
    "hit_rate": ("hit rate", ORANGE, 2, -0.13),
    "pss": ("Peirce skill score", GREEN, 2, 0.13),
}
LISTED = 12
SHORT_TYPES = {"climatological": "C", "none": ""}
TIMINGS = {
    Timing.OPERATIONAL: "Drivers have the delays with which a bulletin knows them.",
    Timing.PAPER: "Drivers are taken on the start day, as in the paper. No bulletin knows them "
    "so early. The forecasts keep their operational delays.",
}


def write_windows(
    folder: Path,
    settings: Settings,
    days: Days,
    tables: list[pd.DataFrame],
    timing: Timing,
    season: Season,
) -> None:
    """Write the page and windows.csv, from one table for each method."""
    drivers = ", ".join(DRIVER_NAMES.get(name, name) for name in tables[0]["driver"].unique())
    data = f"{describe_inputs(settings)} Drivers: {drivers}. Starts are in {season.months}."
    study = Study(folder, "windows", data=data, days=days, simulated=settings.simulated)
    study.csv("windows", pd.concat(tables).assign(protocol=timing, season=season))
    study.text(
        f"{TIMINGS[timing]} A regime is active when its weekly mean index exceeds 1. Each state is "
        "compared with the inactive MJO or the driver's neutral tercile. Two things are tested "
        "apart: whether the regime comes more or less often (its base rate), and whether the "
        "forecast of it is better or worse (its Peirce skill score)."
    )
    study.text(
        "A bulletin's windows may differ from these. A release tests its headline forecast, on "
        "two starts a week up to its own cut-off, and lists a window whose own p is at most "
        f"{LISTED_P_VALUE}. This study tests the method that you name, and takes base rates from "
        "every day of the archive."
    )
    # Base rates are observed, so they are the same for every method.
    _base_rate_section(study, tables[0])
    for table in tables:
        _method_section(study, table)
    study.finish()


def _base_rate_section(study: Study, table: pd.DataFrame) -> None:
    tested = table.dropna(subset="base_rate_p")
    study.conclude(_conclusion(tested, "base_rate", "how often a regime comes"))
    study.heading("Evidence on base rates")
    study.text(
        f"Of {len(tested)} base rates tested, {tested['base_rate_paper'].sum()} pass the paper's "
        f"bootstrap, which takes days as independent, and {(tested['base_rate_p'] <= LEVEL).sum()} "
        f"pass the test on whole seasons; chance gives about {LEVEL * len(tested):.0f}."
    )
    _evidence_table(study, tested, "base_rate")


def _method_section(study: Study, table: pd.DataFrame) -> None:
    method = table["method"].iloc[0]
    study.heading(f"Evidence on the skill of {method}")
    if len(tested := table.dropna(subset="pss_p")):
        study.conclude(_conclusion(tested, "pss", f"how well {method} forecasts a regime"))
        _evidence_table(study, tested, "pss")
    else:
        study.conclude(f"{method} has too few forecasts in this season to test its skill.")
        study.banner("Too few forecasts in this season to test model windows. Base rates stand.")
    study.figure(
        _overview(table),
        "Colour is the base rate less the reference state's. B marks evidence on the base rate, "
        "and S on the skill: in brackets where it passes its own test but is not significant "
        "among so many. Above them is the paper's type, which goes by signs alone. C: the "
        "regime comes more often; 1: with more hits but no more skill; 2: with more hits and "
        "skill; 3: more hits and skill, without more events. n counts starts, which overlap.",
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


def _conclusion(tested: pd.DataFrame, score: str, subject: str) -> str:
    first = tested.loc[tested[f"{score}_p"].idxmin()]
    count = (tested[f"{score}_q"] <= LEVEL).sum()
    value, number = first[score], ".0%" if score == "base_rate" else ".2f"
    driver = DRIVER_NAMES.get(first["driver"], first["driver"])
    state = f"in phase {first['state']}" if first["state"].isdigit() else first["state"]
    verdict = "Some driver states change" if count else "No driver state clearly changes"
    return (
        f"{verdict} {subject}: with false discoveries held to {LEVEL:.0%}, the result is "
        f"significant in {count or 'none'} of {len(tested)} tests. The strongest evidence"
        f"{'' if count else ', which may be chance,'} is for {REGIME_NAMES[first['regime']]} in "
        f"week {first['week']} when the {driver} is {state}: a {SCORES[score][0]} of "
        f"{value:{number}} against {value - first[f'{score}_anomaly']:{number}} "
        f"(p = {first[f'{score}_p']:.2g})."
    )


def _evidence_table(study: Study, tested: pd.DataFrame, score: str) -> None:
    best = tested.nsmallest(LISTED, f"{score}_p")
    best = best.assign(**{score: best[f"{score}_anomaly"]})
    prefix = "" if score == "base_rate" else "forecast_"
    columns = {
        "cases": best[f"{prefix}cases"],
        "years": best[f"{prefix}years"],
        f"{SCORES[score][0]} anomaly": with_interval(best, score, "+.3f"),
        "p": best[f"{score}_p"],
        "q": best[f"{score}_q"],
        "verdict": np.where(best[f"{score}_q"] <= LEVEL, "significant", "not significant"),
    }
    study.table(
        best[["driver", "state", "week", "regime", "type"]].assign(**columns),
        "The smallest p-values, whatever the type, with 90% intervals from whole seasons. p is for "
        "the one test; q is the share of false discoveries to expect among results this strong, "
        f"and a result is significant when q is at most {LEVEL}.",
    )


def _marks(table: pd.DataFrame, score: str, letter: str) -> np.ndarray:
    passed = [table[f"{score}_q"] <= LEVEL, table[f"{score}_p"] <= LEVEL]
    return np.select(passed, [letter, f"({letter})"], "")


def _overview(table: pd.DataFrame) -> Figure:
    states = table[["driver", "state", "cases"]].drop_duplicates(["driver", "state"])
    figure, axes = panels(1, len(WEEKS), 1.2 + 0.34 * len(states), sharey=True)
    evidence = _marks(table, "base_rate", "B") + _marks(table, "pss", "S")
    table = table.assign(mark=(table["type"].replace(SHORT_TYPES) + "\n" + evidence).str.strip())
    for panel, (week, rows) in zip(axes[0], table.groupby("week"), strict=True):
        anomaly = rows["base_rate_anomaly"].to_numpy().reshape(len(states), -1)
        image = panel.imshow(anomaly, cmap="RdBu_r", vmin=-0.3, vmax=0.3, aspect="auto")
        for (y, x), mark in zip(np.ndindex(anomaly.shape), rows["mark"], strict=True):
            colour = "white" if abs(anomaly[y, x]) > 0.18 else "black"
            panel.text(x, y, mark, ha="center", va="center", fontsize=7, color=colour)
        panel.set_xticks(range(len(REGIMES)), REGIMES, fontsize=8)
        panel.set_title(f"Week {week}")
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
    for name, (label, colour, row, shift) in SCORES.items():
        panel, shown = axes[row, 0], rows.assign(**{name: rows[f"{name}_anomaly"]})
        panel.axhline(0, color="black", linewidth=0.6)
        dots_and_bars(panel, x + shift, shown, name, colour, label)
        passed = shown[name].where(shown[f"{name}_paper"])
        panel.plot(x + shift, passed, "ko", fillstyle="none", markersize=9, markeredgewidth=0.8)
    for panel in axes[:, 0]:
        for edge in np.flatnonzero(rows["driver"].ne(rows["driver"].shift()))[1:]:
            panel.axvline(edge - 0.5, color="grey", linewidth=0.6)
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
