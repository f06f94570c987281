"""The signal-and-noise study: its files, and its page for indices and regimes.

Anomalies are from each ensemble's own climatology for that period, fitted with annual harmonics.
`signal.csv` has a row for each series and period, and `signal.nc` the same quantities as maps. The
maps' area means are in `signal-area-means.csv`, or in `signal.csv` when there are no series.

- `mean_variance`, `spread_variance`. Meaning, with M members: Variance of the ensemble mean; mean
  variance about it, with divisor M. Paper's equation: 5, 6.
- `signal_to_noise`. Meaning, with M members: Their ratio. Pure noise gives 1/(M-1). Paper's
  equation: 7.
- `skill`. Meaning, with M members: Anomaly correlation with the observations. Paper's equation: 8.
- `perfect_skill_ratio`. Meaning, with M members: The skill that the ratio implies. Paper's
  equation: 10.
- `perfect_skill_members`. Meaning, with M members: The skill of the other members in predicting
  each one.
- `signal_variance`, `signal_share`. Meaning, with M members: The mean's variance less the noise
  left in it; its share of the total. Paper's equation: 12.
- `members_needed`. Meaning, with M members: The size at which signal is 2/3 of the mean's variance;
  empty without signal. Paper's equation: 14, on `signal_variance`.
- `spread_error_correlation`. Meaning, with M members: Over starts, of spread variance with squared
  error.
- `predictable_components_ratio`. Meaning, with M members: Above 1, the model's signal is too weak.
- `correlation`, `rmse`, `bias`, `spread`. Meaning, with M members: Of the values as they come;
  `spread` has divisor M-1.
- `X_change`, `experiment_skill`. Meaning, with M members: The experiment less the control; the
  experiment's own skill.
- `teleconnection_variance`. Meaning, with M members: The signal variance that the experiment adds.
  Paper's equation: 13.
- `teleconnection_members_needed`. Meaning, with M members: Members needed for it, where skill gains
  0.05 or more. Paper's equation: 14.
- `mean_change_error_correlation`, `spread_change_error_correlation`. Meaning, with M members: Over
  starts, of the change in squared error with the size of that in squared mean, and with that in
  spread.

The two experiments share their bootstrap draws, and a change is significant when its interval
leaves out zero.

`--nao` projects sea-level pressure on the first EOF of the observed November-to-March monthly means
(20-80N, 90W-40E). `--pna FILE` projects on their regression (40-75N, 150E-90W) on a published
index: CPC's monthly or daily file, or a `date,value` table. Both need 25 such months.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from postproc.studies.hindcasts import FORTNIGHTS, samples
from postproc.studies.signal import LEAST_GAIN, signal_and_noise, start_changes
from postproc.verification.bootstrap import MIN_YEARS
from tasks.reports.studies.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    dots_and_bars,
    legend_below,
    literal,
    panels,
    wrapped,
)
from tasks.reports.studies.choices import Resample, UserFiles
from tasks.reports.studies.output import Study, period_words, with_interval
from tasks.reports.studies.pressure import index_hindcast
from tasks.reports.studies.signal_maps import main_period, map_section
from tasks.reports.studies.user_files import read_hindcast

MAX_PANELS = 12
SKILLS = {
    "skill": ("actual", BLUE),
    "perfect_skill_ratio": ("perfect model, from the ratio", ORANGE),
    "perfect_skill_members": ("perfect model, member against the rest", GREEN),
    "experiment_skill": ("actual, experiment", RED),
}
VARIANCES = {
    "spread_variance": ("spread", GREY),
    "mean_variance": ("ensemble mean", ORANGE),
    "signal_variance": ("signal", BLUE),
    "teleconnection_variance": ("signal added by the experiment", RED),
}
SUMMARY = {
    "skill": ("skill", ".2f"),
    "signal_to_noise": ("ratio", ".2f"),
    "signal_variance": ("signal variance", ".3g"),
    "members_needed": ("members needed", ".0f"),
    "spread_error_correlation": ("spread against error", "+.2f"),
}
CHANGES = {
    "skill_change": ("change in skill", "+.2f"),
    "teleconnection_variance": ("teleconnection variance", ".3g"),
    "teleconnection_members_needed": ("members needed", ".0f"),
    "mean_change_error_correlation": ("mean against error", "+.2f"),
    "spread_change_error_correlation": ("spread against error", "+.2f"),
}


def signal_of_files(
    folder: Path,
    files: UserFiles,
    resample: Resample,
    *,
    nao: bool = False,
    pna: Path | None = None,
) -> None:
    hindcast = read_hindcast(files)
    hindcasts = [hindcast]
    if nao or pna:
        hindcasts.insert(0, index_hindcast(hindcast, files, nao=nao, pna=pna))
    about = f"{hindcast.attrs['variable']} in {files.file.name}."
    if files.experiment:
        about += f" The experiment is {files.experiment.name}, on the starts that both have."
    write_signal(folder, hindcasts, about, resample, simulated=bool(hindcast.attrs["simulated"]))


def write_signal(
    folder: Path, hindcasts: list[xr.Dataset], about: str, resample: Resample, *, simulated: bool
) -> None:
    """`hindcasts` are one of series, one of maps, or both in that order."""
    results = [signal_and_noise(each, by_year=resample == Resample.YEARS) for each in hindcasts]
    study = Study(folder, "signal", data=about, days=hindcasts[0]["start"], simulated=simulated)
    study.text(
        "Anomalies are from each ensemble's own climatology for that lead. Intervals are "
        f"90%, from resampling {'whole years' if resample == Resample.YEARS else 'single starts'}."
    )
    sizes = results[0][["cases", "years", "members"]].to_dataframe().reset_index()
    study.table(sizes, "Sample sizes. Periods with too few cases are left out.")
    if sizes["years"].min() < MIN_YEARS:
        study.banner(
            f"Too few cases: fewer than {MIN_YEARS} years give no interval from whole years, and "
            "a climatology from so few takes much of the signal with it."
        )
    for hindcast, result in zip(hindcasts, results, strict=True):
        if "series" in result.dims:
            _series_section(study, hindcast, result)
        else:
            map_section(study, result, hindcast.attrs["units"], alone=len(results) == 1)
    study.finish()


def _series_section(study: Study, hindcast: xr.Dataset, result: xr.Dataset) -> None:
    table = result.to_dataframe(["series", "period"]).dropna(subset="skill").reset_index()
    first = ["series", "period", "cases", "years", "members"]
    study.csv("signal", table[[*first, *table.columns.drop(first)]])
    study.conclude(_conclusion(table))
    table = table[table["series"].isin(table["series"].unique()[:MAX_PANELS])]
    study.heading("Indices")
    if result.sizes["series"] > MAX_PANELS:
        study.text(f"The first {MAX_PANELS} are shown. signal.csv has all.")
    members = table["members"].iloc[0]
    study.figure(
        _by_period(table, SKILLS, "anomaly correlation"),
        "Actual skill against the skill with which the model predicts itself. Actual below "
        "perfect means that the model believes in more signal than verifies. The estimate from "
        f"the ratio stays above zero for pure noise: {(2 * members - 1) ** -0.5:.2f} with these "
        f"{members} members. Bars are 90% intervals; the member-by-member estimate has none.",
    )
    study.figure(
        _by_period(table, VARIANCES, "variance"),
        "The ensemble mean's variance is signal plus the noise that so few members leave in it. "
        "A signal whose bar reaches zero cannot be told from none.",
    )
    study.table(
        _summary(table, SUMMARY),
        "The ratio is the mean's variance over the spread's. Members needed make the signal two "
        "thirds of the mean's variance; none suffice without a signal. The last column correlates "
        "each start's spread with its squared error: near zero, a tight ensemble is no surer.",
    )
    study.table(
        table[
            [
                "series",
                "period",
                "correlation",
                "rmse",
                "bias",
                "spread",
                "predictable_components_ratio",
            ]
        ].rename(columns=lambda name: name.replace("_", " ")),
        "The ensemble as it comes, with its bias; a seasonal cycle flatters this correlation. "
        "A ratio of predictable components above 1 means that the model's signal is too weak.",
    )
    if "experiment" in hindcast:
        study.heading("Indices: the experiment less the control")
        study.table(
            _summary(table, CHANGES),
            "A change is significant when its interval leaves out zero. Members needed is given "
            f"where skill gains {LEAST_GAIN} or more. The last two columns correlate each start's "
            "change in error with the size of its change in squared mean, and that in spread.",
        )
        for name in table["series"].unique():
            study.figure(
                _starts(hindcast.sel(series=[name], period=[table["period"].iloc[-1]]), name),
                "One dot for each start. A downward slope on the left means that the error falls "
                "where the mean moves. No slope on the right means that spread says nothing of it.",
            )


def _conclusion(table: pd.DataFrame) -> str:
    """In how many series each period has skill, and how that compares with the model's belief."""
    if table.empty:
        return "No index has enough cases."
    period = main_period(table["period"].unique().tolist())
    rows = table[table["period"] == period]
    skilful, with_signal = (
        (rows[f"{name}_low"] > 0).sum() for name in ("skill", "signal_variance")
    )
    verdict = (
        f"skill is significant in {skilful} of {len(rows)} series, and the ensemble's signal in "
        f"{with_signal}"
        if rows["skill_low"].notna().any()
        else "there are too few years to tell skill from chance"
    )
    text = (
        f"For {period_words(period)}, {verdict}. The mean anomaly correlation is "
        f"{rows['skill'].mean():.2f}, where the model predicts its own members with "
        f"{rows['perfect_skill_members'].mean():.2f}."
    )
    if "skill_change" in rows:
        text += (
            f" The experiment changes it by {rows['skill_change'].mean():+.2f}, with a significant "
            f"gain in {(rows['skill_change_low'] > 0).sum()} of {len(rows)}."
        )
    return text


def _summary(table: pd.DataFrame, columns: dict[str, tuple[str, str]]) -> pd.DataFrame:
    cells = {label: with_interval(table, name, form) for name, (label, form) in columns.items()}
    return table[["series", "period"]].assign(**cells)


def _by_period(table: pd.DataFrame, columns: dict[str, tuple[str, str]], unit: str) -> Figure:
    figure, axes = wrapped(table["series"].nunique(), height=3)
    shown = [name for name in columns if name in table]
    for panel, (series, rows) in zip(axes, table.groupby("series", sort=False), strict=True):
        x = np.arange(len(rows))
        for name, shift in zip(shown, np.linspace(-0.2, 0.2, len(shown)), strict=True):
            dots_and_bars(panel, x + shift, rows, name, columns[name][1], columns[name][0])
        panel.axhline(0, color="black", linewidth=0.6)
        if 0 < (weeks := (~rows["period"].isin(list(FORTNIGHTS))).sum()) < len(rows):
            panel.axvline(weeks - 0.5, color=GREY, linewidth=0.6)
        weekly = rows["period"].str.startswith("week").all()
        labels = [literal(p.split()[-1] if weekly else p) for p in rows["period"]]
        panel.set_xticks(x, labels, fontsize=8)
        panel.set(
            title=literal(series), xlabel="weeks" if weekly else "", xlim=(-0.6, len(x) - 0.4)
        )
    figure.supylabel(unit)
    legend_below(figure, axes[0], 4)
    return figure


def _starts(hindcast: xr.Dataset, name: str) -> Figure:
    ((period, sample),) = samples(hindcast)
    changes = start_changes(sample, sample.area)
    figure, axes = panels(1, 2, 3.2, sharey=True)
    axes[0, 0].plot(np.abs(changes["mean_square"]), changes["error"], ".", color=BLUE)
    axes[0, 0].set(xlabel="size of the change in squared mean", ylabel="change in squared error")
    axes[0, 1].plot(changes["spread"], changes["error"], ".", color=ORANGE)
    axes[0, 1].set_xlabel("change in spread variance")
    figure.suptitle(literal(f"{name}, {period}: {len(sample.starts)} starts"))
    return figure
