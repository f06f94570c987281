"""The member-weights study, from a hindcast to its page.

Each place gets non-negative member weights that sum to 1 and minimise the RMSE of detrended
anomalies. Means, trends and weights come from the training years alone; the paper appears to
detrend over all years. Validation leaves out one year at a time, and then a third of the years.

- `exact` (default): The optimum, by non-negative least squares. No search can beat it in training.
- `paper`: The genetic algorithm at the paper's settings; at most 500,000 searches.
- `tuned`: The genetic algorithm at the blend's settings.

`weights.csv` has the `gain`, the cut in mean squared error over all places. Its `verdict` is `gain`
only if the whole interval is above zero. `weights.nc` has the weights, correlation and RMSE maps,
and both tests: `plain_p` and `weighted_p` against zero correlation, and the one-sided
`improvement_p`. Series get `weights-by-series.csv` and `member-weights.csv` instead.
"""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from postproc.calendar import winter_year
from postproc.errors import InputError
from postproc.learning.exact_weights import exact_weights
from postproc.learning.genetic import DEFAULT, PAPER, evolve_weights
from postproc.regimes.grid import area_weights
from postproc.studies.weights import LEVEL, member_weights
from tasks.base.progress import track
from tasks.reports.studies.charts import BLUE, MapRow, literal, map_grid, wrapped
from tasks.reports.studies.choices import Solver, UserFiles
from tasks.reports.studies.output import Study, period_words, with_interval
from tasks.reports.studies.user_files import read_hindcast

DEFAULT_PERIODS = ("week 3",)
SOLVERS: dict[Solver, tuple[Callable[[np.ndarray], np.ndarray], str]] = {
    Solver.EXACT: (exact_weights, "the exact optimum, which the genetic algorithm approaches"),
    Solver.PAPER: (partial(evolve_weights, settings=PAPER), "evolved at the paper's settings"),
    Solver.TUNED: (partial(evolve_weights, settings=DEFAULT), "evolved at the blend's settings"),
}
MAX_SEARCHES = 500_000
FEW_YEARS = 20
MAX_SHOWN = 6
COLOURS = "In the last row red is a gain from weighting, and blue a loss."

log = logging.getLogger(__name__)


def weights_of_files(folder: Path, files: UserFiles, solver: Solver) -> None:
    hindcast = read_hindcast(files, DEFAULT_PERIODS)
    about = f"{hindcast.attrs['variable']} in {files.file.name}."
    write_weights(folder, hindcast, about, solver, simulated=bool(hindcast.attrs["simulated"]))


def write_weights(
    folder: Path, hindcast: xr.Dataset, about: str, solver: Solver, *, simulated: bool
) -> None:
    fits = len(np.unique(winter_year(hindcast["start"]))) + 4
    searches = fits * hindcast["observed"].size // max(hindcast.sizes["start"], 1)
    if solver != Solver.EXACT:
        if searches > MAX_SEARCHES:
            raise InputError(
                f"--solver {solver} would run {searches:,} searches, and the limit is "
                f"{MAX_SEARCHES:,}",
                "Use --stride or --period, or --solver exact.",
            )
        log.info("Running up to %d genetic searches", searches)
    solve, how = SOLVERS[solver]
    result = member_weights(hindcast, solve, progress=lambda folds: track(folds, "Validating fold"))
    study = Study(folder, "weights", data=about, days=hindcast["start"], simulated=simulated)
    study.text(
        f"Each place has its own weights for the {result.sizes['member']} members: {how}. "
        "Means, trends and weights come from the training years alone."
    )
    study.text(
        "Weights can only help when members differ in a lasting way, as with different physics. "
        "The perturbed members of one ECMWF start do not, so expect a loss there."
    )
    if (years := int(result["years"].min())) < FEW_YEARS:
        study.banner(f"Only {years} years: the maps are mostly sampling noise.")
    _summary(study, result, solver)
    units = literal(hindcast.attrs["units"])
    if "series" in result.dims:
        _series(study, result)
    else:
        study.netcdf("weights", result)
        for period in result["period"].values[:MAX_SHOWN]:
            _maps(study, result.sel(period=period), f" ({units})" if units else "")
    study.figure(
        _mean_weights(result),
        "Each member's weight from all years, averaged over places. The line is the equal weight. "
        "At a single place, chance alone puts most members at zero.",
    )
    study.finish()


def _summary(study: Study, result: xr.Dataset, solver: Solver) -> None:
    scores = [
        f"{kind}_{score}" for score in ("correlation", "rmse") for kind in ("plain", "weighted")
    ]
    known = result["improvement_p"].notnull()
    maps = result[scores].assign(share_improved=(result["improvement_p"] <= LEVEL).where(known))
    places = [name for name in known.dims if name not in ("period", "validation")]
    area = area_weights(result) if "latitude" in result.coords else xr.DataArray(1.0)
    overall = result[["cases", "years", "gain", "gain_low", "gain_high"]]
    table = overall.merge(maps.weighted(area).mean(places)).to_dataframe(["period", "validation"])
    table = table.reset_index().assign(
        verdict=lambda t: np.where(t["gain_low"] > 0, "gain", "no gain"), solver=solver
    )
    study.csv("weights", table)
    shown = table.assign(gain=with_interval(table, "gain", "+.1%"))
    study.conclude(_conclusion(shown))
    study.table(
        shown.drop(columns=["gain_low", "gain_high", "solver"]).rename(
            columns=lambda name: name.replace("_", " ")
        ),
        "Gain is the cut in mean squared error over all places, out of sample, with a 90% interval "
        "from whole years; the verdict needs all of it above zero. The other scores are area "
        "means. Share improved is where the correlation rose significantly; chance gives 0.1.",
    )


def _conclusion(table: pd.DataFrame) -> str:
    """From the first kind of validation, which leaves out one year at a time."""
    rows = table[table["validation"] == table["validation"].iloc[0]]
    periods = rows["period"].map(period_words)
    gained = periods[rows["verdict"] == "gain"]
    verdict = (
        f"Weighting the members beats their plain mean for {', '.join(gained)}."
        if len(gained)
        else "Weighting the members gives no proven gain over their plain mean."
    )
    gains = "; ".join((rows["gain"] + " for " + periods).head(MAX_SHOWN))
    return f"{verdict} On years left out of the fit, the gain in mean squared error is {gains}."


def _series(study: Study, result: xr.Dataset) -> None:
    scores = result.drop_vars(["weight", "member", "gain", "gain_low", "gain_high"])
    table = scores.to_dataframe(["series", "period", "validation"]).reset_index()
    table = table.dropna(subset="improvement_p")
    study.csv("weights-by-series", table)
    study.csv("member-weights", result["weight"].to_dataframe().dropna().reset_index())
    study.table(
        table.drop(columns=["cases", "years"])
        .head(60)
        .rename(columns=lambda name: name.replace("_", " ")),
        "Out-of-sample scores, in up to 60 rows. p tests a correlation against zero, and "
        "improvement p the weighted one against the plain one.",
    )


def _maps(study: Study, result: xr.Dataset, units: str) -> None:
    study.heading(f"Maps: {result['period'].item()}")
    correlations = [
        MapRow(label, result[f"{kind}_correlation"], True, (-1, 1), result[f"{kind}_p"] <= LEVEL)
        for kind, label in (
            ("plain", "Correlation, plain mean"),
            ("weighted", "Correlation, weighted mean"),
        )
    ]
    change = result["weighted_correlation"] - result["plain_correlation"]
    improved = result["improvement_p"] <= LEVEL
    study.figure(
        map_grid([*correlations, MapRow("Weighted less plain", change, True, dots=improved)]),
        f"Anomaly correlation over {result['cases'].item()} starts in {result['years'].item()} "
        "years. Dots: significant at 90%, against zero in the upper rows and as an improvement "
        f"in the last. {COLOURS}",
    )
    limits = 0.0, float(result["weighted_rmse"].quantile(0.99))
    errors = [
        MapRow(f"RMSE, plain mean{units}", result["plain_rmse"], limits=limits),
        MapRow(f"RMSE, weighted mean{units}", result["weighted_rmse"], limits=limits),
        MapRow("Plain less weighted", result["plain_rmse"] - result["weighted_rmse"], True),
    ]
    study.figure(map_grid(errors), f"Errors of the same anomalies. {COLOURS}")


def _mean_weights(result: xr.Dataset) -> Figure:
    weights = result["weight"][:MAX_SHOWN]
    weights = weights.mean([name for name in weights.dims if name not in ("period", "member")])
    figure, axes = wrapped(len(weights), 3)
    for panel, row in zip(axes, weights, strict=True):
        panel.bar(np.arange(len(row)) + 1, row, color=BLUE)
        panel.axhline(1 / len(row), color="black", linewidth=0.8)
        panel.set(title=literal(row["period"].item()), xlabel="member, counted from 1")
        panel.locator_params(axis="x", integer=True)
    axes[0].set_ylabel("weight")
    return figure
