"""The evaluation's sections on days, calendar periods and spells."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from postproc.calendar import SEASONS
from postproc.evaluation.trajectories import DAYS_APART
from postproc.evaluation.trajectory_tables import ALL, RANK_BINS
from tasks.reports.evaluation.figures import MIN_BIN, PLAIN
from tasks.reports.page import Report

RELIABILITY_WEEKS = (1, 2, 3, 4)
SKILL = ["cases", "skill", "skill_low", "skill_high"]


def horizon_sentence(tables: dict[str, pd.DataFrame]) -> str:
    horizons = tables["skill_horizon"].query("view == 'active' and season != @ALL")
    if horizons.empty:
        return "There are too few years to give a skill horizon."
    days = (f"day {row.skill_horizon} in {row.season}" for row in horizons.itertuples())
    return f"Skill horizon of the daily probabilities: {', '.join(days)}."


def trajectory_sections(report: Report, tables: dict[str, pd.DataFrame]) -> None:
    whole_year = {name: t[t["season"] == ALL] for name, t in tables.items() if "season" in t}
    report.heading("Days, calendar periods and spells")
    report.text(
        "Up to the skill horizon, the 90% interval of every day's skill against climatology lies "
        f"above zero. These scores use starts at least {DAYS_APART} days apart."
    )
    report.figure(
        _lead_figure(tables["day_scores"].query("view == 'active'")),
        "Brier skill of the daily chance that a regime is active, with its 90% interval. The scale "
        "is linear within 2% of zero, and logarithmic beyond.",
    )
    report.figure(
        _reliability_figure(whole_year["day_reliability"]),
        f"Reliability of the daily probabilities. Bins with under {MIN_BIN} are not drawn.",
    )
    report.figure(
        _rank_figure(whole_year["ranks"]),
        "Where the observed index fell among the trajectories. Right spread gives level bars.",
    )
    report.table(
        whole_year["period_scores"][["kind", "begins_in_week", *SKILL]],
        "Calendar periods: the skill of share_active against climatology, all year.",
    )
    rates = ["forecast", "observed", "excess_low", "excess_high"]
    report.table(
        whole_year["spell_scores"][["spell", "days", *rates, *SKILL]],
        "Spells within 30 days: their mean probability, how often they came, the interval of the "
        "difference, and the Brier skill.",
    )
    report.table(
        whole_year["agreement"][["first_lead", "last_lead", "mean_difference", *SKILL]],
        "The trajectories against the blend, whose weeks 3 and 4 are interpolated for leads 18 to "
        "24: the mean difference in share_active, and their skill relative to it.",
        number="{:.4f}",
    )


def _lead_figure(scores: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    for axes, season in zip(figure.subplots(1, 2, sharey=True), SEASONS, strict=True):
        days = scores[scores["season"] == season]
        axes.fill_between(
            days["lead"], days["skill_low"], days["skill_high"], color=PLAIN, alpha=0.2
        )
        axes.plot(days["lead"], days["skill"], color=PLAIN)
        axes.axhline(0, color="0.4", linewidth=1)
        axes.set_yscale("symlog", linthresh=0.02)
        axes.set(title=season, xlabel="lead day", yticks=[-0.01, 0, 0.01, 0.02, 0.05, 0.1, 0.3, 1])
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _reliability_figure(bins: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    bins = bins[bins["week"].isin(RELIABILITY_WEEKS) & (bins["forecasts"] >= MIN_BIN)]
    views = bins.groupby("view", sort=False)
    panels = figure.subplots(1, len(views), sharey=True, squeeze=False)[0]
    for axes, (view, weeks) in zip(panels, views, strict=True):
        axes.axline((0, 0), slope=1, color="0.6", linewidth=1)
        for week, points in weeks.groupby("week"):
            axes.plot(points["forecast"], points["observed"], ".-", label=f"week {week}")
        axes.set(title=view, xlabel="forecast probability", xlim=(0, 1), ylim=(0, 1))
    panels[0].set_ylabel("observed frequency")
    panels[0].legend()
    return figure


def _rank_figure(ranks: pd.DataFrame) -> Figure:
    figure = Figure((10, 2.6), layout="constrained")
    leads = ranks.groupby("lead")
    panels = figure.subplots(1, len(leads), sharey=True)
    for axes, (lead, bins) in zip(panels, leads, strict=True):
        axes.bar(bins["bin"] + 1, bins["share"], color=PLAIN)
        axes.vlines(bins["bin"] + 1, bins["share_low"], bins["share_high"], color="black")
        axes.axhline(1 / RANK_BINS, color="0.4", linewidth=1)
        axes.set(title=f"Lead {lead}", xlabel="tenth of the members, lowest first")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
