"""The Bayesian regime state, carried from cycle to cycle.

A checkpoint's key holds a digest of every analysis up to its day. One that was made before a
revision, or before a gap was filled, no longer matches and is passed over, like a damaged one.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np

from postproc.arrays import fingerprint
from postproc.calendar import DAY, as_date, values_on
from postproc.cases.inputs import Inputs
from tasks.base.store.formats import Record
from tasks.base.store.objects import Damaged, Objects
from tasks.releases.stored import Release

# Days of state that a checkpoint keeps, for the bulletin to show.
HISTORY = 42


class Checkpoint(Record):
    day: date
    history: list[list[float]]  # the probabilities on the days up to `day`, oldest first


@dataclass(frozen=True)
class PendingCheckpoint:
    """A checkpoint that is not saved yet."""

    key: str
    checkpoint: Checkpoint

    @classmethod
    def of(
        cls, release: Release, inputs: Inputs, day: np.datetime64, history: np.ndarray
    ) -> "PendingCheckpoint":
        """For the `history` that `advance_state` gave for this day."""
        return cls(_key(release, inputs, day), Checkpoint(day=day.item(), history=history.tolist()))

    def save(self, store: Objects) -> None:
        store.write(self.key, self.checkpoint.encode())


def advance_state(
    store: Objects, release: Release, inputs: Inputs, day: np.datetime64
) -> np.ndarray:
    """The state on the last HISTORY days up to `day`, as one pass over the record gives it."""
    regime_filter = release.model.basis.regime_filter
    distances = values_on(inputs.distances, inputs.days[0], _days_through(inputs, day))
    if checkpoint := _newest_valid(store, release, inputs, day):
        earlier = np.array(checkpoint.history)
        new_days = distances[len(distances) - (as_date(day) - checkpoint.day).days :]
        history = np.concatenate([earlier, regime_filter.run(new_days, yesterday=earlier[-1])])
    else:
        history = regime_filter.run(distances)
    return history[-HISTORY:]


def last_analysed_day(inputs: Inputs, last_day: np.datetime64) -> np.datetime64:
    """The newest day up to `last_day` that has an analysis, or that day itself if none has."""
    analysed = inputs.days[np.isfinite(inputs.analysis[:, 0]) & (inputs.days <= last_day)]
    return analysed[-1] if len(analysed) else last_day


def _newest_valid(
    store: Objects, release: Release, inputs: Inputs, last_day: np.datetime64
) -> Checkpoint | None:
    folder = f"state/{release.id}/"
    for key in reversed(store.keys(folder)):
        day = np.datetime64(key.removeprefix(folder)[:10])
        if day <= last_day and key == _key(release, inputs, day) and (content := store.read(key)):
            with suppress(Damaged):
                return Checkpoint.decode(content, key)
    return None


def _key(release: Release, inputs: Inputs, day: np.datetime64) -> str:
    seen = values_on(inputs.analysis, inputs.days[0], _days_through(inputs, day))
    return f"state/{release.id}/{day}-{fingerprint({'analysis': seen})}.json"


def _days_through(inputs: Inputs, day: np.datetime64) -> np.ndarray:
    return np.arange(inputs.days[0], day + DAY)
