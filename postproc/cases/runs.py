"""Which of a model's runs serves each start.

In service it is the model's newest due run, up to 6 days old. Training uses the starts on which
some model has a new reforecast, and adds each other model's if it is up to 3 days old. So models
whose reforecasts begin on different weekdays are still fitted together.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from postproc.calendar import DAY, as_days
from postproc.cases.delays import Delays
from postproc.cases.inputs import Inputs, Run
from postproc.cases.member_paths import WHOLE_PATHS, Coverage


def best_runs(runs: Sequence[Run], coverage: Coverage = WHOLE_PATHS) -> dict[np.datetime64, Run]:
    """One model's usable run for each day: the real-time one, else the newest set's reforecast."""
    usable = (run for run in runs if np.count_nonzero(coverage.last_leads(run.values)) >= 2)
    return {r.start: r for r in sorted(usable, key=lambda r: (not r.reforecast, str(r.set_date)))}


def within_reach(runs: Sequence[Run], due: np.ndarray, delays: Delays) -> list[Run]:
    """The runs that `newest_run` could choose on these days, and `earlier_run` after it."""
    oldest = max(delays.max_run_age, delays.max_reforecast_age) + max(delays.earlier_run_ages)
    days = as_days(due)[:, None] - np.arange(oldest + 1) * DAY
    return list(compress(runs, np.isin(as_days([run.start for run in runs]), days)))


def newest_run(runs: dict[np.datetime64, Run], due: np.datetime64, delays: Delays) -> Run | None:
    """The newest run that began on the day `due` or before, unless it is too old to serve."""
    for age in range(max(delays.max_run_age, delays.max_reforecast_age) + 1):
        run = runs.get(due - age * DAY)
        if run and age <= (delays.max_reforecast_age if run.reforecast else delays.max_run_age):
            return run
    return None


def earlier_run(runs: dict[np.datetime64, Run], run: Run, delays: Delays) -> Run | None:
    """The run that `run` is compared with, to see how the model has changed its forecast."""
    return next(
        filter(None, (runs.get(run.start - n * DAY) for n in delays.earlier_run_ages)), None
    )


def starts_with_a_new_run(inputs: Inputs, run_offsets: dict[str, int]) -> np.ndarray:
    """The sorted starts on which some model's run has just become due.

    Models are trained and scored on these, so that runs are about as fresh as in service.
    """
    starts = [
        start - run_offsets.get(model, 0) * DAY
        for model in inputs.models
        for start in best_runs(inputs.runs_of(model))
    ]
    return np.unique(np.array(starts, dtype="datetime64[D]"))
