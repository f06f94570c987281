"""The store's copy of one model's runs of a series.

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
FILE_COLUMNS = ["pattern", "name", "signature", "units"]


@dataclass(frozen=True)
class Offer:
    """A file that a model has now."""

    pattern: str  # the setting that names it
    name: str
    signature: str  # changes when the file does
    read: Callable[[], RunFile]


@dataclass(frozen=True, eq=False)
class RunCopy:
    files: pd.DataFrame
    steps: pd.DataFrame  # with each one's `file`, a label in the index of `files`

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

    def updated(
        self, offers: Sequence[Offer], patterns: Sequence[str]
    ) -> tuple["RunCopy", list[InputError]]:
        """The copy with what is new or has changed, or itself if nothing is; and the files' faults.

        Args:
            patterns: Those in the settings. The runs of any other are forgotten.
        """
        files = self.files[self.files["pattern"].isin(patterns)]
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
            rows[number := number + 1] = offer.pattern, offer.name, offer.signature, file.units
            within_reach = file.steps["hours"] <= 24 * LAST_LEAD
            parts.append(file.steps[within_reach].assign(file=np.int32(number)))
        if not rows and files["signature"].tolist() == self.files["signature"].tolist():
            return self, faults
        files = pd.concat([files, pd.DataFrame(rows.values(), list(rows), FILE_COLUMNS)])
        steps = pd.concat([self.steps[self.steps["file"].isin(files.index)], *parts])
        is_offered = _is_offered(files, steps)
        steps = steps[is_offered | ~steps["start"].isin(steps["start"][is_offered].unique())]
        return RunCopy(files[files.index.isin(steps["file"].unique())], steps), faults

    def in_use(self) -> pd.DataFrame:
        """The steps in the unit of the first run, and in the order of their files' names.

        The files say which run is the newest: one that has left them is only a past run. A
        reforecast gives way to a real-time run of the same start.
        """
        start = self.steps["start"]
        is_live = ~self.steps["is_reforecast"]
        is_past = start <= start[_is_offered(self.files, self.steps)].max()
        steps = self.steps[is_past & (is_live | ~start.isin(start[is_live].unique()))]
        if steps.empty:
            return steps
        ranks = self.files["name"].rank(method="first").loc[steps["file"]]
        steps = steps.iloc[np.argsort(ranks.to_numpy(), kind="stable")]
        first_starts = steps.groupby("file")["start"].min().sort_values(kind="stable")
        units = self.files["units"].loc[first_starts.index]
        values, stated = steps["value"].to_numpy(copy=True), units[units != ""].unique()
        for other in stated[1:]:
            rows = steps["file"].isin(units.index[units == other]).to_numpy()
            values[rows] = converted(values[rows], other, stated[0])
        return steps.assign(value=values)


def _is_offered(files: pd.DataFrame, steps: pd.DataFrame) -> pd.Series:
    return steps["file"].isin(files.index[files["signature"] != ""])
