"""The evaluation's page."""

from pathlib import Path

import pandas as pd

from postproc.cases.delays import Protocol
from postproc.evaluation.result import HeldOut
from postproc.evaluation.tables import ALL, REFERENCES
from postproc.names import HEADLINE, MAIN_WEEK
from tasks.reports.evaluation.figures import (
    regime_figure,
    reliability_figure,
    skill_figure,
    weight_figure,
)
from tasks.reports.page import Report

METHOD_OF = {
    Protocol.OPERATIONAL: (
        "Nested cross-validation. The whole training, with its selection of predictors, early "
        "stopping, calibration and weights, is repeated without each fold's July-to-June years "
        "and then scored on them. Inputs have their operational delays. plain_ridge is a "
        "yardstick, and no part of the blend."
    ),
    Protocol.PAPER: (
        "PAPER PROTOCOL, for comparison only: consecutive folds with no gap, no publication "
        "delays, a centred index and predictors chosen on the scored folds. It sees the future, "
        "so no service could reach these scores."
    ),
}
NAMES = {"climatology": "climatology", "ensemble": "the raw ensemble"}


def headline(scores: pd.DataFrame, protocol: Protocol, *, simulated: bool) -> str:
    label = f"{protocol.value} protocol{', SIMULATED data' if simulated else ''}"
    main = _pick(scores, week=MAIN_WEEK, season="winter", quantity="share_active", regime=ALL)
    skills = zip(main["method"], _with_interval(main, "skill_climatology"), strict=True)
    lines = [f"  {method:<22}{skill}" for method, skill in skills]
    title = f"Week-{MAIN_WEEK} share_active, November to March ({label})"
    return "\n".join([title, "Skill against climatology, with its 90% interval:", *lines])


def write_report(
    path: Path,
    held_out: HeldOut,
    tables: dict[str, pd.DataFrame],
    protocol: Protocol,
    *,
    simulated: bool,
) -> None:
    report = Report("Forecast skill", simulated=simulated)
    (report.banner if protocol is Protocol.PAPER else report.text)(METHOD_OF[protocol])
    starts = held_out.table.indexes["start"]
    report.text(
        f"{len(starts)} starts from {starts[0]:%Y-%m-%d} to {starts[-1]:%Y-%m-%d}. Skill is "
        "1 - MSE / the reference's MSE on the same starts. Intervals are 90%, from resampling "
        "whole years; one that spans zero shows no skill. The CSV files beside this page have "
        "every week, season and regime."
    )
    for method, reason in held_out.left_out.items():
        report.text(f"{method} was left out of at least one fold: {reason}.")
    _skill_sections(report, tables["scores"])
    _main_week_sections(report, {name: _pick(t, week=MAIN_WEEK) for name, t in tables.items()})
    report.write(path)


def _skill_sections(report: Report, scores: pd.DataFrame) -> None:
    shares = _pick(scores, quantity="share_active")
    for reference in (name for name in REFERENCES if f"skill_{name}" in scores):
        report.heading(f"Skill against {NAMES[reference]}")
        column, seasons = f"skill_{reference}", shares[shares["season"] != ALL]
        report.figure(
            skill_figure(_pick(seasons, regime=ALL), column),
            "Skill for the share of active days, all regimes together. Right of the line is "
            f"better than {NAMES[reference]}. Each panel has its own scale.",
        )
        report.figure(
            regime_figure(_pick(seasons, method=HEADLINE, week=MAIN_WEEK), column),
            f"The blend's week-{MAIN_WEEK} skill for each regime.",
        )


def _main_week_sections(report: Report, tables: dict[str, pd.DataFrame]) -> None:
    winter = {name: _pick(table, season="winter") for name, table in tables.items()}
    report.heading(f"Week {MAIN_WEEK}, November to March")
    scores = _pick(winter["scores"], regime=ALL)
    scores = scores.assign(skill=_with_interval(scores, "skill_climatology"))
    for quantity, name in {
        "share_active": "MSE",
        "mean_active": "Brier",
        "dominant": "Brier",
    }.items():
        own = _pick(scores, quantity=quantity).rename(columns={"mse": name})
        caption = f"{quantity}: the {name} score and its skill against climatology."
        report.table(own[["method", "cases", "years", name, "skill"]], caption, number="{:.4f}")
    accuracy = winter["accuracy"].assign(right=_with_interval(winter["accuracy"], "accuracy", ""))
    report.table(
        accuracy[["method", "cases", "right"]], "How often the likeliest regime dominated."
    )
    shown = ["regime", "base_rate", "forecast_rate", "hit_rate", "false_alarm_rate", "pss"]
    for kind, event in {"probabilistic": "an active week", "traditional": "dominance"}.items():
        own = _pick(winter["contingency"], method=HEADLINE, table=kind)
        caption = f"The blend's {kind} contingency scores for {event}."
        report.table(own[[*shown, "precision", "f1"]], caption)

    report.heading("Reliability")
    report.figure(
        reliability_figure(_pick(winter["reliability"], regime=ALL)),
        f"Week {MAIN_WEEK}, November to March, all regimes. Calibrated probabilities lie on the "
        "diagonal. Larger dots hold more forecasts; bins with under 30 are not drawn.",
    )
    report.heading("What was learned")
    report.figure(
        weight_figure(tables["weights"]),
        f"The blend's week-{MAIN_WEEK} weights: the mean as a bar, and each fold as a dot.",
    )
    if len(chosen := winter["predictors"]):

        def commonest(names: pd.Series) -> str:
            return ", ".join(f"{name} ({n})" for name, n in names.value_counts().head(4).items())

        counts = chosen.groupby(["method", "regime"], sort=False)["predictor"].agg(commonest)
        report.table(
            counts.reset_index(),
            f"The networks' commonest week-{MAIN_WEEK} winter predictors, with the number of "
            f"folds out of {chosen['fold'].nunique()} that chose each.",
        )


def _pick(table: pd.DataFrame, /, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


def _percent(value: float, low: float, high: float, sign: str = "+") -> str:
    interval = "too few years" if pd.isna(low) else f"{low:{sign}.1%} to {high:{sign}.1%}"
    return f"{value:{sign}.1%} ({interval})"


def _with_interval(table: pd.DataFrame, column: str, sign: str = "+") -> list[str]:
    values = table[[column, f"{column}_low", f"{column}_high"]].to_numpy()
    return [_percent(value, low, high, sign) for value, low, high in values]
