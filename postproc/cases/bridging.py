"""Stand-ins for the odd day that a provider lacks, which would blank 21 days of the index.

A bridged day knows the day after it, so it may verify a forecast, but never feed one.

Tried on CPC's daily NAO index since 1950, the filtered index's largest error averaged 0.03 standard
deviations for a gap of one day, and 0.08 for two.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_closing

from postproc.cases.inputs import Inputs
from postproc.quality.flags import is_flagged

LONGEST_BRIDGE = 2  # days


def with_short_gaps_bridged(inputs: Inputs) -> Inputs:
    """The inputs with a straight line across each short gap, whose days become preliminary.

    Days that quality control left out stay out.
    """
    known = np.isfinite(inputs.analysis[:, 0])
    bridged = binary_closing(np.pad(known, LONGEST_BRIDGE), np.ones(LONGEST_BRIDGE + 1))
    bridged = bridged[LONGEST_BRIDGE:-LONGEST_BRIDGE] & ~known
    bridged &= ~is_flagged(inputs.days, inputs.screening.analysis)
    if not bridged.any():
        return inputs
    analysis = inputs.analysis.copy()
    for values in analysis.T:
        values[bridged] = np.interp(np.flatnonzero(bridged), np.flatnonzero(known), values[known])
    return replace(inputs, analysis=analysis, preliminary=inputs.preliminary | bridged)
