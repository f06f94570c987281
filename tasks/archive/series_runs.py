"""The store's copy of the runs in the files that one pattern names.

It saves reading a file that has not changed, and keeps the past runs that have left the files.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from postproc.arrays import Arrays, nest, unnest
from postproc.errors import InputError
from tasks.readers.run_steps import COLUMNS, RunFile
from tasks.readers.units import converted

# Later steps are not kept: paths end at lead 62, and their run may be a month old.
LAST_LEAD = 93
# Of each file. One whose runs have since left it has no signature.
FILE_COLUMNS = ["name", "signature", "units"]


@dataclass(frozen=True)
class Offer:
    """A file that a model has now."""

    name: str
    signature: str  # changes when the file does
    read: Callable[[], RunFile]


@dataclass(frozen=True, eq=False)
class RunCopy:
    files: pd.DataFrame
    steps: pd.DataFrame  # with each one's `file`, a label in `files`; in the order of their names

    @classmethod
    def from_arrays(cls, arrays: Arrays | None) -> Self:
        if arrays is None:
            no_steps = pd.DataFrame(columns=[*COLUMNS, "file"]).astype(COLUMNS | {"file": "int32"})
            return cls(pd.DataFrame(columns=FILE_COLUMNS), no_steps)
        files = pd.DataFrame(unnest("files", arrays)).set_index("number")
        return cls(files, pd.DataFrame(unnest("steps", arrays)))

    def to_arrays(self) -> Arrays:
        files = {name: np.array(self.files[name].tolist(), str) for name in FILE_COLUMNS}
        files["number"] = self.files.index.to_numpy(int)
        steps = {str(name): column.to_numpy() for name, column in self.steps.items()}
        return nest("files", files) | nest("steps", steps)

    def updated(self, offers: Sequence[Offer]) -> tuple["RunCopy", list[InputError]]:
        """The copy with what is new or has changed, or itself if nothing is; and any faults."""
        files = self.files
        held = list(zip(files["name"], files["signature"], strict=True))
        offered = {(offer.name, offer.signature): offer for offer in offers}
        files = files.assign(signature=[file[1] if file in offered else "" for file in held])
        number, rows, parts, faults = max(self.files.index, default=-1), {}, [], []
        for offer in (offered[file] for file in sorted(offered.keys() - set(held))):
            try:
                file = offer.read()
            except InputError as fault:
                faults.append(fault)
                continue
            rows[number := number + 1] = offer.name, offer.signature, file.units
            within_reach = file.steps["hours"] <= 24 * LAST_LEAD
            parts.append(file.steps[within_reach].assign(file=np.int32(number)))
        if not rows and files["signature"].tolist() == self.files["signature"].tolist():
            return self, faults
        files = pd.concat([files, pd.DataFrame(rows.values(), list(rows), FILE_COLUMNS)])
        copy = RunCopy(files, pd.concat([self.steps, *parts], ignore_index=True))
        start, is_offered = copy.steps["start"], copy.is_offered()
        steps = copy.steps[is_offered | ~start.isin(start[is_offered].unique())]
        places = files["name"].rank(method="first").loc[steps["file"]].to_numpy()
        steps = steps.iloc[np.argsort(places, kind="stable")]
        return RunCopy(files[files.index.isin(steps["file"].unique())], steps), faults

    def is_offered(self) -> pd.Series:
        """For each step, whether it is still in its file."""
        return self.steps["file"].isin(self.files.index[self.files["signature"] != ""])

    def of_files_in(self, unit: str) -> np.ndarray:
        """For each step, whether its file states this unit."""
        return self.steps["file"].isin(self.files.index[self.files["units"] == unit]).to_numpy()


def steps_in_use(copies: Sequence[RunCopy]) -> pd.DataFrame:
    """One model's steps, from the copies of all its patterns, in the unit of its first run.

    The files say which run is the newest: one that has left them is only a past run. A reforecast
    gives way to a real-time run of the same start.
    """
    steps = pd.concat([copy.steps for copy in copies], ignore_index=True)
    start, is_live = steps["start"], ~steps["is_reforecast"]
    if len(stated := {unit for copy in copies for unit in copy.files["units"] if unit}) > 1:
        rows = {unit: np.concatenate([c.of_files_in(unit) for c in copies]) for unit in stated}
        first = min(sorted(stated), key=lambda unit: start[rows[unit]].min())
        values = steps["value"].to_numpy(copy=True)
        for unit in stated:
            values[rows[unit]] = converted(values[rows[unit]], unit, first)
        steps["value"] = values
    is_past = start <= start[np.concatenate([copy.is_offered() for copy in copies])].max()
    return steps[is_past & (is_live | ~start.isin(start[is_live].unique()))]
