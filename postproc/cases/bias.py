"""The model's lead-dependent bias, from reforecasts of the same cycle and time of year."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from postproc.calendar import DAY, calendar_day, calendar_offset, values_on
from postproc.cases.delays import BIAS_WINDOW, Protocol
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run

MIN_SETS = 3
MIN_RUNS = 5
# Reforecasts this close in time share the case's own weather, and with it its outcome.
OWN_SEASON = 180 * DAY


@dataclass(frozen=True)
class Bias:
    """A model's mean error by lead, and the reforecasts that it comes from."""

    values: np.ndarray  # lead, as Run.values; NaN where there are too few reforecasts
    cycle: str
    sets: int
    set_dates: tuple[str, ...]  # ISO days; only for a real-time run, and if its sets are dated


class ModelClimate:
    """One model's reforecast errors, ready to be averaged for any of its runs."""

    def __init__(
        self, inputs: Inputs, model: str, *, cut_off: np.datetime64, protocol: Protocol
    ) -> None:
        self._cut_off, self._protocol = cut_off, protocol
        runs = [run for run in inputs.runs_of(model) if run.reforecast]
        self._starts = np.array([run.start for run in runs], dtype="datetime64[D]")
        self._set_dates = np.array([run.set_date for run in runs], dtype="datetime64[D]")
        self._cycles = np.array([run.cycle for run in runs], dtype=str)
        self._position = calendar_day(self._starts)
        errors = np.array([run.mean for run in runs], dtype=np.float32)
        errors = errors.reshape(len(runs), RUN_LEADS, VORTEX + 1)
        # The paper, and the vortex wind always, take anomalies from the model's own mean.
        if protocol is Protocol.OPERATIONAL:
            valid = self._starts[:, None] + np.arange(RUN_LEADS)
            errors[..., :VORTEX] -= values_on(inputs.analysis, inputs.days[0], valid)
        flat = errors.reshape(len(runs), RUN_LEADS * (VORTEX + 1))
        self._known = np.isfinite(flat).astype(np.float32)
        self._errors = np.nan_to_num(flat)

    def biases(self, runs: Sequence[Run]) -> list[Bias]:
        """The bias of each run, from the reforecasts that it may know of."""
        chosen = [self._choose(run) for run in runs]
        masks = np.array([mask for mask, _ in chosen], dtype=float)
        masks = masks.reshape(len(runs), len(self._starts))
        used = masks.any(axis=0)
        counts = masks[:, used] @ self._known[used]
        sums = masks[:, used] @ self._errors[used]
        means = np.where(counts >= MIN_RUNS, sums / np.maximum(counts, 1), np.nan)
        return [
            Bias(
                mean.reshape(RUN_LEADS, -1),
                cycle,
                self._count_sets(mask),
                () if run.reforecast else self._name_sets(mask),
            )
            for run, mean, (mask, cycle) in zip(runs, means, chosen, strict=True)
        ]

    def _choose(self, run: Run) -> tuple[np.ndarray, str]:
        offset = calendar_offset(self._position, calendar_day(run.start))
        if self._protocol is Protocol.PAPER:
            return (np.abs(offset) <= 45) & (self._cycles == run.cycle), run.cycle
        known_until = np.maximum(self._cut_off, run.start)
        near = (
            (offset >= BIAS_WINDOW[0])
            & (offset <= BIAS_WINDOW[1])
            & (np.abs(self._starts - run.start) > OWN_SEASON)
            & (self._starts + (RUN_LEADS - 1) * DAY <= known_until)
        )
        cycle = run.cycle
        if not run.reforecast:
            near &= ~(self._set_dates > run.start + BIAS_WINDOW[1] * DAY)
            others = near & (self._cycles != cycle) & ~(self._set_dates > run.start)
            if others.any() and self._count_sets(near & (self._cycles == cycle)) < MIN_SETS:
                newest = np.lexsort((self._starts[others], self._set_dates[others]))[-1]
                cycle = str(self._cycles[others][newest])
        return near & (self._cycles == cycle), cycle

    def _name_sets(self, mask: np.ndarray) -> tuple[str, ...]:
        return tuple(map(str, np.unique(self._set_dates[mask & ~np.isnat(self._set_dates)])))

    def _count_sets(self, mask: np.ndarray) -> int:
        return len(np.unique(self._position[mask]))
