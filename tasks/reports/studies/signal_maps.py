"""The signal-and-noise study's maps."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from postproc.regimes.grid import area_weights
from postproc.studies.hindcasts import FORTNIGHTS, WEEKS
from postproc.studies.signal import COMPARED, LEAST_GAIN, pattern_correlations
from tasks.reports.studies.charts import MapRow, literal, map_grid, panels
from tasks.reports.studies.output import Study, period_words

MAIN_PERIOD = "week 3"
COLUMNS = 3
SIZES = (1, 5, 10, 20, 40, 100)
PATTERNS = [*COMPARED, "perfect_skill_members"]


def map_section(study: Study, result: xr.Dataset, units: str, *, alone: bool) -> None:
    """`alone` is whether there are no indices, whose table would take the name signal.csv."""
    study.netcdf("signal", result)
    area = area_weights(result)
    means = [
        name for name in result if not any(n in str(name) for n in ("_low", "_high", "needed"))
    ]
    maps = result[means].drop_vars(["cases", "years", "members"])
    table = (
        maps.weighted(area)
        .mean(["latitude", "longitude"])
        .merge(result[["cases", "years", "members"]])
    )
    study.csv("signal" if alone else "signal-area-means", table.to_dataframe().reset_index())
    study.conclude(_conclusion(result, area))
    squared = literal(f" (squared {units})" if units else "")
    for group in drawn_periods(result["period"].values.tolist()):
        study.heading(f"Maps: {', '.join(group)}")
        _control(study, result.sel(period=group), squared)
        if "skill_change" in result:
            _experiment(study, result.sel(period=group), squared)
    study.heading("Where the model expects skill, and where it has it")
    for ending in ("", "_change") if "skill_change" in result else ("",):
        found = pattern_correlations(result, [name + ending for name in PATTERNS])
        shown = pd.DataFrame(found.transpose("period", ...).to_pandas())
        shown.columns = shown.columns.str.replace("_", " ")
        subject = "change in skill" if ending else "skill"
        study.table(
            shown.reset_index(),
            f"The area-weighted correlation of the map of {subject} with each other map. "
            "signal.nc has every map for every period, with intervals.",
            number="{:.2f}",
        )


def main_period(periods: list[str]) -> str:
    """The period that a conclusion is about: week 3, or else the first."""
    return MAIN_PERIOD if MAIN_PERIOD in periods else periods[0]


def _conclusion(result: xr.Dataset, area: xr.DataArray) -> str:
    period = main_period(result["period"].values.tolist())
    maps = result.sel(period=period)

    def area_mean(values: xr.DataArray) -> float:
        return float(values.where(maps["skill"].notnull()).weighted(area).mean())

    text = (
        f"On the maps for {period_words(period)}, the anomaly correlation averages "
        f"{area_mean(maps['skill']):.2f}, where the model predicts its own members with "
        f"{area_mean(maps['perfect_skill_members']):.2f}."
    )
    if maps["skill_low"].notnull().any():
        text += (
            f" Skill is significant over {area_mean(maps['skill_low'] > 0):.0%} of the area; "
            "chance gives about 5%."
        )
    if "skill_change" in maps:
        text += f" The experiment changes it by {area_mean(maps['skill_change']):+.2f} on average."
    return text


def drawn_periods(periods: list[str]) -> list[list[str]]:
    """The fortnights, then as many other periods as fit in a row: of many weeks, 2 to 4."""
    others = [name for name in periods if name not in FORTNIGHTS]
    if len(others) > COLUMNS and others[0] == next(iter(WEEKS)):
        others = others[1:]
    groups = [name for name in periods if name in FORTNIGHTS], others[:COLUMNS]
    return [group for group in groups if group]


def _away_from_zero(result: xr.Dataset, name: str) -> xr.DataArray:
    return (result[f"{name}_low"] > 0) | (result[f"{name}_high"] < 0)


def _tested(result: xr.Dataset, name: str, label: str, size: float | None = None) -> MapRow:
    limits = (-size, size) if size else None
    return MapRow(label, result[name], True, limits, _away_from_zero(result, name))


def _control(study: Study, result: xr.Dataset, squared: str) -> None:
    skills = [
        _tested(result, "skill", "Actual skill", 1),
        MapRow("Perfect skill, from the ratio", result["perfect_skill_ratio"], True, (-1, 1)),
        MapRow("Perfect skill, by member", result["perfect_skill_members"], True, (-1, 1)),
        _tested(result, "spread_error_correlation", "Spread against error", 1),
    ]
    study.figure(
        map_grid(skills),
        f"Correlations over {result['cases'].min().item()} starts. In the first and last rows, "
        "dots mark a 90% interval that leaves out zero, which chance alone gives at about one "
        "point in ten. In the last, red would mean that a small spread goes with a small error.",
    )
    signal = result["signal_variance"]
    variances = [
        MapRow(f"Variance of the mean{squared}", result["mean_variance"]),
        MapRow(f"Variance of the spread{squared}", result["spread_variance"]),
        MapRow("Their ratio", result["signal_to_noise"]),
        MapRow(f"Signal variance{squared}", signal, True, dots=result["signal_variance_low"] > 0),
        MapRow("Members needed", result["members_needed"], steps=SIZES),
    ]
    study.figure(
        map_grid(variances),
        "Signal variance is the mean's, less the noise left in it; dots mark a 90% interval above "
        "zero. Members needed make it two thirds of the mean's variance; grey has no signal or "
        "no data.",
    )
    study.figure(
        _scatter(result),
        "One dot for each grid point. Below the line, the model predicts itself better than it "
        "predicts the observations.",
    )


def _experiment(study: Study, result: xr.Dataset, squared: str) -> None:
    rows = [
        _tested(result, "skill_change", "Change in skill"),
        _tested(result, "signal_to_noise_change", "Change in the ratio"),
        _tested(result, "mean_variance_change", "Change in the mean's variance"),
        _tested(result, "spread_variance_change", "Change in the spread's variance"),
        _tested(result, "teleconnection_variance", f"Teleconnection variance{squared}"),
        MapRow("Members needed for it", result["teleconnection_members_needed"], steps=SIZES),
    ]
    study.figure(
        map_grid(rows),
        "The experiment less the control. Dots mark a 90% interval that leaves out zero. Members "
        f"needed is grey where skill gains less than {LEAST_GAIN}, or no signal is added.",
    )


def _scatter(result: xr.Dataset) -> Figure:
    figure, axes = panels(1, result.sizes["period"], 3.4, sharey=True)
    for panel, period in zip(axes[0], result["period"].values, strict=True):
        maps = result.sel(period=period)
        latitude = maps["latitude"].broadcast_like(maps["skill"])
        dots = panel.scatter(maps["perfect_skill_ratio"], maps["skill"], c=latitude, s=4)
        panel.axline((0, 0), slope=1, color="black", linewidth=0.6)
        panel.set(title=literal(period), xlabel="perfect skill, from the ratio", xlim=(0, 1))
        panel.set_box_aspect(1)
    axes[0, 0].set_ylabel("actual skill")
    axes[0, 0].set_ylim(top=1)
    figure.colorbar(dots, ax=axes, label="latitude", pad=0.015)
    return figure
