"""The evaluation's page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from postproc.cases.delays import Protocol
from postproc.evaluation.result import HeldOut
from postproc.evaluation.tables import ALL, REFERENCES
from postproc.names import HEADLINE, MAIN_WEEK
from tasks.base.settings import Settings
from tasks.reports.evaluation.figures import (
    regime_figure,
    reliability_figure,
    skill_figure,
    weight_figure,
)
from tasks.reports.evaluation.trajectory_report import horizon_sentence, trajectory_sections
from tasks.reports.page import Report
from tasks.reports.provenance import WINDOWS_PAPER, describe_inputs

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
SCORE_NAMES = {"share_active": "MSE", "mean_active": "Brier", "dominant": "Brier"}
PAIRED = "paired difference from the best"
NAMES = {"climatology": "climatology", "ensemble": "the raw ensemble"}


def headline(
    tables: dict[str, pd.DataFrame], protocol: Protocol, only: Sequence[str], *, simulated: bool
) -> str:
    """The conclusion and the main table, for a terminal."""
    label = f"{protocol.value} protocol{', SIMULATED data' if simulated else ''}"
    main = _ranked(tables, "share_active")
    width = main["method"].str.len().max() + 2
    rows = [("", "Skill against climatology", "Paired difference from the best")]
    rows += main[["method", "skill", PAIRED]].itertuples(index=False)
    lines = [f"  {method:<{width}}{skill:<30}{paired}" for method, skill, paired in rows]
    title = f"Week-{MAIN_WEEK} share_active, November to March ({label}), with 90% intervals:"
    return "\n".join([*_conclusions(main, protocol, only), title, *lines])


def write_report(
    path: Path,
    settings: Settings,
    held_out: HeldOut,
    tables: dict[str, pd.DataFrame],
    trajectory_tables: dict[str, pd.DataFrame],
    protocol: Protocol,
    only: Sequence[str],
) -> None:
    starts = held_out.table.indexes["start"]
    report = Report(
        "Forecast skill",
        data=f"{describe_inputs(settings)} {len(starts)} starts from {starts[0]:%Y-%m-%d} to "
        f"{starts[-1]:%Y-%m-%d}.",
        days=starts,
        paper=WINDOWS_PAPER,
        simulated=settings.simulated,
    )
    if protocol is Protocol.PAPER:
        report.conclude("These scores see the future, and are only for comparison with the paper.")
    for text in _conclusions(_ranked(tables, "share_active"), protocol, only):
        report.conclude(text)
    (report.banner if protocol is Protocol.PAPER else report.text)(METHOD_OF[protocol])
    report.text(
        "Skill is 1 - MSE / the reference's MSE on the same starts. Intervals are 90%, from "
        "resampling whole years; one that spans zero shows no skill. The CSV files beside this "
        "page have every week, season and regime."
    )
    for method, reason in held_out.left_out.items():
        report.text(f"{method} was left out of at least one fold: {reason}.")
    _ranking_section(report, tables)
    _skill_sections(report, tables["scores"], _ranked(tables, "share_active")["method"].tolist())
    _main_week_sections(report, {name: _pick(t, week=MAIN_WEEK) for name, t in tables.items()})
    if trajectory_tables:
        report.conclude(horizon_sentence(trajectory_tables))
        trajectory_sections(report, trajectory_tables)
    report.write(path)


def _ranked(tables: dict[str, pd.DataFrame], quantity: str) -> pd.DataFrame:
    """Winter's week-3 scores, best first, with `skill` and the paired difference in words."""
    main = {"week": MAIN_WEEK, "season": "winter", "quantity": quantity}
    table = _pick(tables["ranking"], **main).merge(_pick(tables["scores"], regime=ALL, **main))
    paired = pd.Series(_with_interval(table, "from_best")).mask(table["method"] == table["best"])
    skill = _with_interval(table, "skill_climatology")
    return table.assign(skill=skill, **{PAIRED: paired.fillna("the best")})


def _what_was_scored(protocol: Protocol, only: Sequence[str]) -> str:
    """`only` has the methods that the blend was limited to, if it was."""
    if only:
        return f"The {HEADLINE} of {', '.join(only)} alone, which is not the bulletins' own,"
    if protocol is Protocol.PAPER:
        return f"The {HEADLINE} under the paper's protocol, which no bulletin uses,"
    return f"The {HEADLINE}, which bulletins publish,"


def _conclusions(ranked: pd.DataFrame, protocol: Protocol, only: Sequence[str]) -> list[str]:
    """Whether the headline has skill, and which methods the best one clearly beats."""
    headline, best = ranked[ranked["method"] == HEADLINE].iloc[0], ranked["best"].iloc[0]
    low = headline["skill_climatology_low"]
    verdict = "unknown" if pd.isna(low) else "proven" if low > 0 else "no proven"
    texts = [
        f"{_what_was_scored(protocol, only)} has {verdict} skill in week {MAIN_WEEK} from "
        f"November to March: {headline['skill']} against climatology."
    ]
    rivals = ranked[ranked["method"] != best].dropna(subset="from_best_high")
    if len(rivals):
        level = ", ".join(rivals["method"][rivals["from_best_high"] >= 0])
        texts.append(
            f"The best method is {best}. On the same starts it clearly beats "
            f"{(rivals['from_best_high'] < 0).sum()} of {len(rivals)} others"
            f"{f', and cannot be told from {level}' if level else ''}."
        )
    return texts


def _ranking_section(report: Report, tables: dict[str, pd.DataFrame]) -> None:
    report.heading(f"Methods, best first: week {MAIN_WEEK}, November to March")
    report.text(
        "Methods share their good and bad years, so their own intervals overlap even where one is "
        "steadily better. The paired difference compares each with the best on the starts that "
        "both forecast: an interval below zero sets it apart. The best is chosen on these very "
        "scores, which flatters it a little."
    )
    for quantity, score in SCORE_NAMES.items():
        table = _ranked(tables, quantity).rename(columns={"mse": score})
        report.table(
            table[["method", "cases", "years", score, "skill", PAIRED]],
            f"{quantity}: the {score} score and its skill against climatology.",
            number="{:.4f}",
        )


def _skill_sections(report: Report, scores: pd.DataFrame, order: list[str]) -> None:
    rank = {method: position for position, method in enumerate(order)}
    shares = _pick(scores, quantity="share_active")
    shares = shares.sort_values("method", key=lambda names: names.map(rank), kind="stable")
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
    report.heading(f"Hits and false alarms: week {MAIN_WEEK}, November to March")
    accuracy = winter["accuracy"].assign(right=_with_interval(winter["accuracy"], "accuracy", ""))
    accuracy = accuracy.sort_values("accuracy", ascending=False, kind="stable")
    report.table(
        accuracy[["method", "cases", "right"]], "How often the likeliest regime dominated."
    )
    shown = ["regime", "base_rate", "forecast_rate", "hit_rate", "false_alarm_rate", "pss"]
    for kind, event in {"probabilistic": "an active week", "traditional": "dominance"}.items():
        rows = _pick(winter["contingency"], method=HEADLINE, table=kind)
        caption = f"The blend's {kind} contingency scores for {event}."
        report.table(rows[[*shown, "precision", "f1"]], caption)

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
