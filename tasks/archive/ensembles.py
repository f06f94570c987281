"""Ensembles in the archive: kept as delivered, and reduced once for each index definition."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from postproc.arrays import Arrays, fingerprint, nest
from postproc.calendar import DAY, as_days, calendar_day, calendar_offset
from postproc.cases.delays import BIAS_WINDOW, Delays
from postproc.cases.inputs import RUN_LEADS, VORTEX
from postproc.errors import InputError
from postproc.regimes.index import Definition
from tasks.archive.catalogue import DELIVERIES, Delivery, VariableName
from tasks.archive.daily import daily_forecasts
from tasks.archive.decoding import all_batches, batches, join, take
from tasks.archive.deliveries import delivery_file
from tasks.base.store import kinds
from tasks.base.store.derived import derive
from tasks.base.store.objects import Objects

MAX_MEMBERS = 1000
SAMPLE_POINTS = 8
LABELS = ("day", "lead", "hour", "start_hour", "member", "set_date", "process")
UNLABELLED = "unlabelled"


class RunPart(NamedTuple):
    """What one variable gives to `Run.values`."""

    columns: slice
    reduce: Callable[[Definition, np.ndarray, np.ndarray], np.ndarray]  # of fields and their days


# The variables that the regime forecast uses.
RUN_PARTS = {
    "height": RunPart(slice(0, VORTEX), Definition.reduce),
    "wind": RunPart(slice(VORTEX, None), lambda definition, winds, days: winds),
}


class ExaminedEnsemble:
    """A file that has been read to its end."""

    def __init__(self, path: Path, delivery: Delivery) -> None:
        parts: dict[VariableName, list[Arrays]] = {}
        for variable, batch in all_batches(path, delivery):
            flat = batch["values"].reshape(len(batch["day"]), -1)
            sample = flat[:, np.linspace(0, flat.shape[1] - 1, SAMPLE_POINTS).astype(int)]
            labels = {name: batch[name] for name in LABELS}
            parts.setdefault(variable, []).append(labels | {"sample": sample})
        # By variable: each field's LABELS, and a `sample` of its values.
        self.fields = {
            variable: _daily(join(batches), delivery.name) for variable, batches in parts.items()
        }
        fields = join(list(self.fields.values()))
        if not fields["lead"].any():
            raise InputError(
                f"{delivery.name} holds no forecast beyond its start",
                "List analyses under [analysis], or name the lead dimension in [ensemble.names].",
            )
        if len(np.unique(fields["member"])) > MAX_MEMBERS:
            raise InputError(
                f"{delivery.name} has over {MAX_MEMBERS} members", "Check its dimensions."
            )
        if delivery.kind == "forecast" and not np.isnat(fields["set_date"]).all():
            raise InputError(
                f"{delivery.name} holds reforecasts, which carry a model version date",
                "List it under `reforecasts` in [ensemble].",
            )
        delivery.fields = list(self.fields)
        processes = np.unique(self.fields["height"]["process"]) if "height" in parts else ()
        delivery.cycles = sorted({cycle_name(delivery, process) for process in processes})
        delivery.starts = np.unique(fields["day"]).tolist()

    def admit(self, store: Objects) -> None:
        """Nothing is derived yet: that needs an index definition."""


def cycle_name(delivery: Delivery, process: int) -> str:
    """The user's label, or else GRIB's generating process, which changes with each upgrade."""
    return delivery.cycle or (f"process {process}" if process >= 0 else UNLABELLED)


def cycles_seen(deliveries: Iterable[Delivery]) -> list[str]:
    """The model cycles of these deliveries, sorted."""
    return sorted({cycle for d in deliveries for cycle in ([d.cycle] if d.cycle else d.cycles)})


def needed_for(deliveries: Iterable[Delivery], starts: Sequence[date]) -> list[Delivery]:
    """Those with runs from these days or shortly before, or with reforecasts for their bias."""
    oldest = Delays.max_run_age + max(Delays.earlier_run_ages)
    days = np.unique(as_days(starts)[:, None] - np.arange(oldest + 1) * DAY)
    offsets = calendar_offset(np.arange(366)[:, None], np.unique(calendar_day(days)))
    in_window = ((offsets >= BIAS_WINDOW[0]) & (offsets <= BIAS_WINDOW[1])).sum(axis=1) > 0
    return [
        delivery
        for delivery in deliveries
        if np.isin(as_days(delivery.starts), days).any()
        or (delivery.kind == "reforecast" and in_window[calendar_day(delivery.starts)].any())
    ]


def reduced_fields(store: Objects, delivery: Delivery, definition: Definition) -> Arrays:
    """A delivery's fields as a few numbers each, decoded now if that was not done before."""
    return derive(
        store, _reduced_key(delivery, definition), partial(_reduce, store, delivery, definition)
    )


def _reduce(store: Objects, delivery: Delivery, definition: Definition) -> Arrays:
    reduced: Arrays = {}
    with delivery_file(store, delivery) as path:
        for variable in (name for name in delivery.fields if name in RUN_PARTS):
            parts = []
            for batch in batches(path, delivery, variable):
                days = batch["day"] + batch["lead"] * DAY
                values = RUN_PARTS[variable].reduce(definition, batch["values"], days)
                parts.append({name: batch[name] for name in LABELS} | {"values": values})
            reduced |= nest(variable, _as_runs(_daily(join(parts))))
    return reduced


def not_yet_reduced(
    store: Objects, deliveries: Iterable[Delivery], definition: Definition
) -> list[Delivery]:
    """The deliveries that have yet to be decoded for a definition, less those that are lost."""
    done, kept = (
        set(store.keys(kinds.REDUCED_RUNS.folder(definition=definition.id))),
        set(store.keys(DELIVERIES)),
    )
    return [d for d in deliveries if d.key in kept and _reduced_key(d, definition) not in done]


def _reduced_key(delivery: Delivery, definition: Definition) -> str:
    """It names all the inputs, so that a listing shows which deliveries are yet to be reduced."""
    reading = fingerprint({"names": np.array(delivery.names.model_dump_json())})
    if delivery.reader_version > 1:
        reading += f"-{delivery.reader_version}"
    return kinds.REDUCED_RUNS.key(definition=definition.id, delivery=f"{delivery.sha256}-{reading}")


def _daily(fields: Arrays, name: str | None = None) -> Arrays:
    wanted = (fields["lead"] >= 0) & (fields["lead"] < RUN_LEADS)
    return daily_forecasts(take(fields, wanted), name) if wanted.any() else take(fields, wanted)


def _as_runs(fields: Arrays) -> Arrays:
    """One row for each member of each run, with its `values` by lead."""
    identity = pd.DataFrame({name: fields[name] for name in ("day", "set_date", "member")})
    row = identity.groupby(list(identity), dropna=False).ngroup().to_numpy()
    first = np.unique(row, return_index=True)[1]
    values = fields["values"].reshape(len(row), -1)
    by_lead = np.full((len(first), RUN_LEADS, values.shape[1]), np.nan, dtype=np.float32)
    by_lead[row, fields["lead"]] = values
    labels = {name: fields[name][first] for name in ("day", "set_date", "member", "process")}
    return labels | {"values": by_lead}
