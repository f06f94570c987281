"""`bulletin.nc`: the forecast and each member's daily index, following the CF conventions."""

from datetime import date

import numpy as np
import xarray as xr

from postproc.names import QUANTITIES, REGIMES
from tasks.bulletin.parts import TERCILES
from tasks.bulletin.schema import Bulletin
from tasks.site.editions import Edition

MEANINGS = {
    "mean_active": "probability that the week's mean regime index exceeds 1",
    "share_active": "expected share of the week's days with a regime index above 1",
    "dominant": "probability of being the week's most active regime",
}


def bulletin_netcdf(edition: Edition) -> bytes:
    bulletin = edition.bulletin
    dataset = _forecast(bulletin).merge(_impacts(bulletin))
    if edition.members is not None:
        dataset = dataset.merge(_members(bulletin, edition.members["index"]))
        dataset["member_index"].attrs["source"] = edition.members["method"].item()
    dataset.attrs = {
        "Conventions": "CF-1.8",
        "title": f"Euro-Atlantic weather regime forecast from {bulletin.start} ({bulletin.kind})",
        "source": f"regimecast {bulletin.provenance.software_version}",
        "history": f"{bulletin.issued_at:%Y-%m-%dT%H:%M:%SZ} published by regimecast",
        "kind": bulletin.kind,
        "degraded": " ".join(bulletin.degraded),
        "headline": bulletin.headline,
        "release": bulletin.provenance.release,
        "index_definition": bulletin.provenance.index_definition,
    }
    encoding = {name: {"_FillValue": None} for name in (*dataset.coords, "time_bounds")}
    # The classic format has no time stamps inside, so the same bulletin gives the same bytes.
    return bytes(dataset.to_netcdf(engine="scipy", encoding=encoding))


def _forecast(bulletin: Bulletin) -> xr.Dataset:
    weeks, start = bulletin.weeks, bulletin.start
    methods = list(dict.fromkeys(name for week in weeks for name in week.methods))
    values = np.full((len(QUANTITIES), len(methods), len(REGIMES), len(weeks)), np.nan)
    for column, week in enumerate(weeks):
        for name, activity in week.methods.items():
            by_quantity = [[getattr(activity, q)[regime] for regime in REGIMES] for q in QUANTITIES]
            values[:, methods.index(name), :, column] = by_quantity
    # A week runs from 00 UTC on its first day to the end of its last.
    bounds = np.array([[(w.first_day - start).days, (w.last_day - start).days + 1] for w in weeks])
    forecasts = {
        name: (("method", "regime", "week"), own, {"long_name": MEANINGS[name], "units": "1"})
        for name, own in zip(QUANTITIES, values, strict=True)
    }
    first_days = _time(start, "time") | {"long_name": "first day of week", "bounds": "time_bounds"}
    return xr.Dataset(
        {**forecasts, "time_bounds": (("week", "bound"), bounds.astype(float))},
        coords={
            "week": ("week", np.array([w.week for w in weeks], "i4"), {"long_name": "week"}),
            "time": ("week", bounds[:, 0].astype(float), first_days),
            "start": ((), 0.0, _time(start, "forecast_reference_time")),
            "method_name": ("method", methods, {"long_name": "forecast method"}),
            "regime_name": ("regime", list(REGIMES), {"long_name": "weather regime"}),
        },
    )


def _members(bulletin: Bulletin, index: np.ndarray) -> xr.Dataset:
    members, days = (np.arange(size, dtype="i4") for size in index.shape[:2])
    about = {
        "long_name": "daily regime index of each member, standardised and low-passed",
        "units": "1",
        "comment": "Not calibrated. A regime is active where its index exceeds 1.",
    }
    return xr.Dataset(
        {"member_index": (("member", "regime", "day"), index.swapaxes(1, 2), about)},
        coords={
            "member": ("member", members, {"standard_name": "realization", "units": "1"}),
            "day": ("day", days.astype(float), _time(bulletin.start, "time")),
            "lead": ("day", days, {"standard_name": "forecast_period", "units": "days"}),
        },
    )


def _impacts(bulletin: Bulletin) -> xr.Dataset:
    """Week 3 of each series. Each has its own unit, so the limits' is in `series_unit`."""
    if not (impacts := bulletin.impacts):
        return xr.Dataset()
    chances = [[impact.probability[t] for t in TERCILES] for impact in impacts]
    about = {"long_name": "probability of each tercile of the series' week-3 mean", "units": "1"}
    limits = {
        f"impact_{side}_limit": (
            "series",
            [getattr(impact, f"{side}_limit") for impact in impacts],
            {"long_name": f"{side} limit of the middle tercile, in series_unit"},
        )
        for side in ("lower", "upper")
    }
    units = [impact.unit or "unknown" for impact in impacts]
    return xr.Dataset(
        {"impact_probability": (("series", "tercile"), chances, about), **limits},
        coords={
            "series_name": ("series", [i.name for i in impacts], {"long_name": "series"}),
            "series_unit": ("series", units, {"long_name": "unit of the series"}),
            "tercile_name": ("tercile", list(TERCILES), {"long_name": "tercile"}),
        },
    )


def _time(start: date, standard_name: str) -> dict[str, str]:
    units = f"days since {start} 00:00:00"
    return {"standard_name": standard_name, "units": units, "calendar": "standard"}
