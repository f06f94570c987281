"""Runs, put together from the files that hold their members, leads and variables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays, unnest
from postproc.cases.inputs import RUN_LEADS, VORTEX, Run
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery, VariableName
from tasks.archive.daily import SAME_FIELD
from tasks.archive.decoding import join
from tasks.archive.ensembles import RUN_PARTS, ExaminedEnsemble, cycle_name

# Its start, whether it is a reforecast, its set's date and its model.
RunKey = tuple[np.datetime64, bool, str, str]


@dataclass(frozen=True, eq=False)
class _Piece:
    """What one delivery holds of one variable of one run."""

    delivery: Delivery
    variable: VariableName
    cycle: str
    members: np.ndarray
    values: np.ndarray  # member, lead, reduced field

    def contradicts(self, other: "_Piece") -> bool:
        if self.variable != other.variable:
            return False
        _, rows, other_rows = np.intersect1d(self.members, other.members, return_indices=True)
        return bool((np.abs(self.values[rows] - other.values[other_rows]) > SAME_FIELD).any())

    def repeats(self, other: "_Piece") -> bool:
        shared = self.variable == other.variable and np.isin(self.members, other.members).any()
        return bool(shared) and not self.contradicts(other)


def assemble_runs(reduced: Iterable[tuple[Delivery, Arrays]]) -> tuple[Run, ...]:
    """The runs in these deliveries, sorted by start. Two models' runs never join.

    A forgotten run is left out, also where a later file repeats it.
    """
    pieces: dict[RunKey, list[_Piece]] = defaultdict(list)
    forgotten: dict[RunKey, list[_Piece]] = defaultdict(list)
    reduced = list(reduced)
    # A file's newer version replaces its runs whole, so no member of the old one lingers.
    newest = {(d.slot, v, start): d for d, _ in reduced for v in d.fields for start in d.starts}
    for delivery, arrays in reduced:
        for variable in (name for name in delivery.fields if name in RUN_PARTS):
            table = unnest(variable, arrays)
            labels = pd.DataFrame({name: table[name] for name in ("day", "set_date")})
            numbers = labels.groupby(list(labels), dropna=False).ngroup()
            for rows in numbers.groupby(numbers).indices.values():
                start, process = table["day"][rows[0]], table["process"][rows[-1]]
                set_date = np.datetime64(delivery.set_date or table["set_date"][rows[0]], "D")
                cycle = cycle_name(delivery, process)
                piece = _Piece(
                    delivery, variable, cycle, table["member"][rows], table["values"][rows]
                )
                key = start, delivery.kind == "reforecast", str(set_date), delivery.model
                is_newest = (
                    newest.get((delivery.slot, variable, start.item()), delivery) is delivery
                )
                if start.item() in delivery.forgotten:
                    forgotten[key].append(piece)
                elif is_newest and not any(map(piece.repeats, forgotten[key])):
                    kept = [p for p in pieces[key] if not _replaces(piece, p, start)]
                    pieces[key] = [*kept, piece]
    return tuple(_joined(pieces[key], *key) for key in sorted(pieces))


def require_one_forecast_a_start(files: Sequence[tuple[Delivery, ExaminedEnsemble]]) -> None:
    """Refuse files of one model and kind that hold different forecasts from the same start."""
    for variable in RUN_PARTS:
        parts = [
            fields | {"file": np.full(len(fields["day"]), number)}
            for number, (_, examined) in enumerate(files)
            if (fields := examined.fields.get(variable)) is not None
        ]
        if len(parts) < 2:
            continue
        fields = join(parts)
        run = [fields["set_date"].astype(int), fields["day"].astype(int)]
        order = np.lexsort([fields["lead"], fields["member"], *run])
        before, after = order[:-1], order[1:]
        same_run, same_field = (
            np.all([labels[before] == labels[after] for labels in group], axis=0)
            for group in (run, [fields["member"], fields["lead"]])
        )
        differs = np.abs(fields["sample"][before] - fields["sample"][after]).max(1) > SAME_FIELD
        process = fields["process"]
        other_model = (process[before] != process[after]) & (process[[before, after]] >= 0).all(0)
        other_file = fields["file"][before] != fields["file"][after]
        for row in np.flatnonzero(same_run & other_file & (same_field & differs | other_model)):
            first, second = (files[fields["file"][side[row]]][0] for side in (before, after))
            raise _two_forecasts(first, second, fields["day"][before[row]])


def _replaces(newer: _Piece, older: _Piece, start: np.datetime64) -> bool:
    """Whether a piece is a correction of an older one, whose file has been cleared away."""
    if not newer.contradicts(older):
        return False
    deliveries = older.delivery, newer.delivery
    if all(d.source == "files" and Path(d.name).exists() for d in deliveries):
        raise _two_forecasts(*deliveries, start)
    return True


def _two_forecasts(first: Delivery, second: Delivery, start: np.datetime64) -> InputError:
    return InputError(
        f"{first.name} and {second.name} hold different forecasts from {start}",
        "If they are of two models, give each an [[ensemble]] table of its own. If they are "
        "members of one, number the members apart. Otherwise remove one.",
    )


def _joined(
    pieces: list[_Piece], start: np.datetime64, reforecast: bool, set_date: str, model: str
) -> Run:
    members = np.unique(np.concatenate([piece.members for piece in pieces]))
    values = np.full((len(members), RUN_LEADS, VORTEX + 1), np.nan, dtype=np.float32)
    for piece in pieces:
        place = (
            np.searchsorted(members, piece.members),
            slice(None),
            RUN_PARTS[piece.variable].columns,
        )
        values[place] = np.where(np.isfinite(piece.values), piece.values, values[place])
    heights = [piece for piece in pieces if piece.variable == "height"]
    cycle = (heights or pieces)[-1].cycle
    return Run(start, values, cycle, reforecast, np.datetime64(set_date, "D"), model)
