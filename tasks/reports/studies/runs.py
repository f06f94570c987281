"""The archive's ensembles for a study: which runs to use, and their whole fields."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days, values_on
from postproc.cases.inputs import RUN_LEADS, Inputs, Run
from postproc.cases.member_paths import MODEL_ALONE
from postproc.cases.runs import best_runs
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.studies.hindcasts import MIN_CASES, PERIODS, WEEKS
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import batches, join, take
from tasks.archive.loading import load_heights
from tasks.archive.models import archived_ensembles
from tasks.base.settings import Settings
from tasks.base.store import open_store
from tasks.base.store.objects import Objects
from tasks.reports.studies.archive import in_season
from tasks.reports.studies.choices import Season


@dataclass(frozen=True, eq=False)
class WantedDelivery:
    """One delivery, and the sorted starts and set dates of all the runs in the study."""

    delivery: Delivery
    starts: np.ndarray
    set_dates: np.ndarray


def study_runs(inputs: Inputs, season: Season) -> list[Run]:
    """One run a start, all of one model, kind and cycle, so that they share a climatology."""
    groups: dict[tuple[str, bool, str], list[Run]] = {}
    for run in inputs.runs:
        groups.setdefault((run.model, run.reforecast, run.cycle), []).append(run)
    whole = (
        sorted(best_runs(own, MODEL_ALONE).values(), key=lambda run: run.start)
        for own in groups.values()
    )
    seasonal = ([r for r in own if in_season(np.array([r.start]), season)[0]] for own in whole)
    return max(seasonal, key=len, default=[])


def require_runs(inputs: Inputs, season: Season) -> list[Run]:
    runs = study_runs(inputs, season)
    if len(runs) < MIN_CASES:
        raise InputError(
            f"Too few cases: the archive has {len(runs)} ensemble runs of two or more members for "
            f"{season.months}, and at least {MIN_CASES} are needed",
            "Set up [ensemble] and run `regimecast bootstrap`, or give a netCDF hindcast with "
            "--file.",
        )
    return runs


def describe(runs: list[Run], season: Season) -> str:
    kind = "reforecasts" if runs[0].reforecast else "real-time runs"
    return (
        f"The archive's {kind} of {runs[0].model}, cycle {runs[0].cycle}, started in "
        f"{season.months} from {runs[0].start} to {runs[-1].start}."
    )


def regime_hindcast(inputs: Inputs, runs: list[Run]) -> xr.Dataset:
    """The regime index without its low-pass: the means over each period take its place."""
    starts = np.array([run.start for run in runs])
    days = starts[:, None] + np.arange(RUN_LEADS)
    members = Counter(len(run.values) for run in runs).most_common(1)[0][0]
    values = np.full((len(runs), members, *runs[0].values.shape[1:]), np.nan)
    for row, run in zip(values, runs, strict=True):
        row[: len(run.values)] = run.values[:members]
    index = inputs.definition.unfiltered_index
    forecast = index(values, days[:, None])
    observed = index(values_on(inputs.analysis, inputs.days[0], days), days)
    forecast, observed = (
        np.stack([daily[..., leads, :].mean(axis=-2) for leads in PERIODS.values()], axis=-2)
        for daily in (forecast, observed)
    )
    return _hindcast(forecast, observed, starts, {"series": list(REGIMES)})


def wanted_deliveries(settings: Settings, store: Objects, runs: list[Run]) -> list[WantedDelivery]:
    starts, set_dates = np.array([(run.start, run.set_date) for run in runs]).T
    kind = "reforecast" if runs[0].reforecast else "forecast"
    return [
        WantedDelivery(delivery, starts, set_dates)
        for delivery in archived_ensembles(settings, store)
        if (delivery.model, delivery.kind) == (runs[0].model, kind)
        and "height" in delivery.fields
        and delivery.cycle in (None, runs[0].cycle)
        and np.isin(as_days(delivery.starts), starts).any()
    ]


def daily_fields(
    settings: Settings,
    wanted: WantedDelivery,
    reduce: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Arrays:
    """A delivery's heights for the wanted runs, with `row` among them, `member` and `lead`."""
    delivery, parts = wanted.delivery, []
    with open_store(settings).as_file(delivery.key) as path:
        for batch in batches(path, delivery, "height"):
            row = np.searchsorted(wanted.starts, batch["day"]).clip(max=len(wanted.starts) - 1)
            set_date = as_days(delivery.set_date or batch["set_date"])
            same = wanted.set_dates[row].astype(int) == set_date.astype(int)
            chosen = take(batch | {"row": row}, same & (wanted.starts[row] == batch["day"]))
            labels = {name: chosen[name] for name in ("row", "member", "lead", "hour")}
            parts.append(labels | {"values": reduce(chosen["values"])})
    fields = join(parts)
    earliest = fields["hour"] == fields["hour"].min(initial=np.iinfo(int).max)
    return take(fields, earliest & (fields["lead"] < RUN_LEADS))


def weekly_sums(settings: Settings, wanted: WantedDelivery) -> dict[tuple[int, int, int], Arrays]:
    """By row, member and week from 0: the `sum` of the fields, and the `leads` that are in it."""
    fields = daily_fields(settings, wanted)
    days: dict[tuple[int, int, int], dict[int, np.ndarray]] = {}
    columns = (fields[name] for name in ("row", "member", "lead", "values"))
    for row, member, lead, values in zip(*columns, strict=True):
        if 1 <= lead <= 7 * len(WEEKS):
            days.setdefault((row, member, (lead - 1) // 7), {})[lead] = values
    return {
        key: {"leads": np.array(list(by_lead)), "sum": np.sum(list(by_lead.values()), axis=0)}
        for key, by_lead in days.items()
    }


def height_hindcast(
    store: Objects, runs: list[Run], parts: Iterable[dict[tuple[int, int, int], Arrays]]
) -> xr.Dataset:
    """500 hPa height over the regime box, from every delivery's `weekly_sums` in order."""
    weeks: dict[tuple[int, int, int], Arrays] = {}
    for key, new in (item for part in parts for item in part.items()):
        old = weeks.get(key)
        if old and not np.isin(new["leads"], old["leads"]).any():
            new = {"leads": np.append(old["leads"], new["leads"]), "sum": old["sum"] + new["sum"]}
        weeks[key] = new
    members = sorted({member for _, member, _ in weeks})
    starts = np.array([run.start for run in runs])
    shape = (len(runs), len(members), len(PERIODS), len(LATITUDES), len(LONGITUDES))
    forecast = np.full(shape, np.nan, dtype=np.float32)
    for (row, member, week), summed in weeks.items():
        if len(summed["leads"]) == 7:
            forecast[row, members.index(member), week] = summed["sum"] / 7
    count = len(WEEKS)
    forecast[:, :, count:] = (forecast[:, :, 0:count:2] + forecast[:, :, 1:count:2]) / 2
    heights = load_heights(store, starts[-1] + RUN_LEADS)
    first_day = as_days(heights["day"])[0]
    observed = np.stack(
        [
            values_on(heights.values, first_day, starts[:, None] + np.array(leads)).mean(axis=1)
            for leads in PERIODS.values()
        ],
        axis=1,
    )
    grid = dict(zip(GRID, (LATITUDES, LONGITUDES), strict=True))
    return _hindcast(forecast, observed, starts, grid).assign_attrs(units="m")


def _hindcast(
    forecast: np.ndarray, observed: np.ndarray, starts: np.ndarray, places: dict
) -> xr.Dataset:
    coords = {
        "start": starts.astype("datetime64[s]"),
        "member": np.arange(forecast.shape[1]),
        "period": list(PERIODS),
    }
    return xr.Dataset(
        {
            "forecast": (("start", "member", "period", *places), forecast),
            "observed": (("start", "period", *places), observed),
        },
        coords | places,
    )
