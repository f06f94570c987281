"""The scale in which a series is forecast, and the bounds that it keeps to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_cdt
from scipy.special import expit, logit

Bounds = tuple[float, float]
Curve = Callable[[np.ndarray], np.ndarray]

# Each curve and its inverse. `asinh` is a logarithm that also takes zero and negative prices.
CURVES: dict[str, tuple[Curve, Curve]] = {
    "linear": (np.positive, np.positive),
    "root": (lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda y: y * np.abs(y)),
    "asinh": (np.arcsinh, np.sinh),
    "logit": (logit, expit),
}
# A curve is judged on every third day, and must beat the straight line by this much log-likelihood
# a day. So a temperature has the same forecast in any unit.
JUDGED_EVERY, LEAST_GAIN = 3, 0.01
# A series that is at its bound on this share of days, as rain is, has no scale of ratios.
OFTEN_AT_BOUND = 0.1
# The highest or lowest value is a bound if this share of the days has it.
BOUND_SHARE = 0.01
# Shares and percentages end here.
CEILINGS = (1.0, 100.0)


@dataclass(frozen=True)
class Transform:
    """A curve of `(value - origin) / width`, along which changes have the same size everywhere."""

    bounds: Bounds
    curve: str = "linear"
    origin: float = 0.0
    width: float = 1.0
    # The usual change from one day to the next, along the curve.
    step: float = 0.0

    @classmethod
    def fit(cls, values: np.ndarray, months: np.ndarray, bounds: Bounds | None) -> "Transform":
        """From consecutive days, NaN where missing. Without `bounds`, the record may show some."""
        bounds = bounds or plain_bounds(values[np.isfinite(values)])
        free = np.where((values > bounds[0]) & (values < bounds[1]), values, np.nan)
        ratios = np.isfinite(free).sum() > (1 - OFTEN_AT_BOUND) * np.isfinite(values).sum()
        best = cls(bounds)
        # A week apart, so that weekdays meet their like.
        pairs = np.flatnonzero(np.isfinite(free[7:] + free[:-7]))[::JUDGED_EVERY]
        if len(pairs) and np.nanstd(free) > 0:
            before, after, months = free[:-7][pairs], free[7:][pairs], months[7:][pairs]
            curved = [t for t in _curved(after, bounds) if ratios or t.curve != "asinh"]
            best = max(
                [best, *curved],
                key=lambda candidate: candidate._likelihood(before, after, months),
            )
        changes = np.diff(best.forward(values))
        moves = changes[np.abs(changes) > 0]
        return replace(best, step=float(moves.std()) if len(moves) else 0.0)

    def forward(self, values: np.ndarray) -> np.ndarray:
        return CURVES[self.curve][0]((np.clip(values, *self.bounds) - self.origin) / self.width)

    def inverse(self, transformed: np.ndarray) -> np.ndarray:
        return np.clip(self.origin + self.width * CURVES[self.curve][1](transformed), *self.bounds)

    def latent(self, values: np.ndarray) -> np.ndarray:
        """Consecutive days along the curve, with those at a bound placed beyond it.

        The further a dry day is from any rain, the more it takes to make it wet. So a path's dry
        spell stays dry when the path is moved a little.
        """
        beyond = (values >= self.bounds[1]).astype(int) - (values <= self.bounds[0])
        if not beyond.any():
            return self.forward(values)
        days_inside = np.maximum(distance_transform_cdt(beyond != 0), 0)
        return self.forward(values) + beyond * self.step * np.log1p(days_inside)

    def _likelihood(self, before: np.ndarray, after: np.ndarray, months: np.ndarray) -> float:
        """Per day, if along the curve these changes are normal with each month's spread."""
        changes = self.forward(after) - self.forward(before)
        variances = np.bincount(months, changes**2) / np.maximum(np.bincount(months), 1)
        nudge = 1e-6 * after.std() + 1e-12
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = (self.forward(after + nudge) - self.forward(after - nudge)) / (2 * nudge)
            likelihood = np.mean(np.log(slopes) - np.log(variances[months]) / 2)
        if not np.isfinite(likelihood):
            return -np.inf
        return float(likelihood) - LEAST_GAIN * (self.curve != "linear")


def _curved(values: np.ndarray, bounds: Bounds) -> list[Transform]:
    lower, upper = bounds
    origin = lower if np.isfinite(lower) else 0.0
    sizes = np.quantile(np.abs(values - origin), [0.02, 0.1, 0.5, 0.5]) * [0.5, 1, 0.25, 1]
    widths = sizes[sizes > 0]
    candidates = [Transform(bounds, "asinh", origin, float(width)) for width in widths]
    if np.isfinite(lower):
        candidates.append(Transform(bounds, "root", origin))
    if np.isfinite(span := upper - lower):
        # The curve's ends lie a little outside the bounds, which can then be reached.
        margins = (0.005 * span, 0.05 * span)
        candidates += [Transform(bounds, "logit", lower - m, span + 2 * m) for m in margins]
    return candidates


def plain_bounds(values: np.ndarray) -> Bounds:
    """The bounds that a record makes plain.

    Those are an extreme that it often reaches, zero if it was never negative, and 1 or 100 if it
    crowds against that and never passes it.
    """
    lowest, high, very_high, highest = map(float, np.quantile(values, [0, 0.75, 0.99, 1]))
    lower, upper = -np.inf, np.inf
    if lowest >= 0:
        lower = 0.0
        crowded = (top for top in CEILINGS if highest <= top < 2 * very_high - high)
        upper = next(crowded, np.inf)
    return (
        lowest if np.mean(values == lowest) >= BOUND_SHARE else lower,
        highest if np.mean(values == highest) >= BOUND_SHARE else upper,
    )
