"""What is fitted, or fixed, before any case can be built."""

from dataclasses import dataclass, replace

import numpy as np

from postproc.arrays import Arrays, nest, unnest
from postproc.bayes.filter import RegimeFilter
from postproc.cases.delays import Delays, Protocol
from postproc.cases.drivers import fit_vortex_scale
from postproc.cases.inputs import Inputs
from postproc.cases.member_paths import Continuation
from postproc.cases.user_drivers import fit_user_scales
from postproc.regimes.warming import Warming


@dataclass(frozen=True, eq=False)
class CaseBasis:
    """The few fitted things that building a case needs."""

    regime_filter: RegimeFilter
    vortex_scale: np.ndarray
    user_scales: Arrays
    warming: Warming
    cut_off: np.datetime64
    delays: Delays
    continuation: Continuation
    protocol: Protocol = Protocol.OPERATIONAL

    @classmethod
    def fit(
        cls, inputs: Inputs, cut_off: np.datetime64, protocol: Protocol = Protocol.OPERATIONAL
    ) -> "CaseBasis":
        """Fit to the inputs up to and including `cut_off`."""
        known = inputs.until(cut_off)
        warming = _fit_warming(known).carried_forward(cut_off)
        shift = warming.index_shift(known.days, since=cut_off)
        regime_filter = RegimeFilter.fit(shifted_distances(known, -shift))
        index = known.definition.unfiltered_index(known.analysis, known.days)
        continuation = Continuation.fit(index - shift)
        delays = known.delays.with_drivers(known.drivers)
        if protocol is Protocol.PAPER:
            delays = Delays(analysis=0)
        offsets = {model: delays.run_offsets.get(model, 0) for model in known.models}
        delays = replace(delays, run_offsets=offsets)
        scales = fit_vortex_scale(known.drivers.get("spv")), fit_user_scales(known.drivers)
        return cls(regime_filter, *scales, warming, cut_off, delays, continuation, protocol)

    @property
    def models(self) -> list[str]:
        """The ensembles that it was fitted with, in their order then."""
        return list(self.delays.run_offsets)

    def run_offsets(self, inputs: Inputs) -> dict[str, int]:
        """`Delays.run_offsets` for its models, then for any that were added after the fit."""
        listed = dict.fromkeys([*self.models, *inputs.models], 0)
        return listed | inputs.delays.run_offsets | self.delays.run_offsets

    def shift_since_cut_off(self, days: np.ndarray) -> np.ndarray:
        """What the warming since the cut-off adds to the index, with `regime` as a last axis."""
        return self.warming.index_shift(days, since=self.cut_off)

    def to_arrays(self) -> Arrays:
        if self.protocol is not Protocol.OPERATIONAL:
            raise ValueError("What was fitted under the paper's protocol cannot be released.")
        return (
            {"vortex_scale": self.vortex_scale, "cut_off": np.asarray(self.cut_off)}
            | {"delays": np.array(self.delays.to_json())}
            | nest("continuation", self.continuation.to_arrays())
            | nest("user_scales", self.user_scales)
            | nest("filter", self.regime_filter.to_arrays())
            | nest("warming", self.warming.to_arrays())
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "CaseBasis":
        regime_filter = RegimeFilter(**unnest("filter", arrays))
        cut_off = np.datetime64(arrays["cut_off"].item())
        warming = Warming(**unnest("warming", arrays)).carried_forward(cut_off)
        delays = Delays.from_json(str(arrays["delays"]))
        continuation = Continuation(**unnest("continuation", arrays))
        scales = arrays["vortex_scale"], dict(sorted(unnest("user_scales", arrays).items()))
        return cls(regime_filter, *scales, warming, cut_off, delays, continuation)


def _fit_warming(inputs: Inputs) -> Warming:
    if inputs.mean_height is None:
        return Warming.none()
    return Warming.fit(
        inputs.days,
        inputs.mean_height.reindex(day=inputs.days).values,
        inputs.definition.unfiltered_index(inputs.analysis, inputs.days),
        inputs.definition.uniform_rise_response(),
    )


def shifted_distances(inputs: Inputs, shift: np.ndarray) -> np.ndarray:
    """Each day's distance to each pattern, had its index been higher by `shift`."""
    analysis = inputs.definition.shifted(inputs.analysis, inputs.days, shift)
    return inputs.definition.distances(analysis, inputs.days)
