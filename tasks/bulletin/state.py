"""The Bayesian regime state of a start. One pass over the record is quick, so none is stored."""

from dataclasses import dataclass

import numpy as np

from postproc.calendar import DAY
from postproc.cases.basis import CaseBasis
from postproc.cases.inputs import Inputs
from postproc.cases.table import distances_through

# Days of state that a bulletin shows.
HISTORY = 42


@dataclass(frozen=True, eq=False)
class RegimeState:
    """Each regime's probability. A forecast carries it over missing days; readers get the known."""

    carried_forward: np.ndarray  # regime; on the last day whose analysis is due
    days: np.ndarray  # up to the newest that has an analysis
    history: np.ndarray  # day, regime


def regime_state(basis: CaseBasis, inputs: Inputs, last_day: np.datetime64) -> RegimeState:
    """The state that the analyses up to `last_day` give."""
    states = basis.regime_filter.run(distances_through(inputs, last_day))
    analysed = np.flatnonzero(np.isfinite(inputs.analysis[:, 0]) & (inputs.days <= last_day))
    rows = np.arange(analysed[-1] + 1 if len(analysed) else len(states))[-HISTORY:]
    return RegimeState(states[-1], inputs.days[0] + rows * DAY, states[rows])
